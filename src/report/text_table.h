#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"

namespace temper::report {

// A titled table for the terminal, with figures on the left and names on the right.
class TextTable {
 public:
  using Cells = std::vector<std::string>;

  TextTable(std::string title, Cells figure_headings, const Cells& name_headings);

  void add(Cells figures, const Cells& names);
  // Appends it to `text`, after a blank line. A table with no rows appends nothing, and a column with no
  // contents is left out.
  void write(std::string& text) const;

 private:
  std::string title_;
  size_t figure_count_;
  std::vector<Cells> rows_;
};

// Like "1,234,567".
std::string with_commas(u64 number);
// Like "12.34%"; "-" if `whole` is 0.
std::string percent(u64 part, u64 whole);

}  // namespace temper::report
