#include "report/text_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/terminal.h"

namespace temper::report {

TextTable::TextTable(std::string title, Cells figure_headings, const Cells& name_headings)
    : title_(std::move(title)), figure_count_(figure_headings.size()) {
  add(std::move(figure_headings), name_headings);
}

void TextTable::add(Cells figures, const Cells& names) {
  figures.resize(figure_count_);
  for (const std::string& name : names) figures.push_back(printable(name));
  if (!rows_.empty()) figures.resize(rows_[0].size());
  rows_.push_back(std::move(figures));
}

void TextTable::write(std::string& text) const {
  if (rows_.size() == 1) return;
  std::vector<size_t> widths(rows_[0].size());
  for (size_t i = 0; i < widths.size(); ++i) {
    for (size_t row = 1; row < rows_.size(); ++row) widths[i] = std::max(widths[i], rows_[row][i].size());
    if (widths[i] != 0) widths[i] = std::max(widths[i], rows_[0][i].size());
  }
  text += fmt::format("\n{}\n", printable(title_));
  for (const Cells& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      text += i < figure_count_ ? fmt::format("  {:>{}}", row[i], widths[i])
                                : fmt::format("  {:<{}}", row[i], widths[i]);
    }
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
}

std::string with_commas(u64 number) {
  return number < 1000 ? std::to_string(number)
                       : fmt::format("{},{:03}", with_commas(number / 1000), number % 1000);
}

std::string percent(u64 part, u64 whole) {
  return whole == 0 ? "-"
                    : fmt::format("{:.2f}%", 100.0 * static_cast<double>(part) / static_cast<double>(whole));
}

}  // namespace temper::report
