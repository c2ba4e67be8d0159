#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace temper {

// A fresh folder under $TMPDIR, private to the user, that is removed with its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path() const { return folder_; }
  std::string operator/(std::string_view name) const { return folder_ / name; }

 private:
  std::filesystem::path folder_;
};

constexpr std::string_view temporary_folder_remedy = "set TMPDIR to a folder that is writable and has room";

}  // namespace temper
