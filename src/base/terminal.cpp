#include "base/terminal.h"

#include <fmt/core.h>

#include <cstdio>

#include "base/bytes.h"

namespace temper {
namespace {

void print_line(std::string_view prefix, std::string_view message) {
  std::fputs(fmt::format("temper: {}{}\n", prefix, printable(message)).c_str(), stderr);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    const u8 byte = text[i];
    const bool starts_c1_control = byte == 0xc2 && i + 1 < text.size() && (text[i + 1] & 0xe0) == 0x80;
    if (starts_c1_control) {
      result += fmt::format("\\xc2\\x{:02x}", static_cast<u8>(text[++i]));
    } else if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += text[i];
    }
  }
  return result;
}

void progress(std::string_view message) { print_line("", message); }
void warn(std::string_view message) { print_line("warning: ", message); }
void print_error(std::string_view message) { print_line("error: ", message); }

}  // namespace temper
