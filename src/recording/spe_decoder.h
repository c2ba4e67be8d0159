#pragma once

#include <optional>

#include "recording/spe_packet.h"
#include "recording/spe_record.h"
#include "recording/tally.h"

namespace temper::recording {

// Turns one stream of SPE bytes into records. The stream may be fed in parts that are cut anywhere.
//
// Records have no start marker. After damage the record under way is dropped and a new one is begun, which
// counts only if it turns out to have a PC.
class SpeDecoder {
 public:
  // Counts what it drops in `tally`.
  explicit SpeDecoder(Tally& tally) : tally_(tally) {}

  // The bytes must stay valid until next() returns null.
  void feed(Bytes bytes);
  // The next whole record, valid until the next call; null when more bytes are needed.
  const SpeRecord* next();
  // Drops what is left of a record at the end of the stream.
  void finish();

 private:
  // Each returns whether a packet ended the record.
  bool take_packets();
  bool take_common_packets();
  bool take_cut_packet();
  bool take(const SpePacket& packet);

  void take_address(u8 index, u64 payload);
  void take_counter(u8 index, u16 cycles);
  void note(SpeField field) { record_.fields |= 1 << static_cast<unsigned>(field); }
  void drop_record();

  Tally& tally_;
  SpeRecord record_;
  // Copying this is several times faster than the code that compilers make for `record_ = {}`.
  SpeRecord blank_;
  bool record_is_whole_ = false;
  // What follows the damage, up to the record's end, is not another damaged record.
  bool damage_is_counted_ = false;
  Bytes bytes_;
  size_t position_ = 0;
  std::array<u8, 2 * longest_spe_packet> cut_packet_{};
  size_t cut_size_ = 0;
};

// A position at or soon after `position` at which a record ends, whatever came before; nothing if the bytes
// nearby leave that open.
std::optional<size_t> spe_record_end_near(Bytes bytes, size_t position);

// Whether a file that starts with these bytes reads as SPE packets.
bool looks_like_spe(Bytes bytes);

}  // namespace temper::recording
