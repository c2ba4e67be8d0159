#include "rewrite/exception_writer.h"

#include <dwarf.h>

#include <algorithm>
#include <map>
#include <ranges>

namespace temper {
namespace {

struct Range {
  u32 start;
  u32 end;
  const CallSite* site;
};

bool acts_alike(const CallSite& a, const CallSite& b) {
  return a.landing_pad == b.landing_pad && a.filters == b.filters;
}

std::vector<Range> map_call_sites(std::span<const CallSite> sites, std::span<const Span> spans, u32 size) {
  std::vector<Range> ranges;
  const auto add = [&](u32 start, u32 end, const CallSite& site) {
    if (!ranges.empty() && ranges.back().end == start && acts_alike(*ranges.back().site, site)) {
      ranges.back().end = end;
    } else {
      ranges.push_back({start, end, &site});
    }
  };
  for (size_t i = 0; i < spans.size(); ++i) {
    const Span& span = spans[i];
    const u32 end = i + 1 < spans.size() ? spans[i + 1].offset : size;
    const u64 origin_end = span.origin + (span.is_copy ? end - span.offset : 1);
    auto site = std::ranges::upper_bound(sites, span.origin, {}, &CallSite::end);
    for (; site != sites.end() && site->start < origin_end; ++site) {
      add(span.offset + (std::max(site->start, span.origin) - span.origin),
          site->end < origin_end ? span.offset + (site->end - span.origin) : end, *site);
    }
  }
  return ranges;
}

class ActionTable {
 public:
  // 0 for none, otherwise one more than the offset of the chain.
  u64 add(const std::vector<i64>& filters) {
    if (filters.empty()) return 0;
    const auto [entry, is_new] = chains_.try_emplace(filters, bytes.size() + 1);
    for (size_t i = 0; is_new && i < filters.size(); ++i) {
      bytes.sleb(filters[i]);
      bytes.sleb(i + 1 < filters.size() ? 1 : 0);  // the next record follows this one-byte link
    }
    return entry->second;
  }

  ByteBuffer bytes;

 private:
  std::map<std::vector<i64>, u64> chains_;
};

}  // namespace

Chunk write_exception_table(const ExceptionTable& original, std::span<const Span> spans, u32 size,
                            absl::FunctionRef<u32(u64)> pad_offset) {
  ActionTable actions;
  ByteBuffer sites;
  for (const Range& range : map_call_sites(original.call_sites, spans, size)) {
    const u32 pad = pad_offset(range.site->landing_pad);
    sites.uleb(range.start);
    sites.uleb(range.end - range.start);
    sites.uleb(pad);
    sites.uleb(pad == 0 ? 0 : actions.add(range.site->filters));
  }
  ByteBuffer body;
  body.byte(DW_EH_PE_uleb128);
  body.uleb(sites.size());
  body.append(sites.bytes());
  body.append(actions.bytes.bytes());

  // Landing pads count from the fragment's start. Every unwinder reads the types without regard to alignment.
  Chunk chunk;
  chunk.bytes.byte(DW_EH_PE_omit);
  if (original.types.empty() && original.specifications.empty()) {
    chunk.bytes.byte(DW_EH_PE_omit);
  } else {
    chunk.bytes.byte(DW_EH_PE_pcrel | DW_EH_PE_sdata4 |
                     (original.types_are_indirect ? DW_EH_PE_indirect : 0));
    chunk.bytes.uleb(body.size() + original.types.size() * sizeof(i32));
  }
  chunk.bytes.append(body.bytes());
  for (const u64 type : std::views::reverse(original.types)) {
    if (type == 0) {
      chunk.bytes.write<i32>(0);
    } else {
      chunk.write_field<i32>(FixupKind::Relative32, Target::original(type));
    }
  }
  chunk.bytes.append(original.specifications);
  return chunk;
}

}  // namespace temper
