#include <fmt/core.h>

#include <charconv>

#include "base/error.h"
#include "profile/fdata.h"

namespace temper {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

class FdataReader {
 public:
  FdataReader(const MappedFile& file, const BoltNames& names) : file_(file), names_(names) {}

  Profile read() {
    std::string_view text = as_text(file_.bytes());
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    while (!text.empty()) {
      ++line_number_;
      rest_ = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(rest_.size() + 1, text.size()));
      read_line();
    }
    profile_.sort_and_merge();
    return std::move(profile_);
  }

 private:
  enum Kind : u8 { Unknown, Symbol, LocalSymbol, FirstMemoryKind, LastKind = 5 };

  struct Location {
    u64 address;
    bool is_missing;  // it names code that the binary does not have
  };

  [[noreturn]] void fail(std::string_view expected) const {
    throw Error(file_.path(), fmt::format("line {}: expected {}", line_number_, expected),
                "give a counts file, a recording, or fdata as plain text");
  }

  // A backslash keeps the next character in the field.
  std::string_view field() {
    size_t start = 0;
    while (start < rest_.size() && is_blank(rest_[start])) ++start;
    size_t end = start;
    while (end < rest_.size() && !is_blank(rest_[end])) end += rest_[end] == '\\' ? 2 : 1;
    const std::string_view found = rest_.substr(start, end - start);
    rest_.remove_prefix(start + found.size());
    return found;
  }

  u64 number(std::string_view text, int base, std::string_view what) const {
    i64 value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
    if (error != std::errc() || end != text.end() || value < 0) fail(what);
    return value;
  }

  u64 kind(std::string_view text) const {
    if (text.size() != 1 || text[0] < '0' || text[0] > '0' + LastKind) fail("a location's kind, from 0 to 5");
    return text[0] - '0';
  }

  const std::optional<BoltNames::Place>& place_of(std::string_view escaped) {
    const auto [entry, is_new] = places_.try_emplace(escaped);
    if (is_new) {
      std::string name;
      for (size_t i = 0; i < escaped.size(); ++i) {
        name += escaped[escaped[i] == '\\' && i + 1 < escaped.size() ? ++i : i];
      }
      entry->second = names_.find(name);
    }
    return entry->second;
  }

  Location location(u64 location_kind) {
    const std::string_view name = field();
    const u64 offset = number(field(), 16, "a name and a hexadecimal offset");
    if (location_kind == Unknown) return {0, false};
    if (name != last_name_) last_place_ = place_of(last_name_ = name);
    if (!last_place_ || offset >= last_place_->size) return {0, true};
    return {last_place_->address + offset, false};
  }

  void read_event_names() {
    if (!profile_.transfers.empty()) fail("no_lbr only at the top");
    has_samples_ = true;
    for (std::string_view name = field(); !name.empty(); name = field()) {
      profile_.sampled_events.emplace(name.substr(0, name.size() - (name.ends_with(':') ? 1 : 0)));
    }
  }

  void read_sample(const Location& place) {
    const u64 count = number(field(), 10, "a count");
    if (!field().empty()) fail("the end of the line");
    if (place.is_missing) profile_.unmatched = add_counts(profile_.unmatched, count);
    if (count != 0 && place.address != 0) profile_.samples.push_back({place.address, count});
  }

  void read_line() {
    const std::string_view first = field();
    if (first.empty() || first == "boltedcollection") return;
    if (first == "no_lbr") return read_event_names();
    // Lines about memory accesses do not affect layout.
    if (kind(first) >= FirstMemoryKind) return;
    const Location from = location(kind(first));
    if (has_samples_) return read_sample(from);
    const Location to = location(kind(field()));
    const u64 mispredictions = number(field(), 10, "a number of mispredictions");
    const u64 count = number(field(), 10, "a count");
    if (!field().empty()) fail("the end of the line");
    if (from.is_missing || (from.address == 0 && to.is_missing)) {
      profile_.unmatched = add_counts(profile_.unmatched, count);
    } else if (count != 0 && (from.address != 0 || to.address != 0)) {
      profile_.transfers.push_back({from.address, to.address, count, mispredictions});
    }
  }

  const MappedFile& file_;
  const BoltNames& names_;
  Profile profile_;
  bool has_samples_ = false;
  u64 line_number_ = 0;
  std::string_view rest_;
  absl::flat_hash_map<std::string_view, std::optional<BoltNames::Place>> places_;
  std::string_view last_name_;
  std::optional<BoltNames::Place> last_place_;
};

}  // namespace

Profile read_fdata(const MappedFile& file, const BoltNames& names) { return FdataReader(file, names).read(); }

}  // namespace temper
