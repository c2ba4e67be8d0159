#include "binary/exception_table.h"

#include <dwarf.h>

#include <algorithm>

#include "base/error.h"
#include "binary/encoded_pointer.h"

namespace temper {
namespace {

constexpr size_t longest_action_chain = 4096;

class TableReader {
 public:
  TableReader(const ElfFile& elf, const Fde& fde)
      : elf_(elf), fde_(fde), cursor_(elf.bytes_from(fde.exception_table), "an exception table") {}

  ExceptionTable read() {
    const u8 base_encoding = cursor_.read<u8>();
    const u64 pad_base = base_encoding == DW_EH_PE_omit ? fde_.start : read_pointer(base_encoding);
    type_encoding_ = cursor_.read<u8>();
    if (type_encoding_ != DW_EH_PE_omit) {
      const u64 distance = cursor_.uleb();
      types_end_ = cursor_.position() + distance;
    }
    const u8 site_encoding = cursor_.read<u8>();
    Cursor sites(cursor_.take(cursor_.uleb()), "a call-site table");
    const u64 actions = cursor_.position();
    while (!sites.at_end()) read_call_site(sites, site_encoding, pad_base, actions);
    read_types();
    return std::move(table_);
  }

 private:
  u64 read_pointer(u8 encoding) {
    if (elf_.is_position_independent() && (encoding & 0x70) == DW_EH_PE_absptr) {
      cursor_.throw_malformed("needs relocation at load time");
    }
    return read_encoded_pointer(cursor_, encoding, fde_.exception_table);
  }

  void read_call_site(Cursor& sites, u8 encoding, u64 pad_base, u64 actions) {
    const u64 offset = read_encoded_value(sites, encoding);
    const u64 size = read_encoded_value(sites, encoding);
    const u64 pad = read_encoded_value(sites, encoding);
    const u64 action = sites.uleb();
    const u64 start = fde_.start + offset;
    if (offset > fde_.size || size > fde_.size - offset ||
        (!table_.call_sites.empty() && start < table_.call_sites.back().end)) {
      sites.throw_malformed("is out of order or leaves its function");
    }
    CallSite site{start, start + size, pad == 0 ? 0 : pad_base + pad, {}};
    if (action != 0) site.filters = read_filters(actions + action - 1);
    if (size != 0) table_.call_sites.push_back(std::move(site));
  }

  std::vector<i64> read_filters(u64 position) {
    std::vector<i64> filters;
    while (filters.size() < longest_action_chain) {
      const i64 filter = cursor_.seek(position).sleb();
      filters.push_back(filter);
      position = cursor_.position();
      const i64 distance = cursor_.sleb();
      note_filter(filter);
      if (distance == 0) return filters;
      position += distance;
    }
    cursor_.throw_malformed("has an endless action chain");
  }

  // The type list has no stated length: it is as long as the filters need.
  void note_filter(i64 filter) {
    if (filter != 0 && type_encoding_ == DW_EH_PE_omit) cursor_.throw_malformed("lacks its types");
    if (filter >= 0) {
      type_count_ = std::max<u64>(type_count_, filter);
      return;
    }
    cursor_.seek(types_end_).skip(-(filter + 1));
    while (const u64 type = cursor_.uleb()) type_count_ = std::max(type_count_, type);
    const size_t size = std::max<size_t>(table_.specifications.size(), cursor_.position() - types_end_);
    table_.specifications = cursor_.seek(types_end_).take(size);
  }

  void read_types() {
    if (type_count_ == 0) return;
    const u8 format = type_encoding_ & 0x07;
    const u64 size = format == DW_EH_PE_udata2 ? 2 : format == DW_EH_PE_udata4 ? 4 : 8;
    for (u64 number = 1; number <= type_count_; ++number) {
      cursor_.seek(types_end_ - number * size);
      table_.types.push_back(read_pointer(type_encoding_));
    }
    table_.types_are_indirect = (type_encoding_ & DW_EH_PE_indirect) != 0;
  }

  const ElfFile& elf_;
  const Fde& fde_;
  Cursor cursor_;
  ExceptionTable table_;
  u8 type_encoding_ = DW_EH_PE_omit;
  u64 types_end_ = 0;
  u64 type_count_ = 0;
};

// Leaves the longer list in `into`; the shorter has to be its prefix.
template <typename List>
void keep_longer(List& into, List& other) {
  if (other.size() > into.size()) std::swap(into, other);
  if (!std::equal(other.begin(), other.end(), into.begin())) {
    throw Malformed("the parts of a function number their exception types differently");
  }
}

}  // namespace

ExceptionTable read_exception_table(const ElfFile& elf, const Fde& fde) {
  if (fde.exception_table == 0) return {.call_sites = {{fde.start, fde.start + fde.size, 0, {}}}};
  return TableReader(elf, fde).read();
}

void merge_exception_table(ExceptionTable& into, ExceptionTable part) {
  if (into.types.empty()) into.types_are_indirect = part.types_are_indirect;
  if (!part.types.empty() && into.types_are_indirect != part.types_are_indirect) {
    throw Malformed("the parts of a function encode their exception types differently");
  }
  keep_longer(into.types, part.types);
  keep_longer(into.specifications, part.specifications);
  std::ranges::move(part.call_sites, std::back_inserter(into.call_sites));
}

}  // namespace temper
