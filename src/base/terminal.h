#pragma once

#include <string>
#include <string_view>

namespace temper {

// `text` with control characters written as \xNN, so that a symbol or path cannot drive the terminal.
std::string printable(std::string_view text);

// Each writes one printable line to standard error.
void progress(std::string_view message);
void warn(std::string_view message);
void print_error(std::string_view message);

}  // namespace temper
