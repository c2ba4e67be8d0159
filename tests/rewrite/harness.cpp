#include "rewrite/harness.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "binary/elf_file.h"

namespace temper::test {
namespace {

Arguments words(const std::string& text) { return absl::StrSplit(text, ' ', absl::SkipEmpty()); }

Arguments operator+(Arguments left, const Arguments& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

std::string program_source(const std::string& name) { return source_path("tests/rewrite/programs/" + name); }

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Recipe& recipe) {
  return stream << recipe.sources << ' ' << recipe.toolchain.name << ' ' << recipe.flags;
}

std::string recipe_name(const testing::TestParamInfo<Recipe>& info) {
  const Recipe& recipe = info.param;
  const std::string stem = std::filesystem::path(words(recipe.sources)[0]).stem();
  std::string text = stem + " " + recipe.toolchain.name + " " + recipe.flags;
  for (char& letter : text) letter = absl::ascii_isalnum(letter) ? letter : ' ';
  return absl::StrJoin(words(text), "_");
}

Subject::Subject(Recipe recipe) : recipe_(std::move(recipe)) {
  const Toolchain& tools = recipe_.toolchain;
  const bool is_cxx = recipe_.sources.ends_with(".cpp");
  Arguments command = words(is_cxx ? tools.cxx_compiler + " -std=c++14" : tools.c_compiler);
  command = command + words(recipe_.flags) + Arguments{"-w", "-pthread", "-o", original_};
  for (const std::string& source : words(recipe_.sources)) command.push_back(program_source(source));
  if (!recipe_.library.empty()) {
    command.push_back(path("library.so"));
    output_of(words(tools.c_compiler) +
              Arguments{"-shared", "-fPIC", program_source(recipe_.library), "-o", command.back()});
  }
  output_of(command);
}

std::string Subject::instrument(const std::string& counts_path) const {
  temper_output({"instrument", original_, "-o", path("instrumented"), "--counts", counts_path});
  return path("instrumented");
}

std::string Subject::train() const {
  run(instrument(), {"train"});
  return counts();
}

std::string Subject::optimize(const std::string& profile) const {
  temper_output({"optimize", original_, "-p", profile, "-o", path("optimized")});
  return path("optimized");
}

std::string Subject::shuffle(int seed) const {
  std::string output = path("shuffled-" + std::to_string(seed));
  temper_output({"optimize", original_, "--shuffle", std::to_string(seed), "-o", output});
  return output;
}

Arguments Subject::every_rewrite() const {
  return {optimize(train()), path("instrumented"), shuffle(1), shuffle(2)};
}

std::string Subject::convert(const std::string& profile) const {
  temper_output({"convert", original_, "-p", profile, "-o", path("profile.fdata")});
  return path("profile.fdata");
}

Outcome Subject::run(const std::string& program, const Arguments& arguments) const {
  // A faulty rewrite may well loop for ever.
  return test::run(words("timeout 60 " + recipe_.toolchain.runner) + Arguments{program} + arguments);
}

void Subject::expect_same_behaviour(const std::string& rewritten) const {
  for (const std::string argument : {"train", "other"}) {
    SCOPED_TRACE(testing::Message() << rewritten << ' ' << argument);
    if (!expected_.contains(argument)) expected_[argument] = run(original_, {argument});
    const Outcome& expected = expected_[argument];
    ASSERT_TRUE(expected.status < 100 && !expected.out.empty())
        << "the original is broken: " << expected.status;
    const Outcome actual = run(rewritten, {argument});
    ASSERT_EQ(actual.status, expected.status) << actual.err;
    ASSERT_EQ(actual.out, expected.out);
    ASSERT_EQ(actual.err, expected.err);
  }
}

void Subject::expect_moved_as_named(const std::string& rewritten) const {
  const std::map<std::string, bool> moved = moved_functions(rewritten);
  Arguments misplaced;
  int demanded = 0;
  for (const auto& [name, ignored] : moved_functions(original_)) {
    const bool is_hot = name.starts_with("hot_");
    if (name.find('.') != std::string::npos || (!is_hot && !name.starts_with("fixed_"))) continue;
    demanded += is_hot ? 1 : 0;
    if (!moved.contains(name) || moved.at(name) != is_hot) misplaced.push_back(name);
  }
  EXPECT_GT(demanded, 0);
  EXPECT_TRUE(misplaced.empty()) << rewritten << " has misplaced " << absl::StrJoin(misplaced, ", ");
}

void Subject::expect_to_work(const std::string& rewritten) const {
  expect_moved_as_named(rewritten);
  expect_same_behaviour(rewritten);
  for (const std::string& strip :
       Arguments{recipe_.toolchain.binutils_prefix + "strip", "llvm-strip", "eu-strip"}) {
    const std::string stripped = (rewritten + ".after-").append(strip);
    const Outcome stripping = test::run({strip, rewritten, "-o", stripped});
    // llvm-strip 14 refuses any static program from GNU ld, rewritten or not.
    if (stripping.status != 0 && test::run({strip, original_, "-o", stripped}).status != 0) continue;
    ASSERT_EQ(stripping.status, 0) << strip << ": " << stripping.err;
    expect_same_behaviour(stripped);
  }
}

void Subject::expect_every_rewrite_to_work() const {
  for (const std::string& rewritten : every_rewrite()) expect_to_work(rewritten);
}

std::map<std::string, bool> moved_functions(const std::string& program) {
  const ElfFile elf(program);
  const Section* new_code = elf.find_section(".temper.text");
  const SymbolTable symbols = elf.symbols(SHT_SYMTAB);
  std::map<std::string, bool> moved;
  for (const Elf64_Sym& symbol : symbols.entries) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
    moved[std::string(symbols.name(symbol))] |= new_code != nullptr && new_code->contains(symbol.st_value);
  }
  return moved;
}

}  // namespace temper::test
