#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/json.h"
#include "support/paths.h"
#include "support/run.h"

// What the tests of symbols and of reports share.
namespace temper::test {

Json report_json(const std::string& recording, Arguments options = {});
// The one row of a table whose `key` is `value`; throws unless there is exactly one.
Json row_of(const Json& table, const std::string& value, const std::string& key = "name");
// The rows' self or total samples, by name. Rows without any are left out.
std::map<std::string, u64> samples_by_name(const Json& table, const std::string& column = "self_samples");

struct Extent {
  u64 start;
  u64 size;
};
// As nm has it.
Extent symbol_extent(const std::string& binary, const std::string& name);

}  // namespace temper::test
