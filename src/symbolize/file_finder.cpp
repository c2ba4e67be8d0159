#include "symbolize/file_finder.h"

#include <absl/strings/escaping.h>
#include <elfutils/libdwelf.h>
#include <fmt/core.h>
#include <sys/utsname.h>
#include <zlib.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/cursor.h"
#include "base/error.h"
#include "symbolize/debuginfod.h"

namespace temper::symbolize {
namespace {

using recording::FileKind;
using recording::RecordedFile;
using Path = std::filesystem::path;

// Empty unless `path` is a readable regular file.
std::string read_text(const std::string& path) {
  if (!is_regular_file(path)) return {};
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return std::move(text).str();
}

utsname this_machine() {
  utsname names{};
  uname(&names);
  return names;
}

std::string running_kernel_build_id() {
  const std::string notes = read_text("/sys/kernel/notes");
  try {
    for (Cursor cursor(as_bytes(notes), "the kernel's notes"); !cursor.at_end();) {
      const auto note = cursor.read<Elf64_Nhdr>();
      const std::string_view owner = as_text(cursor.take(align_up(note.n_namesz, 4)));
      const Bytes value = cursor.take(align_up(note.n_descsz, 4)).first(note.n_descsz);
      if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) {
        return absl::BytesToHexString(std::string(as_text(value)));
      }
    }
  } catch (const Malformed&) {
    return {};
  }
  return {};
}

std::string default_cache() {
  if (const char* folder = std::getenv("PERF_BUILDID_DIR")) return folder;
  const char* home = std::getenv("HOME");
  return home != nullptr ? std::string(home) + "/.debug" : ".debug";
}

std::string under_build_id(const std::string& folder, const std::string& build_id) {
  const size_t head = std::min<size_t>(2, build_id.size());
  return fmt::format("{}/.build-id/{}/{}", folder, build_id.substr(0, head), build_id.substr(head));
}

bool can_run_on(const ElfImage& image, std::string_view architecture) {
  const bool is_x86 = image.machine() == EM_X86_64 || image.machine() == EM_386;
  const bool is_arm = image.machine() == EM_AARCH64 || image.machine() == EM_ARM;
  if (architecture == "x86_64") return is_x86;
  if (architecture == "aarch64" || architecture == "arm64") return is_arm;
  if (architecture.ends_with("86")) return image.machine() == EM_386;
  return !architecture.starts_with("arm") || image.machine() == EM_ARM;
}

bool has_same_name(const std::string& path, const RecordedFile& file) {
  const std::string name = Path(path).filename();
  return file.kind == FileKind::Kernel ? name.starts_with("vmlinux") : name == Path(file.path).filename();
}

void check_is_folder(const std::string& path, std::string_view remedy) {
  std::error_code ignored;
  if (!path.empty() && !std::filesystem::is_directory(path, ignored)) {
    throw Error(path, "not a folder", remedy);
  }
}

// Such a file has its binary's build id and addresses, but neither its code nor its offsets.
bool is_debug_file(const ElfImage& image) {
  return std::ranges::any_of(image.sections(), [](const ElfImage::Section& section) {
    return section.name == ".text" && section.header.sh_type == SHT_NOBITS;
  });
}

template <typename Accept>
std::unique_ptr<ElfImage> first_image(const std::vector<std::string>& paths, const Accept& accept) {
  for (const std::string& path : paths) {
    if (auto image = ElfImage::open(path); image && accept(*image)) return image;
  }
  return nullptr;
}

}  // namespace

FileFinder::FileFinder(SearchPaths paths, const recording::Recording& recording)
    : paths_(std::move(paths)), recording_(recording), machine_(recording.machine()) {
  check_is_folder(paths_.sysroot, "give --sysroot a copy of the recorded machine's files");
  check_is_folder(paths_.build_id_cache, "give --build-id-cache a folder like ~/.debug");
  if (paths_.build_id_cache.empty()) paths_.build_id_cache = default_cache();
  std::vector<NamedBinary> debug_files;
  for (const std::string& path : paths_.binaries) {
    const auto image = ElfImage::open(path);
    if (!image) throw Error(path, "not a readable ELF file", "name a program, a library or a vmlinux");
    const NamedBinary named{path, image->build_id()};
    if (is_debug_file(*image)) {
      debug_files.push_back(named);
      named_debug_files_.push_back(path);
    } else {
      check_is_recorded(named_.emplace_back(named), recording.files());
    }
  }
  for (const NamedBinary& debug : debug_files) {
    if (!serves_file_without_id(debug)) check_is_recorded(debug, recording.files());
  }
}

