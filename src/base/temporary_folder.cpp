#include "base/temporary_folder.h"

#include <cstdlib>

#include "base/error.h"

namespace temper {

namespace fs = std::filesystem;

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  if (error) throw Error("TMPDIR", error.message(), temporary_folder_remedy);
  std::string pattern = fs::canonical(parent) / "temper-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw errno_error(parent.native(), "create a folder in it", temporary_folder_remedy);
  }
  folder_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

}  // namespace temper
