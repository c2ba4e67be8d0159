#include "report/made_recording.h"

#include <absl/strings/escaping.h>
#include <elf.h>

#include "support/paths.h"

namespace temper::test {
namespace {

constexpr u32 header_attr_record = 64;
constexpr u32 header_feature_record = 80;
constexpr u64 architecture_feature = 6;

u16 mode_of(u64 address) { return address >> 63 != 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER; }

template <typename Header, typename Segment>
std::vector<Segment> segments_of(const std::string& image) {
  const u8* start = as_bytes(image).data();
  const auto header = load<Header>(start);
  std::vector<Segment> segments(header.e_phnum);
  std::memcpy(segments.data(), start + header.e_phoff, segments.size() * sizeof(Segment));
  return segments;
}

}  // namespace

MadeRecording::MadeRecording(const std::string& architecture, perf_event_attr attribute) {
  bytes_.append(as_bytes("PERFILE2"));
  bytes_.write(u64{16});
  attribute.size = sizeof attribute;
  attribute.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD;
  ByteBuffer event;
  event.write(attribute);
  add_record(header_attr_record, 0, event);
  ByteBuffer feature;
  feature.write(architecture_feature);
  feature.write(static_cast<u32>(architecture.size() + 1));
  feature.c_string(architecture);
  add_record(header_feature_record, 0, feature);
}

void MadeRecording::add_record(u32 type, u16 misc, ByteBuffer body) {
  body.pad_to(8);
  bytes_.write(perf_event_header{type, misc, static_cast<u16>(sizeof(perf_event_header) + body.size())});
  bytes_.append(body.bytes());
}

void MadeRecording::map(const std::string& path, u64 start, u64 size, u64 offset,
                        const std::string& build_id) {
  constexpr u64 executable_and_private = u64{2} << 32 | 5;
  const u64 owner = start >> 63 != 0 ? ~u32{0} : pid;
  ByteBuffer body;
  for (const u64 word : {owner << 32 | owner, start, size, offset}) body.write(word);
  std::string id = absl::HexStringToBytes(build_id);
  body.write(static_cast<u32>(id.size()));
  id.resize(20);
  body.append(as_bytes(id));
  body.write(executable_and_private);
  body.c_string(path);
  add_record(PERF_RECORD_MMAP2, mode_of(start) | (build_id.empty() ? 0 : PERF_RECORD_MISC_MMAP_BUILD_ID),
             body);
}

void MadeRecording::map_code(const std::string& binary, u64 shift, const std::string& recorded_path,
                             const std::string& build_id) {
  const auto map_all = [&](const auto& segments) {
    for (const auto& segment : segments) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
      const u64 slack = segment.p_vaddr % 4096;
      map(recorded_path.empty() ? binary : recorded_path, segment.p_vaddr + shift - slack,
          align_up(segment.p_filesz + slack, 4096), segment.p_offset - slack, build_id);
    }
  };
  const std::string image = read_file(binary);
  if (image[EI_CLASS] == ELFCLASS32) return map_all(segments_of<Elf32_Ehdr, Elf32_Phdr>(image));
  map_all(segments_of<Elf64_Ehdr, Elf64_Phdr>(image));
}

void MadeRecording::sample(u64 address, const std::vector<u64>& fields, u64 period) {
  ByteBuffer body;
  for (const u64 word : {address, u64{pid} << 32 | pid, period}) body.write(word);
  for (const u64 word : fields) body.write(word);
  add_record(PERF_RECORD_SAMPLE, mode_of(address), body);
}

std::string MadeRecording::save(const std::string& path) const {
  write_file(path, as_text(bytes_.bytes()));
  return path;
}

}  // namespace temper::test