bool FileFinder::serves_file_without_id(const NamedBinary& debug) const {
  return std::ranges::any_of(recording_.files(), [&](const RecordedFile& file) {
    const auto image = file.build_id.empty() ? binary(file).image : nullptr;
    return image && image->build_id() == debug.build_id;
  });
}

bool FileFinder::stands_for(const NamedBinary& binary, const RecordedFile& file) {
  return file.build_id.empty() ? has_same_name(binary.path, file) : file.has_build_id(binary.build_id);
}

void FileFinder::check_is_recorded(const NamedBinary& binary, const std::vector<RecordedFile>& files) {
  if (std::ranges::any_of(files, [&](const RecordedFile& file) { return stands_for(binary, file); })) return;
  const std::string id = binary.build_id.empty() ? "none" : binary.build_id;
  for (const RecordedFile& file : files) {
    if (!has_same_name(binary.path, file)) continue;
    throw Error(binary.path, fmt::format("its build id is {}, but {} was recorded", id, file.build_id),
                "name the build that ran, or record again");
  }
  throw Error(binary.path, fmt::format("the recording maps no file with its name or its build id ({})", id),
              "'temper inspect' lists the mapped files");
}

std::string FileFinder::cache_entry(const std::string& build_id) const {
  return under_build_id(paths_.build_id_cache, build_id);
}

bool FileFinder::runs_recorded_kernel() const {
  const utsname names = this_machine();
  // A recording that was killed names neither.
  if (machine_.kernel_release.empty()) return machine_.architecture.empty() && paths_.sysroot.empty();
  return machine_.kernel_release == names.release && machine_.architecture == names.machine;
}

std::vector<std::string> FileFinder::recorded_paths(const RecordedFile& file) const {
  const std::string& root = paths_.sysroot;
  std::vector<std::string> paths;
  if (!file.path.starts_with('[')) paths.push_back(root.empty() ? file.path : root + "/" + file.path);
  if (file.kind == FileKind::Kernel && !machine_.kernel_release.empty()) {
    const std::string& release = machine_.kernel_release;
    paths.push_back(root + "/usr/lib/debug/boot/vmlinux-" + release);
    paths.push_back(root + "/usr/lib/debug/lib/modules/" + release + "/vmlinux");
    paths.push_back(root + "/lib/modules/" + release + "/build/vmlinux");
    paths.push_back(root + "/boot/vmlinux-" + release);
  }
  return paths;
}

FoundBinary FileFinder::at_recorded_path(const RecordedFile& file) const {
  FoundBinary found;
  for (const std::string& path : recorded_paths(file)) {
    auto image = ElfImage::open(path);
    if (!image) continue;
    if (file.build_id.empty()) {
      if (!can_run_on(*image, machine_.architecture)) continue;
      const bool is_doubtful = paths_.sysroot.empty() && recording_.may_be_another_build(path);
      return {std::move(image), is_doubtful ? FileStatus::Unchecked : FileStatus::Found};
    }
    if (file.has_build_id(image->build_id())) return {std::move(image), FileStatus::Found};
    found = {nullptr, FileStatus::OtherBuild, path, image->build_id()};
  }
  return found;
}

std::unique_ptr<ElfImage> FileFinder::by_build_id(const RecordedFile& file) const {
  if (file.build_id.empty()) return nullptr;
  const auto is_it = [&](const ElfImage& image) { return file.has_build_id(image.build_id()); };
  const std::string entry = cache_entry(file.build_id);
  if (auto image = first_image({entry + "/elf", entry + "/vdso", entry, file.path}, is_it)) return image;
  // The kernel's debug file is a whole vmlinux.
  if (file.kind == FileKind::Kernel) return debug_by_build_id(file.build_id);
  return first_image({fetch_from_debuginfod(DebuginfodFile::Executable, file.build_id)}, is_it);
}

FoundBinary FileFinder::binary(const RecordedFile& file) const {
  if (file.kind == FileKind::Anonymous) return {nullptr, FileStatus::NotAFile};
  for (const NamedBinary& named : named_) {
    if (!stands_for(named, file)) continue;
    if (auto image = ElfImage::open(named.path)) return {std::move(image), FileStatus::Found};
  }
  if (file.kind == FileKind::Kernel) {
    // Its addresses need no offsets, so its debug file will do.
    const auto is_it = [&](const ElfImage& image) {
      return stands_for({image.path(), image.build_id()}, file);
    };
    if (auto image = first_image(named_debug_files_, is_it)) return {std::move(image), FileStatus::Found};
  }
  if (file.kind == FileKind::Vdso) {
    auto own = ElfImage::own_vdso();
    if (own && (file.build_id.empty() ? runs_recorded_kernel() : file.has_build_id(own->build_id()))) {
      return {std::move(own), FileStatus::Found};
    }
  }
  FoundBinary found = at_recorded_path(file);
  if (found.image) return found;
  if (auto image = by_build_id(file)) return {std::move(image), FileStatus::Found};
  return found;
}

