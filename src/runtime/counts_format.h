#pragma once

#include <cstdint>

// A counts file explains itself, so that it can be read without knowing how its counters were placed:
//
//   CountsHeader, CountedFunction[function_count], arcs, (gap), slab, slab, ...
//
// Each live thread owns one slab, and the file is the sum of all of them:
//
//   SlabHeader, TargetCount[target_slots], u64[counter_count], padding
//
// A function's arcs form a graph in which flow is conserved; node 0 stands for everything outside it. The
// arcs without a counter form a spanning tree, so their counts follow from the others. An arc is
//
//   ULEB128 (kind * 2 + has a counter), ULEB128 source node, ULEB128 target node, its addresses
//
// where each address is an SLEB128 distance from the one before it, starting from the function's.
namespace temper {

inline constexpr std::uint64_t counts_magic = 0x53544e4352504d54;  // "TMPRCNTS"
inline constexpr std::uint64_t counts_version = 1;
// Slabs are mapped, so they are aligned for the largest page size in use.
inline constexpr std::uint64_t slab_alignment = 0x10000;

struct CountsHeader {
  std::uint64_t magic;
  std::uint64_t version;
  std::uint64_t code_hash;  // of the original program
  std::uint64_t plan_hash;  // XXH3 of the header, with this field 0, and of the functions and arcs
  std::uint64_t image_start;
  std::uint64_t function_count;
  std::uint64_t arcs_size;
  std::uint64_t counter_count;
  std::uint64_t target_slots;  // a power of two
  std::uint64_t first_slab;
  std::uint64_t slab_size;
};

struct CountedFunction {
  std::uint64_t address;
  std::uint64_t copy_address;  // what a pointer to the function may hold instead
  std::uint64_t arcs_end;      // its arcs start where those of the function before it end
  std::uint64_t counters_end;  // likewise; the counters are in the order of their arcs
};

enum class ArcKind : std::uint8_t {
  Silent,        // a return or a trap; no addresses
  Transfer,      // two addresses: the last instruction of the source, and the target
  Continuation,  // a call's return; the same two addresses
  Indirect,      // one address: the instruction, whose targets are among the TargetCounts
  Arrival,       // one address: an entry, label or landing pad, reached from any source
};

constexpr bool has_source_address(ArcKind kind) {
  return kind != ArcKind::Silent && kind != ArcKind::Arrival;
}
constexpr bool has_target_address(ArcKind kind) {
  return kind != ArcKind::Silent && kind != ArcKind::Indirect;
}

struct SlabHeader {
  std::uint64_t was_shared;  // by threads that could not open the file, so some counts may be lost
  std::uint64_t unused;
};

// Addresses count from image_start. Targets outside the program are not listed.
struct TargetCount {
  std::uint32_t target;
  std::uint32_t site;  // 0 in a free slot
  std::uint64_t count;
};

}  // namespace temper
