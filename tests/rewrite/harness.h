#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/paths.h"
#include "support/run.h"

namespace temper::test {

// How programs for one machine are built, stripped and run.
struct Toolchain {
  std::string name;
  std::string c_compiler;
  std::string cxx_compiler;
  std::string binutils_prefix;
  std::string runner;  // the command, if any, that goes before a program
};

inline const Toolchain gcc{"gcc", "gcc", "g++"};
inline const Toolchain clang{"clang", "clang", "clang++"};

// Files are named from tests/rewrite/programs, and lists are separated by spaces.
struct Recipe {
  std::string sources;
  Toolchain toolchain;
  std::string flags;
  std::string library;  // the source of a shared library to link with
};

// Both name a test after its recipe.
std::string recipe_name(const testing::TestParamInfo<Recipe>& info);
std::ostream& operator<<(std::ostream& stream, const Recipe& recipe);

// A program built in a folder of its own. Methods that make a file there return its path.
class Subject {
 public:
  explicit Subject(Recipe recipe);

  const std::string& original() const { return original_; }
  std::string path(std::string_view name) const { return scratch_ / name; }
  // Where instrumented copies count, unless told otherwise.
  std::string counts() const { return path("counts"); }

  std::string instrument(const std::string& counts_path) const;
  std::string instrument() const { return instrument(counts()); }
  // Instruments the program and runs it with "train". Returns counts().
  std::string train() const;
  std::string optimize(const std::string& profile) const;
  std::string shuffle(int seed) const;
  // Optimized from train(), instrumented, and shuffled with two seeds.
  Arguments every_rewrite() const;
  std::string convert(const std::string& profile) const;

  Outcome run(const std::string& program, const Arguments& arguments) const;

  // Expects `rewritten` to print and exit as the original does, on the trained paths and on the others.
  void expect_same_behaviour(const std::string& rewritten) const;
  // Expects functions named hot_* to have moved, and those named fixed_* not to have.
  void expect_moved_as_named(const std::string& rewritten) const;
  // Expects all that of every rewrite, before and after stripping.
  void expect_every_rewrite_to_work() const;

 private:
  void expect_to_work(const std::string& rewritten) const;

  Recipe recipe_;
  Scratch scratch_;
  std::string original_ = path("original");
  mutable std::map<std::string, Outcome> expected_;
};

// For each function symbol, whether it points into the rewriter's new code.
std::map<std::string, bool> moved_functions(const std::string& program);

}  // namespace temper::test
