#pragma once

#include <gmock/gmock.h>

#include <fstream>
#include <map>

#include "base/bytes.h"

namespace temper::test {

using Calls = std::map<std::pair<std::string, std::string>, u64>;

// A reading of fdata that shares no code with Temper's.
class Fdata {
 public:
  explicit Fdata(const std::string& path) {
    std::ifstream file(path);
    std::string kind, from, from_offset, to, to_offset;
    for (u64 mispredicted = 0, count = 0;
         file >> kind >> from >> from_offset >> kind >> to >> to_offset >> mispredicted >> count;) {
      if (count == 0) continue;
      if (to_offset == "0") {
        calls[{without_suffix(from), without_suffix(to)}] += count;
      } else if (from == to) {
        edges[from][{from_offset, to_offset}] += count;
      }
    }
  }

  u64 calls_from(const std::string& caller, const std::string& callee) { return calls[{caller, callee}]; }

  std::vector<u64> edge_counts(const std::string& function) {
    std::vector<u64> counts;
    for (const auto& [offsets, count] : edges[function]) counts.push_back(count);
    return counts;
  }

  Calls calls;
  std::map<std::string, std::map<std::pair<std::string, std::string>, u64>> edges;

 private:
  static std::string without_suffix(const std::string& name) { return name.substr(0, name.find('/')); }
};

// `units` is the total over all calls of counted.cpp's work().
inline void expect_work(Fdata& profile, u64 units) {
  EXPECT_EQ(profile.calls_from("work", "branch"), 4 * units);
  EXPECT_EQ(profile.calls_from("branch", "quarter"), units);
  EXPECT_EQ(profile.calls_from("branch", "rest"), 3 * units);
  EXPECT_THAT(profile.edge_counts("branch"),
              testing::UnorderedElementsAre(units, units, 3 * units, 3 * units));
  EXPECT_EQ(profile.calls_from("dispatch", "even"), 2 * units);
  EXPECT_EQ(profile.calls_from("dispatch", "odd"), units);
  EXPECT_EQ(profile.calls_from("dispatch", "rest"), units);
}

}  // namespace temper::test
