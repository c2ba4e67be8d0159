#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"

namespace temper::recording {

// An index into Recording::files().
using FileId = u32;
inline constexpr FileId no_file = ~FileId{0};

// What a mapping holds, which decides what an offset into it means.
enum class FileKind : u8 {
  File,          // an offset is a position in the file
  Vdso,          // a position in the vDSO's image
  Anonymous,     // JIT code, [heap], [stack]: the address itself
  Kernel,        // the address itself
  KernelModule,  // the distance from where the module was loaded
};

// One build of one file. A path that was mapped with two build ids is two of these.
struct RecordedFile {
  std::string path;      // without " (deleted)"
  std::string build_id;  // in lower-case hex; empty if the recording has none
  FileKind kind = FileKind::File;
  // For the kernel: a symbol and its address at the time, which give the shift from a vmlinux file.
  std::string anchor_symbol;
  u64 anchor_address = 0;
  // The offsets that its last mapping as code spans.
  u64 code_start = 0;
  u64 code_end = 0;

  // Whether the build id equals `hex`, allowing for perf's padding or cutting ids to 20 bytes.
  bool has_build_id(std::string_view hex) const;
};

// An address with the process taken out of it. An unmapped address has no_file, and itself as the offset.
struct Location {
  FileId file;
  u64 offset;

  bool operator==(const Location&) const = default;
};

// A range of addresses that all resolve alike: part of a mapping, or a gap between mappings.
struct Mapping {
  u64 start = 0;
  u64 size = 0;
  u64 offset = 0;  // of `start`
  FileId file = no_file;

  bool contains(u64 address) const { return address - start < size; }
  Location locate(u64 address) const { return {file, address - start + offset}; }
};

// Every state that every address space went through. A state is the root of a search tree that shares all
// but a few nodes with the state before, so a fork costs nothing and an mmap costs a logarithm.
class MappingForest {
 public:
  using Root = u32;
  static constexpr Root empty = 0;

  // The state after `mapping` has replaced whatever it overlaps in `root`.
  Root with(Root root, const Mapping& mapping);
  // The mapping, or the gap, around `address`.
  Mapping find(Root root, u64 address) const;

 private:
  struct Node {
    Mapping mapping;
    u32 priority = 0;
    Root left = empty;
    Root right = empty;
  };

  Root add(const Node& node);
  Root part_below(Root root, u64 address);
  Root part_from(Root root, u64 address);
  Root join(Root low, Root high);

  std::vector<Node> nodes_{1};
};

// One process's mappings at one moment, and the kernel's. It remembers its last answers, so each thread
// needs its own; a copy stays valid for as long as the Recording does.
class AddressSpace {
 public:
  AddressSpace(const MappingForest& forest, MappingForest::Root process, MappingForest::Root kernel)
      : forest_(&forest), process_(process), kernel_(kernel) {}

  // Spaces with equal ids resolve every address alike.
  u64 id() const { return u64{kernel_} << 32 | process_; }

  Location locate(u64 address) { return mapping_at(address).locate(address); }

  // Valid until the next call.
  const Mapping& mapping_at(u64 address) {
    if (!latest_.contains(address)) look_up(address);
    return latest_;
  }

 private:
  void look_up(u64 address);

  const MappingForest* forest_;
  MappingForest::Root process_;
  MappingForest::Root kernel_;
  Mapping latest_;
  Mapping earlier_;
};

}  // namespace temper::recording
