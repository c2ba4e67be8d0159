// Holds the #includes under src/ to the architecture's "may use" arrows, which are transitive.
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>

#include "support/paths.h"

namespace temper::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const std::map<std::string, std::vector<std::string>> kMayUse = {
    {"base", {}},
    {"binary", {"base"}},
    {"isa", {"base"}},
    {"program", {"binary", "isa"}},
    {"recording", {"base"}},
    {"runtime", {}},
    {"profile", {"program", "recording", "runtime"}},  // runtime's headers describe the counts file
    {"layout", {"base"}},
    {"rewrite", {"profile", "layout", "runtime"}},
    {"verify", {"binary", "isa"}},
    {"collect", {"recording"}},
    {"symbolize", {"binary", "recording"}},
    {"analysis", {"profile", "symbolize"}},
    {"report", {"analysis"}},
    {"workflow", {"rewrite", "verify", "collect", "report"}},
    {"cli", {"workflow"}},
};

bool may_use(const std::string& user, const std::string& used) {
  return user == used ||
         std::ranges::any_of(kMayUse.at(user), [&](const std::string& next) { return may_use(next, used); });
}

// Quoted includes must name a module, so that a relative path cannot slip past the arrows.
bool is_allowed(const std::string& module, const std::string& line) {
  if (!line.starts_with("#include")) return true;
  const size_t opening = line.find_first_of("\"<");
  if (opening == std::string::npos || line.find("../") != std::string::npos) return false;
  const std::string used = line.substr(opening + 1, line.find('/', opening) - opening - 1);
  return kMayUse.contains(used) ? may_use(module, used) : line[opening] == '<';
}

std::vector<std::string> violations(const std::filesystem::path& sources) {
  std::vector<std::string> found;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(sources)) {
    if (!entry.is_regular_file()) continue;
    const std::filesystem::path name = entry.path().lexically_relative(sources);
    const std::string module = *name.begin();
    if (!kMayUse.contains(module)) {
      found.push_back(name.string() + ": in no known module");
      continue;
    }
    std::istringstream text(read_file(entry.path()));
    for (std::string line; std::getline(text, line);) {
      if (!is_allowed(module, line)) found.push_back(name.string() + ": " + line);
    }
  }
  std::ranges::sort(found);
  return found;
}

TEST(Layering, EachModuleIncludesOnlyWhatItMayUse) { EXPECT_THAT(violations(source_path("src")), IsEmpty()); }

TEST(Layering, EachKindOfViolationIsFound) {
  const Scratch sources;
  std::filesystem::create_directory(sources / "verify");
  write_file(sources / "stray.cpp", "");
  write_file(sources / "verify/a.cpp",
             "#include <sys/stat.h>\n"
             "#include \"base/bytes.h\"\n"
             "#include \"../rewrite/a.h\"\n"
             "#include \"rewrite/a.h\"\n"
             "#include <layout/a.h>\n");
  EXPECT_THAT(violations(sources.path()),
              ElementsAre("stray.cpp: in no known module", "verify/a.cpp: #include \"../rewrite/a.h\"",
                          "verify/a.cpp: #include \"rewrite/a.h\"", "verify/a.cpp: #include <layout/a.h>"));
}

}  // namespace
}  // namespace temper::test
