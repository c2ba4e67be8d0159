#pragma once

#include "symbolize/code_map.h"

// Sites are hashed once for each frame of each sample, so this takes one multiplication.
namespace temper::analysis {

inline size_t fold_words(u64 a, u64 b) {
  const __uint128_t product = static_cast<__uint128_t>(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xc2b2ae3d27d4eb4f);
  return static_cast<u64>(product) ^ static_cast<u64>(product >> 64);
}

inline u64 owner_of(const symbolize::Site& site) { return u64{site.pid} << 32 | site.file; }

struct SiteHash {
  size_t operator()(const symbolize::Site& site) const { return fold_words(site.offset, owner_of(site)); }
};

}  // namespace temper::analysis
