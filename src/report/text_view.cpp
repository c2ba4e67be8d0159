#include "report/text_view.h"

#include <fmt/core.h>

#include "report/labels.h"

namespace temper::report {
namespace {

constexpr size_t function_width = 80;
constexpr size_t path_width = 90;
constexpr size_t file_name_width = 32;

}  // namespace

std::string TextView::name(std::string whole, size_t width) const {
  return options_.full_names ? std::move(whole) : shorten(std::move(whole), width);
}

TextTable::Cells TextView::function_cells(u32 index) const {
  const symbolize::Function& function = code().functions[index];
  return {name(module_name(code().modules[function.module]), file_name_width),
          name(function_name(function), function_width)};
}

std::string TextView::source_file(u32 file) const {
  return file == 0 ? std::string(unknown) : name(code().source_files[file], path_width);
}

TextTable::Cells TextView::line_cells(u32 index) const {
  if (index == 0) return {std::string(unknown)};
  const symbolize::SourceLine& line = code().lines[index];
  const std::string& path = code().source_files[line.file];
  const std::string file =
      options_.full_names ? path : name(path.substr(path.rfind('/') + 1), file_name_width);
  const symbolize::Function& function = code().functions[analysis_.function_of_line[index]];
  return {line.number != 0 ? fmt::format("{}:{}", file, line.number) : file + ":?",
          name(function_name(function), function_width) + (function.inlined ? " (inlined)" : "")};
}

}  // namespace temper::report
