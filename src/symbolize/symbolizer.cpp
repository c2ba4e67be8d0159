#include "symbolize/symbolizer.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <filesystem>

#include "base/parallel.h"
#include "symbolize/elf_symbols.h"
#include "symbolize/source_lookup.h"

namespace temper::symbolize {
namespace {

using recording::FileKind;
using recording::RecordedFile;

constexpr u64 no_address = ~u64{0};

// One module's share of the work, which needs nothing of the others'.
struct ResolvedModule {
  std::span<const Site> sites;
  Module module;
  std::vector<u64> addresses;       // for each site
  std::vector<u32> function_index;  // for each site
  std::vector<Function> functions{1};
  std::vector<u32> source_index;  // for each site, into source.by_address; empty without DWARF
  SourceFrames source;
};

// Names the sites from `first` on, for as long as they belong to one process. Returns where it stopped.
size_t name_sites(const SymbolTable& symbols, size_t first, ResolvedModule& resolved) {
  absl::flat_hash_map<u64, u32> by_start;
  u64 known_from = 0;
  u64 known_to = 0;
  u32 known = 0;
  size_t i = first;
  for (; i < resolved.sites.size() && resolved.sites[i].pid == resolved.sites[first].pid; ++i) {
    const u64 address = resolved.addresses[i];
    if (address < known_from || address >= known_to) {
      const std::optional<Symbol> symbol = symbols.find(address);
      if (!symbol) continue;
      const auto [entry, is_new] = by_start.try_emplace(symbol->start, resolved.functions.size());
      if (is_new) resolved.functions.push_back({.symbol = symbol->name, .address = symbol->start});
      std::tie(known_from, known_to, known) = std::tuple(address, symbol->end, entry->second);
    }
    resolved.function_index[i] = known;
  }
  return i;
}

void find_lines(OpenFiles& files, ElfImage& debug, bool inline_frames, ResolvedModule& resolved) {
  // A kernel module's DWARF would have to be relocated first.
  if (!debug.has_debug_info() || debug.is_relocatable()) return;
  std::vector<u64> sorted = resolved.addresses;
  std::ranges::sort(sorted);
  const std::unique_ptr<ElfImage> shared = files.finder().shared_debug_file(debug);
  resolved.source = look_up_source(debug, shared.get(), sorted, inline_frames);
  resolved.module.debug_path = debug.path();
  for (const u64 address : resolved.addresses) {
    resolved.source_index.push_back(std::ranges::lower_bound(sorted, address) - sorted.begin());
  }
}

// The kernel's addresses move at each boot. A symbol whose address was recorded tells by how much.
void undo_kernel_shift(const RecordedFile& kernel, const SymbolTable& symbols, ResolvedModule& resolved) {
  const std::optional<u64> anchor = symbols.address_of(kernel.anchor_symbol);
  if (!anchor || kernel.anchor_address == 0) return;
  for (u64& address : resolved.addresses) address += *anchor - kernel.anchor_address;
}

void resolve_in_image(OpenFiles& files, recording::FileId id, bool inline_frames, ResolvedModule& resolved) {
  const RecordedFile& file = files.recorded()[id];
  const ElfImage& binary = *files.binary(id).image;
  ElfImage* debug = files.debug_file(id);
  const SymbolTable symbols = read_symbols(binary, debug);
  if (file.kind == FileKind::Kernel) {
    undo_kernel_shift(file, symbols, resolved);
  } else if (!binary.is_relocatable()) {
    for (u64& address : resolved.addresses) address = binary.address_at(address).value_or(no_address);
  }
  resolved.module.found_path = binary.path();
  name_sites(symbols, 0, resolved);
  if (debug != nullptr) find_lines(files, *debug, inline_frames, resolved);
}

// "/lib/modules/6.1.0/kernel/dm-crypt.ko.xz" and "[dm_crypt]" are both "dm_crypt" in kallsyms.
std::string kernel_module_name(const std::string& path) {
  std::string name = std::filesystem::path(path).filename();
  name = name.starts_with('[') ? name.substr(1, name.size() - 2) : name.substr(0, name.find(".ko"));
  std::ranges::replace(name, '-', '_');
  return name;
}

void resolve_in_kallsyms(const Kallsyms& kallsyms, const RecordedFile& file, ResolvedModule& resolved) {
  const SymbolTable* symbols = &kallsyms.kernel;
  if (file.kind == FileKind::Kernel) {
    undo_kernel_shift(file, *symbols, resolved);
  } else {
    const auto module = kallsyms.modules.find(kernel_module_name(file.path));
    if (module == kallsyms.modules.end()) return;
    symbols = &module->second;
    // A module's code starts on a page boundary, with its first function in that page.
    const u64 base = symbols->lowest_address() & ~u64{0xfff};
    for (u64& address : resolved.addresses) address += base;
  }
  resolved.module.status = FileStatus::Found;
  resolved.module.found_path = kallsyms.path;
  name_sites(*symbols, 0, resolved);
}

void resolve(OpenFiles& files, bool inline_frames, ResolvedModule& resolved) {
  for (const Site& site : resolved.sites) resolved.addresses.push_back(site.offset);
  resolved.function_index.resize(resolved.sites.size());
  const recording::FileId id = resolved.sites[0].file;
  if (id == recording::no_file) return;
  const RecordedFile& file = files.recorded()[id];
  const FoundBinary& found = files.binary(id);
  const bool is_kernel = file.kind == FileKind::Kernel || file.kind == FileKind::KernelModule;
  resolved.module = {file.path,    file.build_id,    is_kernel,
                     found.status, found.other_path, found.other_build_id};
  // A stripped vmlinux has less to say than kallsyms.
  if (found.image &&
      (!is_kernel || found.image->section(".symtab") != nullptr || files.debug_file(id) != nullptr)) {
    resolve_in_image(files, id, inline_frames, resolved);
  } else if (file.kind == FileKind::Anonymous) {
    for (size_t i = 0; i < resolved.sites.size();) {
      i = name_sites(parse_jit_map(files.finder().jit_map(resolved.sites[i].pid)), i, resolved);
    }
  } else if (const Kallsyms* kallsyms = is_kernel ? files.kallsyms() : nullptr) {
    resolve_in_kallsyms(*kallsyms, file, resolved);
  }
}

// Joins the modules' results, giving each distinct function, source file and line one index.
class CodeMapBuilder {
 public:
  void add(ResolvedModule& resolved) {
    const u32 module = map_.modules.size();
    const u32 first_function = map_.functions.size();
    map_.modules.push_back(std::move(resolved.module));
    for (Function& function : resolved.functions) {
      function.module = module;
      map_.functions.push_back(std::move(function));
    }
    inlined_by_name_.clear();
    for (size_t i = 0; i < resolved.sites.size(); ++i) {
      const u32 first_frame = map_.frames.size();
      const u32 holder = first_function + resolved.function_index[i];
      if (!resolved.source_index.empty()) {
        add_frames(resolved.source.by_address[resolved.source_index[i]], module, holder);
      }
      if (map_.frames.size() == first_frame) map_.frames.push_back({.function = holder});
      const u64 address =
          resolved.addresses[i] != no_address ? resolved.addresses[i] : resolved.sites[i].offset;
      map_.places.push_back(
          {address, module, first_frame, static_cast<u32>(map_.frames.size() - first_frame)});
    }
  }

