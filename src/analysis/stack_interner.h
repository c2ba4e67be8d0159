#pragma once

#include <absl/container/flat_hash_set.h>
#include <xxhash.h>

#include "analysis/cost.h"

namespace temper::analysis {

// Builds a StackSet, keeping each distinct stack once.
class StackInterner {
 public:
  StackInterner() = default;
  StackInterner(const StackInterner&) = delete;
  StackInterner& operator=(const StackInterner&) = delete;

  void add(std::span<const u32> places, Cost cost) {
    const Sought sought{static_cast<u32>(XXH3_64bits(places.data(), places.size_bytes())), places};
    const auto entry = entries_.lazy_emplace(sought, [&](const auto& construct) {
      construct(Entry{sought.hash, static_cast<u32>(set_.stacks.size())});
      set_.stacks.push_back({set_.places.size(), static_cast<u32>(places.size())});
      set_.places.insert(set_.places.end(), places.begin(), places.end());
    });
    set_.stacks[entry->index].cost += cost;
  }

  StackSet take() {
    entries_.clear();
    return std::move(set_);
  }

 private:
  struct Entry {
    u32 hash;
    u32 index;
  };

  struct Sought {
    u32 hash;
    std::span<const u32> places;
  };

  struct Hash {
    using is_transparent = void;
    size_t operator()(const auto& key) const { return key.hash; }
  };

  struct Equal {
    using is_transparent = void;
    bool operator()(const Entry& a, const Entry& b) const { return a.index == b.index; }
    bool operator()(const Entry& entry, const Sought& sought) const {
      return entry.hash == sought.hash &&
             std::ranges::equal(set->places_of(set->stacks[entry.index]), sought.places);
    }

    const StackSet* set;
  };

  StackSet set_;
  absl::flat_hash_set<Entry, Hash, Equal> entries_{0, Hash{}, Equal{&set_}};
};

}  // namespace temper::analysis
