#include <array>

#include "recording/index.h"
#include "recording/spe_decoder.h"
#include "report/bulk_text.h"
#include "report/spe_dump.h"

namespace temper::report {
namespace {

using namespace recording;
using Kind = SpeOperation::Kind;

// The text of this many bytes stays in a core's cache until it is written.
constexpr size_t slice_size = 32 << 10;
constexpr size_t bytes_in_line = 16;
constexpr size_t longest_line = 1024;

void add_if(bool condition, std::string_view word, BulkText& text) {
  if (condition) text.add(word);
}

// perf takes the code for "more than 2048" as one more doubling.
void add_vector_length(SpeOperation operation, BulkText& text) {
  text.add(" EVLEN ").decimal(32 << (operation.bits >> 4 & 7));
}

void add_other_operation(SpeOperation operation, BulkText& text) {
  if (operation.kind() == Kind::Sve) add_vector_length(operation, text.add("SVE-OTHER"));
  if (operation.kind() == Kind::Sme) text.add("SME-OTHER ETS ").decimal(128 << operation.tile_size_code());
  if (operation.kind() == Kind::General) text.add("OTHER");
  if (operation.kind() == Kind::Reserved) text.add("OP-TYPE ").hex(operation.bits).add(" (0)");
  add_if(operation.is_advanced_simd(), " ASE", text);
  add_if(operation.is_floating_point(), " FP", text);
  add_if(operation.is_predicated(), " PRED", text);
  add_if(operation.kind() == Kind::General, operation.is_conditional() ? " COND-SELECT" : " INSN-OTHER",
         text);
}

void add_memory_operation(SpeOperation operation, BulkText& text) {
  static constexpr std::pair<Kind, std::string_view> words[] = {
      {Kind::General, " GP-REG"},        {Kind::Sve, " SVE-SME-REG"},
      {Kind::SimdRegisters, " SIMD-FP"}, {Kind::UnspecifiedRegisters, " UNSPEC-REG"},
      {Kind::AllocationTag, " MTE-TAG"}, {Kind::MemoryCopy, " MEMCPY"},
      {Kind::MemorySet, " MEMSET"},      {Kind::SystemRegister, " NV-SYSREG"},
      {Kind::ControlStack, " GCS"}};
  text.add(operation.is_store() ? "ST" : "LD");
  for (const auto& [kind, word] : words) add_if(operation.kind() == kind, word, text);
  if (operation.is_sve()) add_vector_length(operation, text);
  add_if(operation.is_predicated(), " PRED", text);
  add_if(operation.is_gather_scatter(), " SG", text);
  add_if(operation.is_atomic(), " AT", text);
  add_if(operation.is_exclusive(), " EXCL", text);
  add_if(operation.is_acquire_release(), " AR", text);
  add_if(operation.kind() == Kind::ControlStack && (operation.bits & 4) != 0, " COMM", text);
}

void add_branch_operation(SpeOperation operation, BulkText& text) {
  static constexpr std::array<std::string_view, 4> roles{"", " CR-BL", " CR-RET", " CR-NON-BL-RET"};
  text.add("B");
  add_if(operation.is_conditional(), " COND", text);
  add_if(operation.is_indirect(), " IND", text);
  add_if((operation.bits & 4) != 0, " GCS", text);
  text.add(roles[static_cast<size_t>(operation.branch_role())]);
}

// By class, then by payload.
std::vector<std::string> operation_texts() {
  std::vector<std::string> texts;
  BulkText text;
  text.make_room(longest_line);
  for (size_t i = 0; i < 4 * 256; ++i, text.clear()) {
    const SpeOperation operation{static_cast<SpeOperation::Class>(i / 256), static_cast<u8>(i)};
    if (operation.type == SpeOperation::Class::Other) add_other_operation(operation, text);
    if (operation.type == SpeOperation::Class::Memory) add_memory_operation(operation, text);
    if (operation.type == SpeOperation::Class::Branch) add_branch_operation(operation, text);
    if (operation.type == SpeOperation::Class::Unknown) text.add("OP-TYPE ").hex(operation.bits).add(" (3)");
    texts.emplace_back(text.view());
  }
  return texts;
}

void add_events(u64 events, bool is_neoverse_n1, BulkText& text) {
  // clang-format off
  static constexpr std::array<std::string_view, 64> words{
      " EXCEPTION-GEN", " RETIRED", " L1D-ACCESS", " L1D-REFILL", " TLB-ACCESS", " TLB-REFILL", " NOT-TAKEN",
      " MISPRED", " LLC-ACCESS", " LLC-REFILL", " REMOTE-ACCESS", " ALIGNMENT", "", "", "", "", " TXN",
      " SVE-PARTIAL-PRED", " SVE-EMPTY-PRED", " L2D-ACCESS", " L2D-MISS", " HITM", " LFB", " SNOOPED",
      " STREAMING-SVE", " SMCU"};
  // clang-format on
  constexpr u64 late_prefetch = 1 << 12;
  text.add("EV");
  u64 unnamed = 0;
  for (; events != 0; events &= events - 1) {
    const std::string_view word = words[std::countr_zero(events)];
    if (word.empty()) {
      unnamed |= events & -events;
    } else {
      text.add(word);
    }
  }
  if (is_neoverse_n1 && (unnamed & late_prefetch) != 0) {
    text.add(" LATE-PREFETCH");
    unnamed &= ~late_prefetch;
  }
  for (std::string_view before = " IMPDEF:"; unnamed != 0; unnamed &= unnamed - 1, before = ",") {
    text.add(before).decimal(std::countr_zero(unnamed));
  }
}

void add_address(const SpePacket& packet, BulkText& text) {
  const u64 address = packet.payload << 8 >> 8;
  const u8 top = packet.payload >> 56;
  if (packet.index == 2) {
    text.add("VA ").hex(packet.payload);
  } else if (packet.index == 3) {
    text.add("PA ").hex(address).add(" ns=").decimal(top >> 7).add(" ch=").decimal(top >> 6 & 1);
    text.add(" pat=").digits<16>(top & 15);
  } else if (packet.index <= 4) {
    text.add(packet.index == 0 ? "PC " : packet.index == 1 ? "TGT " : "PBT ").hex(address);
    text.add(" el").decimal(top >> 5 & 3).add(" ns=").decimal(top >> 7);
  } else {
    text.add("ADDR ").hex(packet.payload).add(" (").decimal(packet.index).add(")");
  }
}

void add_signed(u64 value, BulkText& text) {
  if (value >> 63 != 0) {
    text.add("-").decimal(-value);
  } else {
    text.decimal(value);
  }
}

void add_description(const SpePacket& packet, bool is_neoverse_n1, BulkText& text) {
  static const std::vector<std::string> operations = operation_texts();
  static constexpr std::array<std::string_view, 4> counters{" TOT", " ISSUE", " XLAT", " "};
  switch (packet.kind) {
    case SpePacketKind::Address:
      return add_address(packet, text);
    case SpePacketKind::Events:
      return add_events(packet.payload, is_neoverse_n1, text);
    case SpePacketKind::Timestamp:
      return add_signed(packet.payload, text.add("TS "));
    case SpePacketKind::DataSource:
      return add_signed(packet.payload, text.add("DATA-SOURCE "));
    case SpePacketKind::Counter:
      text.add("LAT ").decimal(packet.payload).add(counters[std::min<size_t>(packet.index, 3)]);
      return;
    case SpePacketKind::Operation:
      text.add(operations[256 * packet.index + packet.payload]);
      return;
    case SpePacketKind::Context:
      text.add("CONTEXT ").hex(packet.payload).add(" el").decimal(packet.index + 1);
      return;
    case SpePacketKind::Padding:
      text.add("PAD");
      return;
    case SpePacketKind::End:
      text.add("END");
      return;
    case SpePacketKind::Bad:
    case SpePacketKind::Cut:
      text.add("Bad packet!");
      return;
  }
}

constexpr auto hex_pairs = [] {
  constexpr std::string_view digits = "0123456789abcdef";
  std::array<std::array<char, 2>, 256> pairs{};
  for (size_t byte = 0; byte < pairs.size(); ++byte) pairs[byte] = {digits[byte >> 4], digits[byte & 15]};
  return pairs;
}();

// The offset and the packet's bytes.
void add_margin(u64 offset, Bytes bytes, BulkText& text) {
  text.add(".  ");
  if (offset >> 32 != 0) text.digits<16>(offset >> 32);
  constexpr std::string_view blank = "00000000:                                                  ";
  char* margin = text.extend(blank.size());
  std::memcpy(margin, blank.data(), blank.size());
  for (size_t i = 0; i < 4; ++i) std::memcpy(margin + 2 * i, &hex_pairs[offset >> (24 - 8 * i) & 0xff], 2);
  for (size_t i = 0; i < bytes.size(); ++i) std::memcpy(margin + 11 + 3 * i, &hex_pairs[bytes[i]], 2);
}

// Part of a chunk, cut between records.
struct Slice {
  const TraceChunk* chunk;
  size_t start;
  size_t end;
};

void add_slices(const TraceChunk& chunk, std::vector<Slice>& slices) {
  size_t start = 0;
  for (size_t position = slice_size; position < chunk.bytes.size(); position += slice_size) {
    const std::optional<size_t> end = spe_record_end_near(chunk.bytes, position);
    if (end && *end < chunk.bytes.size()) slices.push_back({&chunk, std::exchange(start, *end), *end});
  }
  slices.push_back({&chunk, start, chunk.bytes.size()});
}

void add_slice(const Slice& slice, const Machine& machine, BulkText& text) {
  const Bytes bytes = slice.chunk->bytes;
  const bool is_neoverse_n1 = core_name(machine.midr(slice.chunk->cpu)) == "Neoverse N1";
  text.make_room(longest_line);
  if (slice.start == 0) text.add(". ... ARM SPE data: size ").hex(bytes.size()).add(" bytes\n");
  for (size_t position = slice.start; position < slice.end;) {
    const SpePacket packet = read_spe_packet(bytes, position);
    size_t size = packet.size;
    if (packet.kind == SpePacketKind::Padding) {
      while (size < bytes_in_line && position + size < bytes.size() && bytes[position + size] == 0) ++size;
    }
    text.make_room(longest_line);
    add_margin(position, bytes.subspan(position, size), text);
    add_description(packet, is_neoverse_n1, text);
    text.add("\n");
    position += size;
  }
  if (slice.end == bytes.size()) text.add("\n");
}

}  // namespace

void print_spe_packets(const Recording& recording) {
  std::vector<Slice> slices;
  for (const TraceChunk& chunk : recording.index().trace.chunks()) add_slices(chunk, slices);
  make_text_in_order(
      slices.size(), [&](size_t i, BulkText& text) { add_slice(slices[i], recording.machine(), text); },
      print_bulk);
}

}  // namespace temper::report
