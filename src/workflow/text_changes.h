#pragma once

#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace temper {

// One way in which an output departs from a reference output. It is named in terms of the reference alone, so
// that the changes of different runs can be compared as sets.
struct Change {
  enum class Kind : u8 { Word, AddedLine, LineOrder };

  Kind kind;
  // Shared by the words in the same position on lines that differ only in their numbers.
  u32 column;
  // For a word, its offset in the reference; for an added line, a hash of its shape.
  u64 place;

  bool operator==(const Change& other) const { return kind == other.kind && place == other.place; }
  bool operator<(const Change& other) const {
    return kind != other.kind ? kind < other.kind : place < other.place;
  }
};

// Sorted, and empty only if the texts are equal. Takes linear time.
std::vector<Change> find_changes(std::string_view reference, std::string_view text);

// Spacing and punctuation count as words, as they do in a Change.
size_t count_words(std::string_view text);

}  // namespace temper
