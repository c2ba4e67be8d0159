#include "support/paths.h"

#include <fstream>
#include <sstream>
#include <stdexcept>

namespace temper::test {

namespace fs = std::filesystem;

std::string temper_program() { return TEMPER_PROGRAM; }
std::string source_path(std::string_view relative) { return fs::path(TEMPER_SOURCE_DIR) / relative; }
std::string shared_path(std::string_view relative) {
  return fs::path(TEMPER_SOURCE_DIR).parent_path() / "shared" / relative;
}

std::string read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  return (std::ostringstream() << file.rdbuf()).str();
}

void write_file(const std::string& path, std::string_view contents) {
  if (!(std::ofstream(path, std::ios::binary) << contents)) throw std::runtime_error("cannot write " + path);
}

}  // namespace temper::test
