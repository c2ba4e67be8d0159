#include "symbolize/source_lookup.h"

#include <absl/container/flat_hash_map.h>
#include <dwarf.h>

#include <algorithm>
#include <atomic>
#include <filesystem>

#include "base/parallel.h"
#include "symbolize/dwarf_handle.h"

namespace temper::symbolize {
namespace {

constexpr unsigned deepest_nesting = 512;

// A compilation unit, and which of the addresses are in it, in rising order.
struct Unit {
  Dwarf_Off die_offset;
  std::vector<u32> indexes;
};

template <typename Visit>
void for_each_range(Dwarf_Die& die, const Visit& visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    // Linkers move code that they discard to 0 or 1.
    if (start > 1) visit(start, end);
  }
}

// Goes by the units' own ranges, because Clang writes no .debug_aranges.
std::vector<Unit> find_units(Dwarf* dwarf, std::span<const u64> addresses) {
  std::vector<Unit> units;
  std::vector<bool> claimed(addresses.size());
  Dwarf_Die die;
  u8 type = 0;
  for (Dwarf_CU* cu = nullptr; dwarf_get_units(dwarf, cu, &cu, nullptr, &type, &die, nullptr) == 0;) {
    if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
    Unit unit{dwarf_dieoffset(&die)};
    for_each_range(die, [&](u64 start, u64 end) {
      for (auto at = std::ranges::lower_bound(addresses, start); at != addresses.end() && *at < end; ++at) {
        const size_t index = at - addresses.begin();
        if (!claimed[index]) unit.indexes.push_back(index);
        claimed[index] = true;
      }
    });
    std::ranges::sort(unit.indexes);
    if (!unit.indexes.empty()) units.push_back(std::move(unit));
  }
  return units;
}

const char* text_attribute(Dwarf_Die& die, std::initializer_list<unsigned> names) {
  Dwarf_Attribute attribute;
  for (const unsigned name : names) {
    if (const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute))) return text;
  }
  return nullptr;
}

std::optional<u64> number_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) != 0) return std::nullopt;
  return value;
}

// Fills in the frames of one unit's addresses.
class UnitReader {
 public:
  UnitReader(Dwarf_Die die, const Unit& unit, std::span<const u64> addresses,
             std::vector<std::vector<SourceFrame>>& frames, std::deque<std::string>& texts)
      : die_(die), indexes_(unit.indexes), addresses_(addresses), frames_(frames), texts_(texts) {
    if (const char* folder = text_attribute(die_, {DW_AT_comp_dir})) folder_ = folder;
  }

  // Frames are gathered outermost first. The newest has a function, and gets its line from what comes next.
  void read(bool inline_frames) {
    for (const u32 index : indexes_) frames_[index].emplace_back();
    if (inline_frames) {
      if (dwarf_getsrcfiles(&die_, &files_, nullptr) != 0) files_ = nullptr;
      visit_children(full_unit(), 0);
    }
    for (const u32 index : indexes_) {
      Dwarf_Line* row = dwarf_getsrc_die(&die_, addresses_[index]);
      int line = 0;
      if (dwarf_lineno(row, &line) == 0) {
        place(frames_[index].back(), dwarf_linesrc(row, nullptr, nullptr), line);
      }
      std::ranges::reverse(frames_[index]);
    }
  }

