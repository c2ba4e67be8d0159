#pragma once

#include <vector>

#include "program/functions.h"

namespace temper {

// Something in the file that names an address in its code.
struct Reference {
  enum class Kind : u8 {
    Call,
    Jump,
    Branch,
    Address,   // an instruction computes it from the program counter
    Constant,  // an instruction holds it as an immediate
    Access,    // it is read or written as data
    Pointer,   // a slot in data holds it
    Symbol,    // it is exported, or is a further entry point
    Possible,  // a number that may or may not be meant as this address
  };

  u64 from;  // the instruction or slot; 0 if there is none
  u64 to;
  Kind kind;
  // It lies in bytes that are not known to be what they seem, so they must not be changed.
  bool is_frozen = false;
  FunctionId entry = no_id;  // the function that starts at `to`

  bool is_transfer() const { return kind == Kind::Call || kind == Kind::Jump || kind == Kind::Branch; }
};

// What only the whole file shows about an instruction.
struct Annotation {
  enum class Kind : u8 {
    AddressPart,    // it computes a part of `value`, the start of a function
    ErratumVeneer,  // it is a jump that stands for the instruction at `value`
  };

  u64 address;
  u64 value;
  Kind kind;
};

// What the searches of code and data find.
struct FoundReferences {
  std::vector<Reference> to_code;
  std::vector<u64> to_data;
};

}  // namespace temper
