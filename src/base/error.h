#pragma once

#include <stdexcept>
#include <string_view>

namespace temper {

// A failure that ends the command with exit status 1. It reads "SUBJECT: cause; remedy", where the subject
// is the file or command at fault.
class Error : public std::runtime_error {
 public:
  Error(std::string_view subject, std::string_view cause, std::string_view remedy);
};

// An Error for a failed system call: "SUBJECT: cannot ACTION: <errno's text>; remedy".
Error errno_error(std::string_view subject, std::string_view action, std::string_view remedy);

// Bytes that break their format. Parsers throw it without knowing the file; `reading` adds the file.
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Runs `parse`, turning Malformed into an Error about `path`.
template <typename Parse>
auto reading(std::string_view path, std::string_view remedy, const Parse& parse) {
  try {
    return parse();
  } catch (const Malformed& malformed) {
    throw Error(path, malformed.what(), remedy);
  }
}

}  // namespace temper
