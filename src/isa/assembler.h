#pragma once

#include <vector>

#include "base/byte_buffer.h"
#include "isa/fixup.h"

namespace temper {

class Isa;

// The instruction set's own encoding of when a branch is taken.
using Condition = u32;
inline constexpr Condition always = ~Condition{0};

// Bytes that are placed as a unit.
struct Chunk {
  ByteBuffer bytes;
  std::vector<Fixup> fixups;
  u32 alignment = 1;

  // Appends a zeroed field of type Field that a fixup will fill.
  template <typename Field>
  void write_field(FixupKind kind, Target target, i64 addend = 0) {
    fixups.emplace_back(bytes.size(), kind, target, addend);
    bytes.write(Field{0});
  }
};

// Ties the new code from `offset` up to the next span to the input, for unwinding.
struct Span {
  u32 offset;
  i16 stack_growth;  // bytes that added code has pushed
  bool is_copy;      // byte for byte from `origin` on; otherwise all of it stands for `origin`
  u64 origin;
};

struct Location {
  u32 chunk;
  u32 offset;
};

struct Assembly {
  std::vector<Chunk> chunks;
  std::vector<std::vector<Span>> spans;  // of each chunk; none is empty, and they cover the chunk
  std::vector<Location> labels;
};

// Collects the chunks of one function, and gives each branch its shortest form.
class Assembler {
 public:
  explicit Assembler(const Isa& isa) : isa_(isa) {}

  // Later calls add to this chunk, which is made if need be.
  void select_chunk(u32 chunk);
  // Appending to this adds bytes and fixups at the current position.
  Chunk& out() { return drafts_[current_].fixed; }
  bool chunk_is_empty() const { return here().position == 0 && here().flexibles_before == 0; }

  // Returns the first of `count` consecutively numbered labels.
  Target new_labels(u32 count = 1);
  void bind(Target label);
  void branch(Condition condition, Target target);
  void jump(Target target) { branch(always, target); }
  // Pads with no-ops, unless that would take more than `most_padding` bytes.
  void align(u32 alignment, u32 most_padding);
  // Pads here if the code that comes to follow would otherwise risk a processor's erratum.
  void guard_against_erratum();

  void copy_of(u64 origin);
  void stand_for(u64 origin);
  void set_stack_growth(i16 bytes);

  Assembly finish();

 private:
  // A branch or padding, which sits before the fixed byte at `position`.
  struct Flexible {
    u32 position;
    u32 size;
    Condition condition;
    u32 alignment;  // 0 for a branch
    u32 most_padding;
    Target target;
  };
  struct Mark {
    u32 position;
    u32 flexibles_before;
  };
  struct Draft {
    Chunk fixed;
    std::vector<Flexible> flexibles;
    std::vector<u32> guards;  // among the flexibles
    std::vector<u32> growth;  // [i]: the total size of the first i flexibles
    std::vector<std::pair<Mark, Span>> spans;

    u32 offset_of(Mark mark) const { return mark.position + growth[mark.flexibles_before]; }
  };
  struct LabelMark {
    u32 chunk;
    Mark mark;
  };

  Mark here() const;
  const LabelMark* local_label(u32 chunk, Target target) const;
  void arm_guards(Draft& draft) const;
  void relax(u32 chunk);
  Chunk encode(u32 chunk) const;
  static std::vector<Span> final_spans(const Draft& draft, u32 size);

  const Isa& isa_;
  std::vector<Draft> drafts_{1};
  u32 current_ = 0;
  std::vector<LabelMark> labels_;
};

}  // namespace temper
