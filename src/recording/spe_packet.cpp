#include "recording/spe_packet.h"

#include <algorithm>
#include <array>

namespace temper::recording {
namespace {

constexpr auto packets_by_header = [] {
  std::array<SpePacket, 256> packets;
  for (size_t header = 0; header < packets.size(); ++header) packets[header] = spe_packet_for(header);
  return packets;
}();

// An address or counter with a five-bit index, or the alignment packet of early versions.
SpePacket extended_packet(u8 first, u8 second, size_t position) {
  SpePacket packet = packets_by_header[second];
  if (packet.kind == SpePacketKind::Padding) {
    packet.size = align_up(position + 1, 2 << (first & 3)) - position;
    return packet;
  }
  if (packet.kind != SpePacketKind::Address && packet.kind != SpePacketKind::Counter) return {};
  packet.index |= (first & 3) << 3;
  ++packet.size;
  return packet;
}

}  // namespace

SpePacket read_spe_packet(Bytes bytes, size_t position) {
  const Bytes rest = bytes.subspan(position);
  const size_t header_size = is_extended_spe_header(rest[0]) ? 2 : 1;
  if (rest.size() < header_size) return {SpePacketKind::Cut};
  SpePacket packet =
      header_size == 1 ? packets_by_header[rest[0]] : extended_packet(rest[0], rest[1], position);
  if (rest.size() < packet.size) return {SpePacketKind::Cut};
  if (packet.size <= header_size || packet.kind == SpePacketKind::Padding) return packet;
  const Bytes payload = rest.subspan(header_size);
  const size_t payload_size = packet.size - header_size;
  if (payload.size() >= sizeof(u64)) {
    packet.payload = load<u64>(payload.data()) & ~u64{0} >> (64 - 8 * payload_size);
  } else {
    std::memcpy(&packet.payload, payload.data(), payload_size);
  }
  return packet;
}

}  // namespace temper::recording
