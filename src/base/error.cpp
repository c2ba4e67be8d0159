#include "base/error.h"

#include <fmt/core.h>

#include <cerrno>
#include <system_error>

namespace temper {

Error::Error(std::string_view subject, std::string_view cause, std::string_view remedy)
    : std::runtime_error(fmt::format("{}: {}; {}", subject, cause, remedy)) {}

Error errno_error(std::string_view subject, std::string_view action, std::string_view remedy) {
  const std::string reason = std::generic_category().message(errno);
  return {subject, fmt::format("cannot {}: {}", action, reason), remedy};
}

}  // namespace temper