 private:
  // With -gsplit-dwarf, the unit in the .dwo file. libdw opens that by name, so the name is checked first.
  Dwarf_Die full_unit() {
    const char* name = text_attribute(die_, {DW_AT_dwo_name, DW_AT_GNU_dwo_name});
    if (name == nullptr || !is_regular_file(folder_ / name)) return die_;
    Dwarf_Die split{};
    dwarf_cu_info(die_.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
    return split.cu != nullptr ? split : die_;
  }

  void visit_children(Dwarf_Die parent, unsigned depth) {
    Dwarf_Die die;
    if (depth > deepest_nesting || dwarf_child(&parent, &die) != 0) return;
    do {
      if (dwarf_tag(&die) != DW_TAG_inlined_subroutine || add_inlined_call(die)) {
        visit_children(die, depth + 1);
      }
    } while (dwarf_siblingof(&die, &die) == 0);
  }

  // Whether any of the addresses lies in it.
  bool add_inlined_call(Dwarf_Die& call) {
    const std::string* name = nullptr;
    SourceFrame site;
    for_each_range(call, [&](u64 start, u64 end) {
      auto at = std::ranges::lower_bound(indexes_, start, {}, [&](u32 index) { return addresses_[index]; });
      for (; at != indexes_.end() && addresses_[*at] < end; ++at) {
        if (name == nullptr) {
          name = name_of(call);
          site = site_of(call);
        }
        std::vector<SourceFrame>& frames = frames_[*at];
        if (frames.size() > deepest_nesting) continue;
        frames.back().file = site.file;
        frames.back().line = site.line;
        frames.push_back({.inlined_function = name});
      }
    });
    return name != nullptr;
  }

  const std::string* name_of(Dwarf_Die& call) {
    const char* name = text_attribute(call, {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name});
    const std::string*& kept = kept_[name];
    if (kept == nullptr) kept = &texts_.emplace_back(name != nullptr ? name : "");
    return kept;
  }

  SourceFrame site_of(Dwarf_Die& call) {
    SourceFrame site;
    if (const std::optional<u64> file = number_attribute(call, DW_AT_call_file)) {
      place(site, dwarf_filesrc(files_, *file, nullptr, nullptr),
            number_attribute(call, DW_AT_call_line).value_or(0));
    }
    return site;
  }

  void place(SourceFrame& frame, const char* file, u32 line) {
    if (file == nullptr) return;
    const std::string*& path = kept_[file];
    if (path == nullptr) path = &texts_.emplace_back(whole_path(file));
    frame.file = path;
    frame.line = line;
  }

  std::string whole_path(const std::filesystem::path& file) const {
    // libdw has put the unit's folder in front of some names, which shows only if that is not absolute.
    const bool has_folder = file.native().starts_with(folder_.native() + '/');
    return (has_folder ? file : folder_ / file).lexically_normal();
  }

  Dwarf_Die die_;
  std::span<const u32> indexes_;
  std::span<const u64> addresses_;
  std::vector<std::vector<SourceFrame>>& frames_;
  std::deque<std::string>& texts_;
  std::filesystem::path folder_;
  Dwarf_Files* files_ = nullptr;
  absl::flat_hash_map<const char*, const std::string*> kept_;
};

struct Handles {
  Handles(ElfImage& debug, ElfImage* shared_image)
      : shared(shared_image != nullptr ? open_dwarf(*shared_image) : nullptr), main(open_dwarf(debug)) {
    if (main && shared) dwarf_setalt(main.get(), shared.get());
  }

  DwarfHandle shared;
  DwarfHandle main;
};

}  // namespace

SourceFrames look_up_source(ElfImage& debug, ElfImage* shared, std::span<const u64> addresses,
                            bool inline_frames) {
  SourceFrames result;
  result.by_address.resize(addresses.size());
  std::vector<Handles> handles;
  if (!handles.emplace_back(debug, shared).main) return result;
  const std::vector<Unit> units = find_units(handles[0].main.get(), addresses);
  while (handles.size() < std::min(thread_count(), units.size())) handles.emplace_back(debug, shared);
  result.texts.resize(handles.size());
  std::atomic<size_t> next = 0;
  parallel_for(handles.size(), [&](size_t worker) {
    for (size_t i = next++; i < units.size(); i = next++) {
      Dwarf_Die die;
      if (dwarf_offdie(handles[worker].main.get(), units[i].die_offset, &die) == nullptr) continue;
      UnitReader(die, units[i], addresses, result.by_address, result.texts[worker]).read(inline_frames);
    }
  });
  return result;
}

}  // namespace temper::symbolize
