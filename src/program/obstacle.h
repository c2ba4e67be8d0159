#pragma once

#include <string_view>

#include "base/bytes.h"

namespace temper {

// Why a function has to stay where it is.
enum class Obstacle : u8 {
  None,
  NoUnwindEntry,
  IrregularUnwindEntry,
  IrregularExceptionTable,
  SignalTrampoline,
  StartsInsideFrame,
  Undecodable,
  UnmovableInstruction,
  BranchIntoInstruction,
  HoldsData,
  ReadsOwnAddress,
  UnknownDispatch,
  UnreachableCode,
  AddressInsideIsTaken,
  PatchedAtRunTime,
  ScatteredExclusivePair,
  NeedsVeneerRegisters,
};

// Completes the sentence "The function ...".
std::string_view describe(Obstacle obstacle);

// The first obstacle found is the one that is reported.
inline void note_obstacle(Obstacle& known, Obstacle found) {
  if (known == Obstacle::None) known = found;
}

}  // namespace temper