std::unique_ptr<ElfImage> FileFinder::debug_by_build_id(const std::string& build_id) const {
  if (build_id.empty()) return nullptr;
  const auto is_it = [&](const ElfImage& image) { return image.build_id() == build_id; };
  auto image =
      first_image({under_build_id(paths_.sysroot + "/usr/lib/debug", build_id) + ".debug",
                   under_build_id("/usr/lib/debug", build_id) + ".debug", cache_entry(build_id) + "/debug"},
                  is_it);
  if (image) return image;
  return first_image({fetch_from_debuginfod(DebuginfodFile::DebugInfo, build_id)}, is_it);
}

std::unique_ptr<ElfImage> FileFinder::debug_file(const RecordedFile& file, const ElfImage& binary) const {
  const Path recorded_folder = Path(file.path).parent_path();
  const std::string under_debug = paths_.sysroot + "/usr/lib/debug" + recorded_folder.string();
  GElf_Word checksum = 0;
  const char* link = dwelf_elf_gnu_debuglink(binary.handle(), &checksum);
  std::vector<std::string> paths = named_debug_files_;
  paths.push_back(paths_.sysroot + "/usr/lib/debug" + file.path);
  if (link != nullptr) {
    for (const Path& folder :
         {Path(binary.path()).parent_path(), Path(paths_.sysroot + recorded_folder.string())}) {
      paths.insert(paths.end(), {folder / link, folder / ".debug" / link});
    }
    paths.push_back(under_debug + "/" + link);
  }
  auto linked = first_image(paths, [&](const ElfImage& image) {
    if (!image.has_debug_info() && image.section(".symtab") == nullptr) return false;
    if (image.path() == binary.path()) return false;
    if (!binary.build_id().empty()) return image.build_id() == binary.build_id();
    return link != nullptr && crc32_z(0, image.bytes().data(), image.bytes().size()) == checksum;
  });
  return linked ? std::move(linked) : debug_by_build_id(binary.build_id());
}

std::unique_ptr<ElfImage> FileFinder::shared_debug_file(const ElfImage& debug) const {
  const ElfImage::Section* link = debug.section(".gnu_debugaltlink");
  const std::string_view contents = link != nullptr ? as_text(link->contents()) : "";
  const size_t name_size = contents.find('\0');
  if (name_size == contents.npos) return nullptr;
  const std::string name(contents.substr(0, name_size));
  const std::string id = absl::BytesToHexString(std::string(contents.substr(name_size + 1)));
  std::error_code ignored;
  const Path folder = std::filesystem::canonical(debug.path(), ignored).parent_path();
  auto image = first_image({folder / name, paths_.sysroot + name},
                           [&](const ElfImage& candidate) { return candidate.build_id() == id; });
  return image ? std::move(image) : debug_by_build_id(id);
}

std::unique_ptr<Kallsyms> FileFinder::kallsyms(const RecordedFile& kernel) const {
  const bool has_id = !kernel.build_id.empty();
  std::vector<std::string> paths = {recording_.path() + "/kcore_dir/kallsyms"};
  if (has_id) paths.push_back(cache_entry(kernel.build_id) + "/kallsyms");
  if (!paths_.sysroot.empty()) paths.push_back(paths_.sysroot + "/proc/kallsyms");
  if (has_id ? kernel.has_build_id(running_kernel_build_id()) : runs_recorded_kernel()) {
    paths.emplace_back("/proc/kallsyms");
  }
  std::unique_ptr<Kallsyms> from_another_boot;
  for (const std::string& path : paths) {
    auto symbols = std::make_unique<Kallsyms>(Kallsyms{.path = path, .text = read_text(path)});
    parse_kallsyms(*symbols);
    if (symbols->kernel.empty()) continue;
    if (symbols->kernel.address_of(kernel.anchor_symbol) == kernel.anchor_address) return symbols;
    if (!from_another_boot) from_another_boot = std::move(symbols);
  }
  return from_another_boot;
}

std::string FileFinder::jit_map(u32 pid) const {
  return read_text(fmt::format("{}/tmp/perf-{}.map", paths_.sysroot, pid));
}

}  // namespace temper::symbolize
