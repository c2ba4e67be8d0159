#include "base/json.h"

#include <fmt/core.h>

namespace temper {

void print_json(const Json& document) {
  fmt::print("{}\n", document.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace temper
