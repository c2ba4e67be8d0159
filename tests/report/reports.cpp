#include "report/reports.h"

#include <sstream>

namespace temper::test {

Json report_json(const std::string& recording, Arguments options) {
  options.insert(options.begin(), {"report", recording, "--json"});
  return Json::parse(temper_output(options));
}

Json row_of(const Json& table, const std::string& value, const std::string& key) {
  std::vector<Json> found;
  for (const Json& row : table) {
    if (row.at(key) == value) found.push_back(row);
  }
  if (found.size() != 1) throw std::runtime_error(std::to_string(found.size()) + " rows for " + value);
  return found[0];
}

std::map<std::string, u64> samples_by_name(const Json& table, const std::string& column) {
  std::map<std::string, u64> samples;
  for (const Json& row : table) {
    if (row.at(column) != 0) samples[row.at("name")] += row.at(column).get<u64>();
  }
  return samples;
}

Extent symbol_extent(const std::string& binary, const std::string& name) {
  const std::string list = "\n" + output_of({"nm", "--portability", binary});
  std::istringstream line(list.substr(list.find("\n" + name + " ")));
  std::string skipped;
  Extent extent{};
  line >> skipped >> skipped >> std::hex >> extent.start >> extent.size;
  return extent;
}

}  // namespace temper::test
