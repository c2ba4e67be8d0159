// Equal lines cancel, wherever they stand. Each line left over is paired with the likeliest counterpart and
// compared word by word, so that a result stays checkable when it shares its line with a time or an address.

#include "workflow/text_changes.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/strings/ascii.h>
#include <xxhash.h>

#include <algorithm>
#include <optional>

namespace temper {
namespace {

using Text = std::string_view;

// Bounds memory. A line that moved past more than this many unmatched ones counts as changed.
constexpr size_t most_waiting_lines = 1 << 21;

bool is_word_byte(char byte) { return absl::ascii_isalnum(byte) || byte == '.' || byte == '_'; }

// Removes and returns a name or number, a run of spaces, or any other single byte.
Text take_word(Text& text) {
  size_t size = 1;
  if (is_word_byte(text[0])) {
    while (size < text.size() && is_word_byte(text[size])) ++size;
  } else if (text[0] == ' ') {
    size = std::min(text.find_first_not_of(' '), text.size());
  }
  const Text word = text.substr(0, size);
  text.remove_prefix(size);
  return word;
}

// The words of a line, and its shape: a hash that ignores spacing and the value of any word with a digit.
struct Words {
  void split(Text line) {
    all.clear();
    shape = 0;
    while (!line.empty()) {
      const Text word = all.emplace_back(take_word(line));
      if (word[0] == ' ') continue;
      const Text masked = std::ranges::any_of(word, absl::ascii_isdigit) ? "0" : word;
      shape = XXH3_64bits_withSeed(masked.data(), masked.size(), shape);
    }
  }

  std::vector<Text> all;
  u64 shape = 0;
};

// Hands out the items stored under a key, oldest first.
template <typename Key>
class Queues {
 public:
  void push(const Key& key, size_t item) { queues_[key].items.push_back(item); }
  void clear() { queues_.clear(); }

  std::optional<size_t> pop(const Key& key) {
    const auto found = queues_.find(key);
    if (found == queues_.end()) return std::nullopt;
    Queue& queue = found->second;
    const size_t item = queue.items[queue.next++];
    if (queue.next == queue.items.size()) queues_.erase(found);
    return item;
  }

 private:
  struct Queue {
    absl::InlinedVector<size_t, 1> items;
    size_t next = 0;
  };

  absl::flat_hash_map<Key, Queue> queues_;
};

// One text being read line by line, with the lines passed so far that have found no equal.
class Side {
 public:
  explicit Side(Text text) : rest_(text) { advance(); }

  // Includes its newline, so it is empty only at the end.
  Text line() const { return line_; }
  size_t waiting_count() const { return waiting_.size(); }

  void advance() {
    line_ = rest_.substr(0, std::min(rest_.find('\n'), rest_.size()) + 1);
    rest_.remove_prefix(line_.size());
  }

  void set_aside() {
    if (line_.empty()) return;
    by_text_.push(line_, waiting_.size());
    waiting_.push_back(line_);
    advance();
  }

  // Removes and returns a waiting line equal to `text`, or nothing.
  Text take_equal(Text text) {
    const std::optional<size_t> index = by_text_.pop(text);
    return index ? std::exchange(waiting_[*index], {}) : Text();
  }

  std::vector<Text> take_waiting() {
    by_text_.clear();
    std::erase(waiting_, Text());
    return std::exchange(waiting_, {});
  }

 private:
  Text rest_;
  Text line_;
  std::vector<Text> waiting_;
  Queues<Text> by_text_;
};

class Comparison {
 public:
  Comparison(Text reference, Text text) : origin_(reference.data()), old_(reference), new_(text) {}

  std::vector<Change> run() && {
    while (!old_.line().empty() || !new_.line().empty()) {
      step();
      if (old_.waiting_count() + new_.waiting_count() > most_waiting_lines) compare_waiting_lines();
    }
    compare_waiting_lines();
    if (reordered_) changes_.push_back({Change::Kind::LineOrder, 0, 0});
    if (!std::is_sorted(changes_.begin(), changes_.end())) std::sort(changes_.begin(), changes_.end());
    changes_.erase(std::unique(changes_.begin(), changes_.end()), changes_.end());
    return std::move(changes_);
  }

