#include <array>

#include "recording/spe_record.h"

namespace temper::recording {
namespace {

using Kind = SpeOperation::Kind;

Kind other_kind(u8 bits) {
  if ((bits & 0x89) == 0x08) return Kind::Sve;
  if ((bits & 0x89) == 0x88) return Kind::Sme;
  return (bits & 0xf8) == 0 ? Kind::General : Kind::Reserved;
}

Kind memory_kind(u8 bits) {
  if ((bits & 0xfe) == 0x00) return Kind::General;
  if ((bits & 0x0a) == 0x08) return Kind::Sve;
  if ((bits & 0xe2) == 0x02) return Kind::Extended;
  if ((bits & 0xfe) == 0x04) return Kind::SimdRegisters;
  if ((bits & 0xfe) == 0x10) return Kind::UnspecifiedRegisters;
  if ((bits & 0xfe) == 0x14) return Kind::AllocationTag;
  if ((bits & 0xfe) == 0x20) return Kind::MemoryCopy;
  if (bits == 0x25) return Kind::MemorySet;
  if ((bits & 0xfe) == 0x30) return Kind::SystemRegister;
  return (bits & 0xfa) == 0x40 ? Kind::ControlStack : Kind::Reserved;
}

}  // namespace

Kind SpeOperation::kind() const {
  if (type == Class::Other) return other_kind(bits);
  if (type == Class::Memory) return memory_kind(bits);
  return type == Class::Branch ? Kind::Branch : Kind::Reserved;
}

bool SpeOperation::is_conditional() const {
  return (bits & 1) != 0 && (is_branch() || (type == Class::Other && kind() == Kind::General));
}
bool SpeOperation::is_floating_point() const {
  return (bits & 2) != 0 && type == Class::Other && kind() != Kind::Reserved;
}
bool SpeOperation::is_advanced_simd() const {
  return (bits & 4) != 0 && type == Class::Other && kind() == Kind::General;
}
bool SpeOperation::is_predicated() const { return (bits & 4) != 0 && is_sve(); }
bool SpeOperation::is_gather_scatter() const { return (bits & 0x80) != 0 && is_sve(); }
bool SpeOperation::is_atomic() const { return (bits & 4) != 0 && kind() == Kind::Extended; }
bool SpeOperation::is_exclusive() const { return (bits & 8) != 0 && kind() == Kind::Extended; }
bool SpeOperation::is_acquire_release() const { return (bits & 0x10) != 0 && kind() == Kind::Extended; }

std::optional<SpeSize> SpeOperation::vector_size() const {
  const unsigned length_code = bits >> 4 & 7;
  const unsigned tile_code = tile_size_code();
  const Kind own_kind = kind();
  if (own_kind == Kind::Sve) {
    return length_code == 7 ? SpeSize{2048, true} : SpeSize{32U << length_code, false};
  }
  if (own_kind == Kind::Sme && tile_code < 12) return SpeSize{128U << tile_code, false};
  if (own_kind == Kind::Sme && tile_code == 15) return SpeSize{128U << 11, true};
  return std::nullopt;
}

std::string_view name_of(Kind kind) {
  static constexpr std::array<std::string_view, static_cast<size_t>(Kind::Reserved) + 1> names{
      "general",        "sve",         "sme",        "simd-fp",         "unspecified",   "extended",
      "allocation-tag", "memory-copy", "memory-set", "system-register", "control-stack", "branch",
      "reserved"};
  return names[static_cast<size_t>(kind)];
}

}  // namespace temper::recording
