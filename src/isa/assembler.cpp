#include "isa/assembler.h"

#include <algorithm>

#include "isa/isa.h"

namespace temper {

void Assembler::select_chunk(u32 chunk) {
  if (chunk >= drafts_.size()) drafts_.resize(chunk + 1);
  current_ = chunk;
}

Target Assembler::new_labels(u32 count) {
  labels_.resize(labels_.size() + count);
  return {Target::Kind::Label, labels_.size() - count};
}

Assembler::Mark Assembler::here() const {
  const Draft& draft = drafts_[current_];
  return {static_cast<u32>(draft.fixed.bytes.size()), static_cast<u32>(draft.flexibles.size())};
}

void Assembler::bind(Target label) { labels_[label.value] = {current_, here()}; }

void Assembler::branch(Condition condition, Target target) {
  drafts_[current_].flexibles.push_back({here().position, 0, condition, 0, 0, target});
}

void Assembler::align(u32 alignment, u32 most_padding) {
  out().alignment = std::max(out().alignment, alignment);
  drafts_[current_].flexibles.push_back({here().position, 0, always, alignment, most_padding, {}});
}

void Assembler::guard_against_erratum() {
  drafts_[current_].guards.push_back(here().flexibles_before);
  align(1, 0);
}

// A branch between the fixed bytes can only break a dangerous sequence, so it is safe to overlook.
void Assembler::arm_guards(Draft& draft) const {
  constexpr u32 unit = 16;
  for (const u32 index : draft.guards) {
    Flexible& guard = draft.flexibles[index];
    guard.most_padding = isa_.erratum_padding(draft.fixed.bytes.bytes().subspan(guard.position));
    if (guard.most_padding == 0) continue;
    guard.alignment = unit;
    draft.fixed.alignment = std::max(draft.fixed.alignment, unit);
  }
}

void Assembler::copy_of(u64 origin) {
  drafts_[current_].spans.emplace_back(here(), Span{0, 0, true, origin});
}

void Assembler::stand_for(u64 origin) {
  drafts_[current_].spans.emplace_back(here(), Span{0, 0, false, origin});
}

void Assembler::set_stack_growth(i16 bytes) {
  auto& spans = drafts_[current_].spans;
  spans.emplace_back(here(), Span{0, bytes, false, spans.back().second.origin});
}

const Assembler::LabelMark* Assembler::local_label(u32 chunk, Target target) const {
  const bool is_local = target.kind == Target::Kind::Label && labels_[target.value].chunk == chunk;
  return is_local ? &labels_[target.value] : nullptr;
}

// Branches only ever grow, so this reaches a fixed point.
void Assembler::relax(u32 chunk) {
  Draft& draft = drafts_[chunk];
  for (Flexible& item : draft.flexibles) {
    if (item.alignment != 0) continue;
    item.size = isa_.branch_size(item.condition, local_label(chunk, item.target) ? 0 : distance_unknown);
  }
  draft.growth.assign(draft.flexibles.size() + 1, 0);
  for (bool grew = true; grew;) {
    for (size_t i = 0; i < draft.flexibles.size(); ++i) {
      Flexible& item = draft.flexibles[i];
      if (item.alignment != 0) {
        const u32 padding = -(item.position + draft.growth[i]) & (item.alignment - 1);
        item.size = padding <= item.most_padding ? padding : 0;
      }
      draft.growth[i + 1] = draft.growth[i] + item.size;
    }
    grew = false;
    for (size_t i = 0; i < draft.flexibles.size(); ++i) {
      Flexible& item = draft.flexibles[i];
      const LabelMark* label = item.alignment == 0 ? local_label(chunk, item.target) : nullptr;
      if (label == nullptr) continue;
      const i64 distance = i64{draft.offset_of(label->mark)} - (item.position + draft.growth[i]);
      const u32 needed = isa_.branch_size(item.condition, distance);
      grew |= needed > item.size;
      item.size = std::max(item.size, needed);
    }
  }
}

Chunk Assembler::encode(u32 chunk) const {
  const Draft& draft = drafts_[chunk];
  Chunk result{.alignment = draft.fixed.alignment};
  result.bytes.reserve(draft.fixed.bytes.size() + draft.growth.back());
  result.fixups.reserve(draft.fixed.fixups.size());
  u32 copied = 0;
  auto fixup = draft.fixed.fixups.begin();
  const auto copy_up_to = [&](u32 position) {
    for (; fixup != draft.fixed.fixups.end() && fixup->offset < position; ++fixup) {
      result.fixups.push_back(*fixup);
      result.fixups.back().offset += result.bytes.size() - copied;
    }
    result.bytes.append(draft.fixed.bytes.bytes().subspan(copied, position - copied));
    copied = position;
  };
  for (const Flexible& item : draft.flexibles) {
    copy_up_to(item.position);
    if (item.alignment != 0) {
      isa_.write_nops(result.bytes, item.size);
      continue;
    }
    isa_.write_branch(result, item.condition, item.size, item.target);
    const LabelMark* label = local_label(chunk, item.target);
    if (label && apply_fixup(result.fixups.back(), result.bytes.data(), 0, draft.offset_of(label->mark))) {
      result.fixups.pop_back();
    }
  }
  copy_up_to(draft.fixed.bytes.size());
  return result;
}

std::vector<Span> Assembler::final_spans(const Draft& draft, u32 size) {
  std::vector<Span> spans;
  spans.reserve(draft.spans.size());
  for (auto [mark, span] : draft.spans) {
    span.offset = draft.offset_of(mark);
    if (!spans.empty() && spans.back().offset == span.offset) spans.pop_back();
    if (span.offset < size) spans.push_back(span);
  }
  return spans;
}

Assembly Assembler::finish() {
  Assembly assembly;
  for (u32 chunk = 0; chunk < drafts_.size(); ++chunk) {
    arm_guards(drafts_[chunk]);
    relax(chunk);
    assembly.chunks.push_back(encode(chunk));
    assembly.spans.push_back(final_spans(drafts_[chunk], assembly.chunks.back().bytes.size()));
  }
  assembly.labels.reserve(labels_.size());
  for (const LabelMark& label : labels_) {
    assembly.labels.push_back({label.chunk, drafts_[label.chunk].offset_of(label.mark)});
  }
  return assembly;
}

}  // namespace temper
