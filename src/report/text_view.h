#pragma once

#include <algorithm>
#include <span>

#include "report/text_report.h"
#include "report/text_table.h"

namespace temper::report {

// What the parts of the text report share: how many rows to show, and the cells that name a row.
class TextView {
 public:
  static constexpr size_t long_table = 20;
  static constexpr size_t short_table = 10;

  TextView(const analysis::Analysis& analysis, const TextOptions& options)
      : analysis_(analysis), options_(options) {}

  const symbolize::CodeMap& code() const { return analysis_.code; }

  template <typename T>
  std::span<const T> top(const std::vector<T>& rows, size_t by_default = short_table) const {
    return std::span(rows).first(std::min(rows.size(), options_.rows.value_or(by_default)));
  }

  // The mapped file and the function.
  TextTable::Cells function_cells(u32 index) const;
  // The source file and line, and the function in which it costs most.
  TextTable::Cells line_cells(u32 index) const;
  std::string source_file(u32 file) const;
  std::string name(std::string whole, size_t width) const;

 private:
  const analysis::Analysis& analysis_;
  const TextOptions& options_;
};

// Appends latency, cache, TLB and SVE tables.
void write_spe_tables(const TextView& view, const analysis::SpeProfile& spe, std::string& text);

}  // namespace temper::report
