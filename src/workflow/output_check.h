#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "workflow/text_changes.h"

namespace temper {

// The part of one output stream that the original does not repeat, and that so could not be checked.
struct Variation {
  u64 words = 0;
  u64 lines = 0;  // that hold those words
  u64 total_lines = 0;
  u64 first_line = 0;  // counted from 1
  bool line_order = false;
  bool added_lines = false;

  bool any() const { return words != 0 || line_order || added_lines; }
};

// What many runs show about one output stream. Only the original's own runs can excuse a difference in the
// tuned program's: a word stays in doubt until the original is seen to vary there too.
class OutputCheck {
 public:
  // `reference` is the output of one run of the original, and must outlive this.
  explicit OutputCheck(std::string_view reference) : reference_(reference) {}

  void add_original(std::string_view output);
  void add_tuned(std::string_view output);

  // The differences that nothing has excused.
  size_t doubt_count() const { return doubts().size(); }
  // Whether one of them showed in every run of the tuned program.
  bool always_differs() const { return !constant_doubts().empty(); }
  // Says what the first one is, as in `differs at line 3, which should read "..."`.
  std::string describe_doubt() const;

  Variation variation() const;

 private:
  std::vector<Change> constant_doubts() const;
  std::vector<Change> doubts() const;

  std::string_view reference_;
  std::vector<Change> in_some_original_;
  std::vector<Change> in_some_tuned_;
  std::vector<Change> in_every_tuned_;
  bool has_tuned_ = false;
};

}  // namespace temper
