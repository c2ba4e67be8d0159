#include "recording/spe_decoder.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace temper::recording {
namespace {

constexpr u64 address_bits = (u64{1} << 56) - 1;

// Bit 55 tells the two halves of the address space apart, whatever the top byte holds.
u64 widened(u64 payload) { return static_cast<i64>(payload << 8) >> 8; }

}  // namespace

void SpeDecoder::feed(Bytes bytes) {
  bytes_ = bytes;
  position_ = 0;
}

void SpeDecoder::finish() {
  if (cut_size_ != 0) note(SpeField::Pc);
  cut_size_ = 0;
  drop_record();
}

void SpeDecoder::drop_record() {
  const bool is_another = record_.has(SpeField::Pc) || (record_.fields != 0 && !damage_is_counted_);
  if (is_another) ++tally_[Loss::DamagedSpeRecords];
  damage_is_counted_ |= is_another;
  record_ = {};
}

[[gnu::always_inline]] inline void SpeDecoder::take_address(u8 index, u64 payload) {
  switch (index) {
    case 0:
      if (record_.has(SpeField::Pc)) [[unlikely]]
        drop_record();  // its end was lost
      record_.pc = widened(payload);
      record_.exception_level = payload >> 61 & 3;
      return note(SpeField::Pc);
    case 1:
      record_.target = widened(payload);
      return note(SpeField::Target);
    case 2:
      record_.data_address = widened(payload);
      return note(SpeField::DataAddress);
    case 3:
      record_.physical_address = payload & address_bits;
      return note(SpeField::PhysicalAddress);
    case 4:
      record_.previous_target = widened(payload);
      return note(SpeField::PreviousTarget);
    default:
      return;
  }
}

[[gnu::always_inline]] inline void SpeDecoder::take_counter(u8 index, u16 cycles) {
  switch (index) {
    case 0:
      record_.total_latency = cycles;
      return note(SpeField::TotalLatency);
    case 1:
      record_.issue_latency = cycles;
      return note(SpeField::IssueLatency);
    case 2:
      record_.translation_latency = cycles;
      return note(SpeField::TranslationLatency);
    case 4:
      record_.alternate_issue_latency = cycles;
      return note(SpeField::AlternateIssueLatency);
    default:
      return;
  }
}

[[gnu::always_inline]] inline bool SpeDecoder::take(const SpePacket& packet) {
  switch (packet.kind) {
    case SpePacketKind::Address:
      take_address(packet.index, packet.payload);
      break;
    case SpePacketKind::Counter:
      take_counter(packet.index, packet.payload);
      break;
    case SpePacketKind::Events:
      record_.events = packet.payload;
      note(SpeField::Events);
      break;
    case SpePacketKind::Operation:
      record_.operation = {static_cast<SpeOperation::Class>(packet.index), static_cast<u8>(packet.payload)};
      note(SpeField::Operation);
      break;
    case SpePacketKind::DataSource:
      record_.data_source = packet.payload;
      note(SpeField::DataSource);
      break;
    case SpePacketKind::Context:
      record_.context = packet.payload;
      note(SpeField::Context);
      break;
    case SpePacketKind::Timestamp:
      record_.timestamp = packet.payload;
      note(SpeField::Timestamp);
      break;
    case SpePacketKind::Bad:
      ++tally_[Loss::BadSpeBytes];
      drop_record();
      break;
    default:
      break;
  }
  return packet.ends_record();
}

