// The forms that a recording takes on disk.

#include "recording/index.h"

#include <absl/strings/numbers.h>

#include <filesystem>

#include "base/error.h"
#include "recording/record_walker.h"
#include "recording/recording.h"
#include "recording/spe_decoder.h"
#include "recording/spool.h"

namespace temper::recording {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view magic = "PERFILE2";
constexpr std::string_view big_endian_magic = "2ELIFREP";
constexpr std::string_view first_magic = "PERFFILE";
constexpr u64 pipe_header_size = 16;

struct Section {
  u64 offset;
  u64 size;
};

struct FileHeader {
  u64 magic;
  u64 size;
  u64 attribute_stride;
  Section attributes;
  Section data;
  Section event_types;
  std::array<u64, 4> features;

  bool has_feature(u64 id) const { return (features[id / 64] >> id % 64 & 1) != 0; }
};

Bytes bytes_of(Bytes file, Section section, const char* what) {
  return Cursor(file, what).seek(section.offset).take(section.size);
}

bool is_within(Bytes file, Section section) {
  return section.offset <= file.size() && section.size <= file.size() - section.offset;
}

void read_attributes(Bytes file, const FileHeader& header, EventTable& table) {
  Cursor entries(bytes_of(file, header.attributes, "the table of events"), "the table of events");
  u64 id_bytes = 0;
  while (!entries.at_end()) {
    Cursor entry(entries.take(header.attribute_stride), "an event's description");
    const u32 event = table.add(entry);
    const auto ids = entry.seek(header.attribute_stride - sizeof(Section)).read<Section>();
    table.add_ids(event, bytes_of(file, ids, "the list of an event's ids"));
    id_bytes += ids.size;
    if (id_bytes > file.size()) entries.throw_malformed("lists more ids than the file holds");
  }
}

// Returns whether all are there.
bool find_features(Bytes file, const FileHeader& header, RecordWalker& walker) {
  Cursor table(file.subspan(header.data.offset + header.data.size), "the table of header sections");
  for (u64 id = 0; id < 64 * header.features.size(); ++id) {
    if (!header.has_feature(id)) continue;
    if (table.remaining() < sizeof(Section)) return false;
    const auto section = table.read<Section>();
    if (!is_within(file, section)) return false;
    walker.add_feature(id, file.subspan(section.offset, section.size));
  }
  return true;
}

// The files that `perf record --threads` writes beside the one with the header, by their numbers.
std::map<u32, std::string> thread_files(const fs::path& folder) {
  constexpr std::string_view prefix = "data.";
  std::map<u32, std::string> paths;
  std::error_code unreadable;
  for (const fs::path& entry : fs::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
    const std::string name = entry.filename();
    u32 number = 0;
    if (name.starts_with(prefix) && absl::SimpleAtoi(name.substr(prefix.size()), &number)) {
      paths[number] = entry;
    }
  }
  return paths;
}

void walk_thread_files(const std::string& header_path, RecordingIndex& index, RecordWalker& walker) {
  index.form = "folder";
  const auto paths = thread_files(fs::path(header_path).parent_path());
  if (header_path == "-" || paths.empty()) {
    throw Error(index.path, "its samples are in the files data.0, data.1 and so on, which are missing",
                "name the whole folder");
  }
  index.is_cut_short |= paths.rbegin()->first >= paths.size();
  for (const auto& [number, path] : paths) {
    const Bytes records = index.storage.emplace_back(path).bytes();
    index.size += records.size();
    walker.walk(records);
  }
}

void walk_file(const std::string& path, Bytes file, RecordingIndex& index, RecordWalker& walker) {
  index.form = "file";
  const auto header = Cursor(file, "the header").read<FileHeader>();
  read_attributes(file, header, index.table);
  // perf fills in the size of the data, and writes the sections after it, only when it finishes.
  if (header.data.size != 0 && is_within(file, header.data)) {
    index.is_cut_short = !find_features(file, header, walker);
    walker.walk(file.subspan(header.data.offset, header.data.size));
  } else {
    index.is_cut_short = true;
    walker.walk(file.subspan(std::min<u64>(header.data.offset, file.size())));
  }
  if (header.has_feature(folder_feature)) walk_thread_files(path, index, walker);
}

void index_perf_data(const std::string& path, Bytes file, RecordingIndex& index) {
  if (as_text(file).starts_with(big_endian_magic)) {
    throw Error(index.path, "recorded on a big-endian machine", "Temper reads little-endian recordings only");
  }
  if (as_text(file).starts_with(first_magic)) {
    throw Error(index.path, "recorded by a perf older than 3.4", "record again with a newer perf");
  }
  RecordWalker walker(index);
  if (Cursor(file, "the header").seek(magic.size()).read<u64>() == pipe_header_size) {
    index.form = "pipe";
    walker.walk(file.subspan(pipe_header_size));
  } else {
    walk_file(path, file, index, walker);
  }
  if (index.table.events().empty()) throw Malformed("the recording describes no event");
  walker.finish();
}

void index_raw_spe(Bytes file, RecordingIndex& index) {
  if (file.empty() || !(index.path.ends_with(".spe") || looks_like_spe(file))) {
    throw Error(index.path, file.empty() ? "empty" : "neither a perf.data nor Arm SPE packets",
                "name a file that 'perf record' wrote, or a raw buffer whose name ends in .spe");
  }
  index.form = "raw";
  index.trace.assume_spe();
  // Padded as perf pads a chunk. A mapping goes on with zeros to the end of its page.
  index.trace.add_chunk({Bytes(file.data(), align_up(file.size(), 8))});
  index.trace.describe(index.machine, index.table.events());
}

}  // namespace

bool is_perf_data(Bytes start) {
  const std::string_view text = as_text(start).substr(0, magic.size());
  return text == magic || text == big_endian_magic || text == first_magic;
}

bool is_perf_data_folder(const std::string& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path + "/data", unreadable) && is_perf_data(MappedFile(path + "/data").bytes());
}

std::vector<std::string> files_of_recording(const std::string& path) {
  if (path == "-") return {"/dev/stdin"};
  const fs::path header = is_perf_data_folder(path) ? path + "/data" : path;
  std::vector<std::string> paths{header};
  if (header.filename() != "data") return paths;
  for (const auto& [number, thread_file] : thread_files(header.parent_path())) paths.push_back(thread_file);
  return paths;
}

RecordingIndex index_recording(const std::string& path) {
  const bool is_folder = is_perf_data_folder(path);
  std::error_code absent;
  if (!is_folder && fs::is_directory(path, absent)) {
    throw Error(path, "this folder holds no recording named 'data'",
                "name a perf.data, or a folder that 'perf record --threads' wrote");
  }
  const std::string main_path = is_folder ? path + "/data" : path;
  RecordingIndex index;
  const Bytes file = index.storage.emplace_back(map_input(main_path)).bytes();
  index.path = is_folder ? path : index.storage[0].path();
  index.size = file.size();
  if (is_perf_data(file)) {
    reading(index.path, "copy it again, or record again", [&] { index_perf_data(main_path, file, index); });
  } else {
    index_raw_spe(file, index);
  }
  return index;
}

}  // namespace temper::recording
