#pragma once

#include "base/bytes.h"

namespace temper {

enum class Flow : u8 { Next, Jump, Branch, Call, IndirectJump, IndirectCall, SystemCall, Return, Trap };

// How an instruction that is not a direct transfer uses its `target`.
enum class Use : u8 {
  None,
  Address,       // computes it from the program counter
  Access,        // loads or stores there, relative to the program counter
  Displacement,  // adds it to registers, so it may be an absolute address
  Page,          // computes this page from the program counter; other instructions add the rest
  AddressPart,   // is one of the instructions that together compute it
};

// What scanning and copying need to know of an instruction.
struct Instruction {
  u64 address = 0;
  u64 target = 0;
  u64 constant = 0;  // an immediate that is wide enough to be an address
  u8 size = 0;
  Flow flow = Flow::Next;
  Use use = Use::None;
  u8 target_field = 0;    // where in the instruction `target` is encoded, or as which FixupKind
  u8 constant_field = 0;  // likewise; 0 if there is no constant
  bool is_nop : 1 = false;
  bool is_breakpoint : 1 = false;      // also used as padding; the program goes on if it handles the signal
  bool is_landing_marker : 1 = false;  // must come first at the target of an indirect transfer
  bool is_unmovable : 1 = false;
  bool uses_counter_base : 1 = false;  // uses the register through which instrumentation finds its counters
  // These two cover only what a counter's increment destroys: some flags, or on AArch64 two registers.
  bool reads_flags : 1 = false;
  bool replaces_flags : 1 = false;
  bool is_data : 1 = false;               // no instruction is encoded so
  bool implies_call_marker : 1 = false;   // does something else, and serves as the landing marker for calls
  bool has_short_reach : 1 = false;       // cannot be pointed at the new code where it stands
  bool changes_when_moved : 1 = false;    // is copied by Isa::write_moved
  bool tests_unsigned_order : 1 = false;  // a branch that could be a table's bounds check
  bool opens_exclusive : 1 = false;
  bool closes_exclusive : 1 = false;

  u64 end() const { return address + size; }
  bool is_call() const { return flow == Flow::Call || flow == Flow::IndirectCall; }
  bool is_direct() const { return flow == Flow::Jump || flow == Flow::Branch || flow == Flow::Call; }
  bool is_padding() const { return is_nop || is_breakpoint || flow == Flow::Trap; }
  bool may_continue() const {
    return flow != Flow::Jump && flow != Flow::IndirectJump && flow != Flow::Return && flow != Flow::Trap;
  }
};

// Integer registers, numbered as the instruction set encodes them.
using Register = u8;
using RegisterSet = u32;
inline constexpr Register no_register = 0xff;
inline constexpr size_t register_count = 32;

constexpr RegisterSet set_of(Register reg) { return reg == no_register ? 0 : RegisterSet{1} << reg; }

// What an instruction does to the integer registers, in enough detail to follow a jump table's use.
struct Operation {
  enum class Kind : u8 {
    Other,
    Arithmetic,  // an addition or subtraction that Compute cannot describe
    Compute,     // data = base + index * scale + offset
    Compare,     // base with offset; data, if any, is their difference
    SignExtend,  // data = the low `width` bytes of base
    Load,        // data = memory[base + index * scale + offset]
    Store,       // the reverse; data is no_register if it is not a whole register that is stored
  };

  // An indirect jump or call is a Compute or a Load with no data register.
  Kind kind = Kind::Other;
  Register data = no_register;
  Register base = no_register;
  Register index = no_register;
  u8 scale = 1;
  u8 width = 8;
  u8 index_width = 8;  // of a Compute, which extends the index as `is_signed` says
  bool is_signed = false;
  bool reads_memory = false;
  bool writes_memory = false;
  i64 offset = 0;  // the program counter is included, where it is the base
  RegisterSet reads = 0;
  RegisterSet writes = 0;           // a write that leaves part of the old value is a read too
  RegisterSet doubtful_writes = 0;  // of those, the ones that are only not ruled out
};

struct Conventions {
  Register stack_pointer;
  Register frame_pointer;
  u16 dwarf_stack_pointer;
  u16 dwarf_frame_pointer;
  u16 dwarf_program_counter;
  RegisterSet dwarf_destroyed;  // by DWARF's numbers, those that a callee need not save
  i64 entry_frame_offset;       // from the stack pointer to the frame address, on entry to a function
  RegisterSet arguments;
  RegisterSet results;
  RegisterSet preserved;  // by every callee
  RegisterSet scratch;    // usable by added code wherever they are dead
  u32 shortest_instruction;
  u32 function_alignment;
  u32 page_size;                     // the largest that a kernel may use
  RegisterSet veneer_registers = 0;  // any call may destroy these on its way
  u64 jump_reach = u64{1} << 31;
  u32 veneer_size = 0;  // 0 if there are no veneers, since a jump reaches as far as an address does
  // The GNU property whose lowest bit makes landing markers compulsory for veneers and patches; 0 for none.
  u32 marker_property = 0;
  // A conditional branch has no long form, only an opposite one over a jump.
  bool has_short_branches = false;
  // Jump tables have narrow, scaled entries, so a copy replaces the whole dispatch and not only its load.
  bool has_compact_tables = false;
};

}  // namespace temper