  CodeMap take() { return std::move(map_); }

 private:
  void add_frames(std::span<const SourceFrame> frames, u32 module, u32 holder) {
    for (const SourceFrame& frame : frames) {
      const u32 function =
          frame.inlined_function != nullptr ? inlined(*frame.inlined_function, module) : holder;
      map_.frames.push_back({function, line_of(frame)});
    }
  }

  u32 inlined(const std::string& name, u32 module) {
    const auto [entry, is_new] = inlined_by_name_.try_emplace(name, map_.functions.size());
    if (is_new) map_.functions.push_back({.symbol = name, .module = module, .inlined = true});
    return entry->second;
  }

  u32 line_of(const SourceFrame& frame) {
    if (frame.file == nullptr) return 0;
    const auto [file, is_new_file] = files_by_path_.try_emplace(*frame.file, map_.source_files.size());
    if (is_new_file) map_.source_files.push_back(*frame.file);
    const auto [line, is_new_line] =
        lines_.try_emplace(u64{file->second} << 32 | frame.line, map_.lines.size());
    if (is_new_line) map_.lines.push_back({file->second, frame.line});
    return line->second;
  }

  CodeMap map_;
  absl::flat_hash_map<std::string_view, u32> inlined_by_name_;
  absl::flat_hash_map<std::string_view, u32> files_by_path_;
  absl::flat_hash_map<u64, u32> lines_;
};

}  // namespace

CodeMap symbolize(OpenFiles& files, std::span<const Site> sites, bool inline_frames) {
  std::vector<ResolvedModule> modules;
  while (!sites.empty()) {
    const size_t count = std::ranges::upper_bound(sites, sites[0].file, {}, &Site::file) - sites.begin();
    modules.push_back({.sites = sites.first(count)});
    sites = sites.subspan(count);
  }
  parallel_for(modules.size(), [&](size_t i) { resolve(files, inline_frames, modules[i]); });
  CodeMapBuilder builder;
  for (ResolvedModule& module : modules) builder.add(module);
  return builder.take();
}

}  // namespace temper::symbolize
