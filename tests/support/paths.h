#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/temporary_folder.h"

namespace temper::test {

std::string temper_program();
// `relative` under the top of the checkout.
std::string source_path(std::string_view relative);
// `relative` under the `shared` folder beside the checkout, which may be absent.
std::string shared_path(std::string_view relative);

std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view contents);

using Scratch = TemporaryFolder;

}  // namespace temper::test