 private:
  // Only the side that is behind advances, which brings the two back in step after an insertion.
  void step() {
    if (old_.line() == new_.line()) {
      note_match(old_.line(), new_.line());
      old_.advance();
      new_.advance();
    } else if (const Text new_line = new_.take_equal(old_.line()); !new_line.empty()) {
      note_match(old_.line(), new_line);
      old_.advance();
    } else if (const Text old_line = old_.take_equal(new_.line()); !old_line.empty()) {
      note_match(old_line, new_.line());
      new_.advance();
    } else {
      old_.set_aside();
      new_.set_aside();
    }
  }

  void note_match(Text old_line, Text new_line) {
    reordered_ |= std::less()(old_line.data(), last_old_) || std::less()(new_line.data(), last_new_);
    last_old_ = old_line.data();
    last_new_ = new_line.data();
  }

  void compare_waiting_lines() {
    std::vector<Text> old_lines = old_.take_waiting();
    std::vector<Text> new_lines = new_.take_waiting();
    compare_lines_of_one_shape(old_lines, new_lines);
    for (size_t i = 0; i < std::max(old_lines.size(), new_lines.size()); ++i) {
      old_words_.split(i < old_lines.size() ? old_lines[i] : Text());
      new_words_.split(i < new_lines.size() ? new_lines[i] : Text());
      compare_words();
    }
  }

  // Removes the lines that it pairs.
  void compare_lines_of_one_shape(std::vector<Text>& old_lines, std::vector<Text>& new_lines) {
    Queues<u64> by_shape;
    for (size_t i = 0; i < new_lines.size(); ++i) {
      new_words_.split(new_lines[i]);
      by_shape.push(new_words_.shape, i);
    }
    for (Text& old_line : old_lines) {
      old_words_.split(old_line);
      const std::optional<size_t> partner = by_shape.pop(old_words_.shape);
      if (!partner) continue;
      new_words_.split(std::exchange(new_lines[*partner], {}));
      compare_words();
      old_line = {};
    }
    std::erase(old_lines, Text());
    std::erase(new_lines, Text());
  }

  void compare_words() {
    const std::vector<Text>& before = old_words_.all;
    const std::vector<Text>& after = new_words_.all;
    if (before.empty()) {
      changes_.push_back({Change::Kind::AddedLine, 0, new_words_.shape});
    } else if (before.size() == after.size()) {
      for (size_t i = 0; i < before.size(); ++i) {
        if (before[i] != after[i]) note_word(i);
      }
    } else {
      note_words_between_common_ends(before, after);
    }
  }

  void note_words_between_common_ends(const std::vector<Text>& before, const std::vector<Text>& after) {
    const size_t head = std::ranges::mismatch(before, after).in1 - before.begin();
    const size_t tail =
        std::mismatch(before.rbegin(), before.rend() - head, after.rbegin(), after.rend() - head).first -
        before.rbegin();
    // Words that were only inserted are charged to their neighbour.
    const size_t first = std::min(head, before.size() - 1);
    note_word(first);
    // A line that is missing differs in the same words as one that is all wrong.
    for (size_t i = first + 1; i < before.size() - tail && before[i] != "\n"; ++i) note_word(i);
  }

  void note_word(size_t index) {
    const u64 offset = old_words_.all[index].data() - origin_;
    changes_.push_back({Change::Kind::Word, static_cast<u32>(old_words_.shape + index), offset});
  }

  const char* origin_;
  Side old_;
  Side new_;
  Words old_words_;
  Words new_words_;
  const char* last_old_ = nullptr;
  const char* last_new_ = nullptr;
  bool reordered_ = false;
  std::vector<Change> changes_;
};

}  // namespace

std::vector<Change> find_changes(std::string_view reference, std::string_view text) {
  if (reference == text) return {};
  return Comparison(reference, text).run();
}

size_t count_words(std::string_view text) {
  size_t count = 0;
  for (; !text.empty(); ++count) take_word(text);
  return count;
}

}  // namespace temper