// The fast path. Each header that cores commonly write gets its own copy of take(), in which the packet's
// kind and size are constants, so finding the next header waits for no load. Stops at anything else.
[[gnu::always_inline]] inline bool SpeDecoder::take_common_packets() {
  if (bytes_.size() < 1 + sizeof(u64)) return false;
  const u8* at = bytes_.data() + position_;
  const u8* const last = bytes_.data() + bytes_.size() - 1 - sizeof(u64);
  bool ended = false;
  const auto step = [&]<u8 Header>() __attribute__((always_inline)) {
    constexpr SpePacket shape = spe_packet_for(Header);
    constexpr u64 mask = shape.size == 9 ? ~u64{0} : (u64{1} << 8 * (shape.size - 1) % 64) - 1;
    ended = take({shape.kind, shape.size, shape.index, load<u64>(at + 1) & mask});
    at += shape.size;
  };
  __builtin_prefetch(at + 2048);
  while (!ended && at <= last) {
    // clang-format off
    switch (*at) {
      case 0x00: at += 1 + std::countr_zero(load<u64>(at + 1)) / 8; continue;
      case 0x01: step.operator()<0x01>(); continue;
      case 0x42: step.operator()<0x42>(); continue;
      case 0x43: step.operator()<0x43>(); continue;
      case 0x48: step.operator()<0x48>(); continue;
      case 0x49: step.operator()<0x49>(); continue;
      case 0x4a: step.operator()<0x4a>(); continue;
      case 0x52: step.operator()<0x52>(); continue;
      case 0x53: step.operator()<0x53>(); continue;
      case 0x62: step.operator()<0x62>(); continue;
      case 0x64: step.operator()<0x64>(); continue;
      case 0x65: step.operator()<0x65>(); continue;
      case 0x71: step.operator()<0x71>(); continue;
      case 0x98: step.operator()<0x98>(); continue;
      case 0x99: step.operator()<0x99>(); continue;
      case 0x9a: step.operator()<0x9a>(); continue;
      case 0xb0: step.operator()<0xb0>(); continue;
      case 0xb1: step.operator()<0xb1>(); continue;
      case 0xb2: step.operator()<0xb2>(); continue;
      case 0xb3: step.operator()<0xb3>(); continue;
      case 0xb4: step.operator()<0xb4>(); continue;
      default: break;
    }
    // clang-format on
    break;
  }
  position_ = at - bytes_.data();
  return ended;
}

[[gnu::always_inline]] inline bool SpeDecoder::take_packets() {
  if (cut_size_ != 0 && take_cut_packet()) return true;
  while (!take_common_packets()) {
    if (position_ == bytes_.size()) return false;
    const SpePacket packet = read_spe_packet(bytes_, position_);
    if (packet.kind == SpePacketKind::Cut) {
      cut_size_ = bytes_.size() - position_;
      std::copy_n(&bytes_[position_], cut_size_, cut_packet_.begin());
      position_ = bytes_.size();
      return false;
    }
    position_ += packet.size;
    if (take(packet)) break;
  }
  return true;
}

const SpeRecord* SpeDecoder::next() {
  if (std::exchange(record_is_whole_, false)) record_ = blank_;
  while (take_packets()) {
    if (record_.has(SpeField::Pc)) {
      record_is_whole_ = true;
      damage_is_counted_ = false;
      return &record_;
    }
    drop_record();
    damage_is_counted_ = false;
  }
  return nullptr;
}

// Completes, a byte at a time, the packet that the part before ended in.
bool SpeDecoder::take_cut_packet() {
  while (position_ < bytes_.size()) {
    cut_packet_[cut_size_++] = bytes_[position_++];
    const SpePacket packet = read_spe_packet(Bytes(cut_packet_).first(cut_size_), 0);
    if (packet.kind == SpePacketKind::Cut) continue;
    if (packet.size < cut_size_) --position_;
    cut_size_ = 0;
    return take(packet);
  }
  return false;
}

// One of any longest_spe_packet positions in a row starts a packet. Readings that start at each of them soon
// fall in step, and from there on they are the true one.
std::optional<size_t> spe_record_end_near(Bytes bytes, size_t position) {
  constexpr size_t furthest = 4096;
  const size_t end = std::min(bytes.size(), position + furthest);
  for (u32 starts = (1 << longest_spe_packet) - 1; position < end; ++position, starts >>= 1) {
    if ((starts & 1) == 0) continue;
    const SpePacket packet = read_spe_packet(bytes, position);
    if (packet.kind == SpePacketKind::Cut) break;
    if (starts == 1 && packet.ends_record()) return position + packet.size;
    starts |= 1 << packet.size;
  }
  return std::nullopt;
}

bool looks_like_spe(Bytes bytes) {
  constexpr size_t enough_packets = 1000;
  size_t good = 0;
  size_t bad = 0;
  bool has_address = false;
  for (size_t position = 0;
       position < std::min<size_t>(bytes.size(), 1 << 20) && good + bad < enough_packets;) {
    const SpePacket packet = read_spe_packet(bytes, position);
    position += packet.size;
    has_address |= packet.kind == SpePacketKind::Address;
    if (packet.kind != SpePacketKind::Padding) ++(packet.kind == SpePacketKind::Bad ? bad : good);
  }
  return has_address && good > 2 * bad;
}

}  // namespace temper::recording
