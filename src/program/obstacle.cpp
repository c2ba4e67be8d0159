#include "program/obstacle.h"

namespace temper {

std::string_view describe(Obstacle obstacle) {
  using enum Obstacle;
  switch (obstacle) {
    case None:
      break;
    case NoUnwindEntry:
      return "has no unwind entry";
    case IrregularUnwindEntry:
      return "has an unwind entry that cannot be rewritten";
    case IrregularExceptionTable:
      return "has an exception table that cannot be rewritten";
    case SignalTrampoline:
      return "is a signal trampoline";
    case StartsInsideFrame:
      return "starts inside another function's frame";
    case Undecodable:
      return "has bytes that are not instructions";
    case UnmovableInstruction:
      return "has an instruction that cannot be moved";
    case BranchIntoInstruction:
      return "has a branch into the middle of an instruction";
    case HoldsData:
      return "holds data, or is read as data";
    case ReadsOwnAddress:
      return "relies on the address of its own code";
    case UnknownDispatch:
      return "has a computed jump whose targets are unknown";
    case UnreachableCode:
      return "has an indirect jump and code that nothing known reaches";
    case AddressInsideIsTaken:
      return "has an address inside it that is used for something other than a jump";
    case PatchedAtRunTime:
      return "may be patched or restarted at run time";
    case ScatteredExclusivePair:
      return "has an exclusive load and store that are not in one straight run of code";
    case NeedsVeneerRegisters:
      return "is too far from the new code, and may need the registers that a long jump destroys";
  }
  return "can be moved";
}

}  // namespace temper
