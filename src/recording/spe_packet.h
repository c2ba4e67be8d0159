#pragma once

#include "base/bytes.h"

// A packet is one or two header bytes, which give its kind and its length, and a little-endian payload.
namespace temper::recording {

enum class SpePacketKind : u8 {
  Bad,
  Cut,  // the bytes end inside it
  Padding,
  End,
  Timestamp,
  Events,
  DataSource,
  Context,
  Operation,
  Counter,
  Address,
};

struct SpePacket {
  SpePacketKind kind = SpePacketKind::Bad;
  u8 size = 1;
  u8 index = 0;
  u64 payload = 0;

  bool ends_record() const { return kind == SpePacketKind::End || kind == SpePacketKind::Timestamp; }
};

// An alignment packet, with what it skips.
inline constexpr size_t longest_spe_packet = 16;

constexpr bool is_extended_spe_header(u8 header) { return (header & 0xfc) == 0x20; }

// What a one-byte header says.
constexpr SpePacket spe_packet_for(u8 header) {
  using enum SpePacketKind;
  const auto sized = [header](SpePacketKind kind, u8 index_mask) {
    return SpePacket{kind, static_cast<u8>(1 + (1 << (header >> 4 & 3))),
                     static_cast<u8>(header & index_mask)};
  };
  if (header == 0x00) return {Padding};
  if (header == 0x01) return {End};
  if (header == 0x71) return sized(Timestamp, 0);
  if ((header & 0xcf) == 0x42) return sized(Events, 0);
  if ((header & 0xcf) == 0x43) return sized(DataSource, 0);
  if ((header & 0xfc) == 0x64) return sized(Context, 3);
  if ((header & 0xfc) == 0x48) return sized(Operation, 3);
  if ((header & 0xf8) == 0x98) return sized(Counter, 7);
  if ((header & 0xf8) == 0xb0) return sized(Address, 7);
  return {Bad};
}

// The packet at `position`, which is within `bytes`. Padding comes a byte at a time.
SpePacket read_spe_packet(Bytes bytes, size_t position);

}  // namespace temper::recording
