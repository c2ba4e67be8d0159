#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace temper::test {

std::string temper_program();
// `relative` under the top of the checkout.
std::string source_path(std::string_view relative);
// `relative` under the `shared` folder beside the checkout, which may be absent.
std::string shared_path(std::string_view relative);

std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view contents);

// A fresh folder that is removed with its contents.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::string path() const { return folder_; }
  std::string operator/(std::string_view name) const { return folder_ / name; }

 private:
  std::filesystem::path folder_;
};

}  // namespace temper::test
