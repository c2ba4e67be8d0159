#pragma once

#include <nlohmann/json.hpp>

namespace temper {

using Json = nlohmann::ordered_json;

// Writes one document to standard output. Bytes that are not UTF-8, in symbols or paths, become U+FFFD.
void print_json(const Json& document);

}  // namespace temper
