#include "workflow/output_check.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <algorithm>
#include <iterator>

namespace temper {
namespace {

using Changes = std::vector<Change>;

Changes either(const Changes& a, const Changes& b) {
  Changes result;
  std::set_union(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(result));
  return result;
}

Changes both(const Changes& a, const Changes& b) {
  Changes result;
  std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(result));
  return result;
}

Changes without(const Changes& a, const Changes& b) {
  Changes result;
  std::set_difference(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(result));
  return result;
}

u64 line_number_at(std::string_view text, u64 offset) {
  return std::ranges::count(text.substr(0, offset), '\n') + 1;
}

// As much of the line around `offset` as suits a message.
std::string_view excerpt_at(std::string_view text, u64 offset) {
  constexpr u64 reach = 40;
  const u64 line_start = text.substr(0, offset).rfind('\n') + 1;
  const std::string_view excerpt =
      text.substr(std::max(line_start, offset - std::min(offset, reach)), 2 * reach);
  return excerpt.substr(0, excerpt.find('\n'));
}

}  // namespace

void OutputCheck::add_original(std::string_view output) {
  in_some_original_ = either(in_some_original_, find_changes(reference_, output));
}

void OutputCheck::add_tuned(std::string_view output) {
  const Changes changes = find_changes(reference_, output);
  in_some_tuned_ = either(in_some_tuned_, changes);
  in_every_tuned_ = std::exchange(has_tuned_, true) ? both(in_every_tuned_, changes) : changes;
}

Changes OutputCheck::constant_doubts() const { return without(in_every_tuned_, in_some_original_); }

// In a long column of times, some entries repeat by chance in every run of the original. One of those is
// excused if its neighbours vary and the tuned program has got it right at least once.
Changes OutputCheck::doubts() const {
  Changes unexplained = without(in_some_tuned_, in_some_original_);
  if (unexplained.empty()) return {};
  // Output that is mostly noise departs from the reference in some new way in every run.
  if (2 * in_some_original_.size() > count_words(reference_)) return constant_doubts();
  absl::flat_hash_set<std::pair<Change::Kind, u32>> varying_columns;
  for (const Change& change : in_some_original_) varying_columns.emplace(change.kind, change.column);
  std::erase_if(unexplained, [&](const Change& change) {
    return varying_columns.contains(std::pair(change.kind, change.column));
  });
  return either(unexplained, constant_doubts());
}

std::string OutputCheck::describe_doubt() const {
  const Change change = (always_differs() ? constant_doubts() : doubts()).front();
  if (change.kind == Change::Kind::LineOrder) return "has its lines in another order";
  if (change.kind == Change::Kind::AddedLine) return "has an extra line";
  const std::string_view excerpt = excerpt_at(reference_, change.place);
  return fmt::format("differs at line {}, where the original has \"{}\"",
                     line_number_at(reference_, change.place),
                     absl::CHexEscape(absl::string_view(excerpt.data(), excerpt.size())));
}

Variation OutputCheck::variation() const {
  Variation variation;
  u64 line_end = 0;
  for (const Change& change : either(in_some_original_, in_some_tuned_)) {
    variation.line_order |= change.kind == Change::Kind::LineOrder;
    variation.added_lines |= change.kind == Change::Kind::AddedLine;
    if (change.kind != Change::Kind::Word) continue;
    if (variation.words++ == 0) {
      variation.first_line = line_number_at(reference_, change.place);
      variation.total_lines = line_number_at(reference_, reference_.size() - 1);
    }
    if (change.place < line_end) continue;
    ++variation.lines;
    line_end = std::min(reference_.find('\n', change.place), reference_.size()) + 1;
  }
  return variation;
}

}  // namespace temper
