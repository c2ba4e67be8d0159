#include "report/made_recording.h"

#include <absl/strings/escaping.h>
#include <elf.h>

#include "support/paths.h"

namespace temper::test {
namespace {

constexpr u32 architecture_feature = 6;

bool is_kernel(u64 address) { return address >> 63 != 0; }

std::string in_mode_of(u64 address, std::string record) {
  if (is_kernel(address)) record[offsetof(perf_event_header, misc)] = PERF_RECORD_MISC_KERNEL;
  return record;
}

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
  attribute.sample_type |= usual_fields | PERF_SAMPLE_PERIOD;
  attribute.sample_id_all = 1;
  builder_.attributes = {attribute};
  builder_.features[architecture_feature] =
      bytes_of({architecture.size() + 1}).substr(0, 4) + architecture + '\0';
}

void MadeRecording::map(const std::string& path, u64 start, u64 size, u64 offset,
                        const std::string& build_id) {
  const std::string id = absl::HexStringToBytes(build_id);
  builder_.records += in_mode_of(
      start, mmap_record(is_kernel(start) ? ~u32{0} : pid, 1, start, size, offset, path, as_bytes(id)));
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

void MadeRecording::sample(u64 address, Words fields, u64 period) {
  fields.insert(fields.begin(), period);
  builder_.records += in_mode_of(address, test::sample(pid, 2, address, fields));
}

std::string MadeRecording::save(const std::string& path) const {
  write_file(path, builder_.file());
  return path;
}

}  // namespace temper::test
