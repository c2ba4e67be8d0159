#include "recording/builder.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/paths.h"

namespace temper::test {
namespace {

using namespace recording;

std::string padded(std::string text) {
  text.resize(align_up(text.size(), 8));
  return text;
}

std::string sized(perf_event_attr attr, u32 size) {
  attr.size = size;
  std::string bytes(reinterpret_cast<const char*>(&attr), sizeof attr);
  bytes.resize(size, '\x55');
  return bytes;
}

struct Lister : SampleConsumer {
  Lister(const Recording& recording, const Describe& describe) : opened(recording), line_for(describe) {}
  void consume(const Sample& sample) override { lines.push_back(line_for(opened, sample)); }

  const Recording& opened;
  const Describe& line_for;
  std::vector<std::string> lines;
};

}  // namespace

std::string bytes_of(const Words& words) {
  const auto* start = reinterpret_cast<const char*>(words.data());
  return {start, start + 8 * words.size()};
}

std::string record(u32 type, const std::string& body, u16 misc) {
  return bytes_of({pair(type, misc | (8 + body.size()) << 16)}) + body;
}

perf_event_attr attribute(u64 sample_type) {
  perf_event_attr attr{};
  attr.sample_period = 1000;
  attr.sample_type = sample_type;
  attr.sample_id_all = 1;
  return attr;
}

std::string sample(u32 pid, u64 time, u64 ip, const Words& more) {
  return record(PERF_RECORD_SAMPLE, bytes_of({ip, pair(pid, pid), time, 0}) + bytes_of(more),
                PERF_RECORD_MISC_USER);
}

std::string side_record(u32 type, const std::string& body, u16 misc, u64 time, u64 task, u32 cpu) {
  return record(type, padded(body) + bytes_of({task, time, cpu}), misc);
}

std::string mmap_record(u32 pid, u64 time, u64 start, u64 size, u64 offset, const std::string& path,
                        Bytes build_id) {
  const std::string place = bytes_of({pair(pid, pid), start, size, offset});
  if (build_id.empty()) {
    return side_record(PERF_RECORD_MMAP, place + path + '\0', PERF_RECORD_MISC_USER, time);
  }
  std::string identity = bytes_of({build_id.size()}).substr(0, 4).append(as_text(build_id));
  identity.resize(32);
  return side_record(PERF_RECORD_MMAP2, place + identity + path + '\0',
                     PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID, time);
}

std::string fork_record(u32 pid, u32 tid, u32 parent, u64 time) {
  return side_record(PERF_RECORD_FORK, bytes_of({pair(pid, parent), pair(tid, parent), time}), 0, time);
}

std::string comm_record(u32 pid, u64 time, const std::string& name, bool is_exec) {
  return side_record(PERF_RECORD_COMM, bytes_of({pair(pid, pid)}) + name + '\0',
                     is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0, time);
}

std::string spe_description(const Words& midr_by_cpu) {
  std::string info =
      bytes_of(midr_by_cpu.empty() ? Words{4, spe_pmu, 1} : Words{4, 2, 4, spe_pmu, midr_by_cpu.size()});
  for (u64 cpu = 0; cpu < midr_by_cpu.size(); ++cpu) {
    info += bytes_of({0x1010101010101010, cpu, 4, midr_by_cpu[cpu], spe_pmu, 256, 0});
  }
  return record(79, bytes_of({0, 1, 0})) + record(70, info);
}

std::string trace_chunk(const std::string& bytes, u64 offset, u32 cpu, u32 tid) {
  return record(71, bytes_of({padded(bytes).size(), offset, 0, pair(cpu, tid), cpu})) + padded(bytes);
}

std::string packet(u8 header, u64 payload) {
  return static_cast<char>(header) + bytes_of({payload}).substr(0, 1 << (header >> 4 & 3));
}

std::string Builder::file() const {
  constexpr u64 header_size = 104;
  std::string ids;
  std::string table;
  for (size_t i = 0; i < attributes.size(); ++i) {
    table += sized(attributes[i], attribute_size) + bytes_of({header_size + ids.size(), 8});
    ids += bytes_of({100 + i});
  }
  const u64 data_at = header_size + ids.size() + table.size();
  u64 feature_bits = 0;
  std::string feature_table;
  std::string sections;
  for (const auto& [id, section] : features) {
    feature_bits |= u64{1} << id;
    feature_table +=
        bytes_of({data_at + records.size() + 16 * features.size() + sections.size(), section.size()});
    sections += section;
  }
  const Words header{header_size,
                     attribute_size + 16,
                     header_size + ids.size(),
                     table.size(),
                     data_at,
                     records.size(),
                     0,
                     0,
                     feature_bits,
                     0,
                     0,
                     0};
  return "PERFILE2" + bytes_of(header) + ids + table + records + feature_table + sections;
}

std::string Builder::pipe() const {
  std::string stream = "PERFILE2" + bytes_of({16});
  for (size_t i = 0; i < attributes.size(); ++i) {
    stream += record(64, sized(attributes[i], attribute_size) + bytes_of({100 + i}));
  }
  for (const auto& [id, section] : features) stream += record(80, bytes_of({id}) + section);
  return stream + records;
}

std::string place_of(const Recording& recording, const Sample& sample) {
  const Location location = sample.location();
  return location.file == no_file
             ? "?"
             : fmt::format("{}+{:x}", recording.files()[location.file].path, location.offset);
}

Reading read_path(const std::string& path, const Describe& describe) {
  const Recording recording(path);
  const auto visited = visit_samples<Lister>(recording, recording, describe);
  Reading reading{.tally = visited.tally};
  for (const auto& lister : visited.consumers) {
    reading.lines.insert(reading.lines.end(), lister->lines.begin(), lister->lines.end());
  }
  std::ranges::sort(reading.lines);
  return reading;
}

Reading read_bytes(const std::string& contents, const Describe& describe) {
  const Scratch scratch;
  write_file(scratch / "perf.data", contents);
  return read_path(scratch / "perf.data", describe);
}

}  // namespace temper::test
