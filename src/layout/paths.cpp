#include "layout/paths.h"

#include <limits>

namespace temper::layout {
namespace {

// Nested loops are walked once for each level, which this keeps from becoming quadratic.
constexpr u32 kLongestLoop = 128;

}  // namespace

std::vector<u32> Paths::pieces_in(std::span<const u32> path_order) const {
  std::vector<u32> pieces;
  pieces.reserve(next.size());
  for (const u32 path : path_order) {
    for (u32 piece = heads[path]; piece != kNone; piece = next[piece]) pieces.push_back(piece);
  }
  return pieces;
}

PathBuilder::PathBuilder(std::span<const Piece> pieces) : pieces_(pieces), nodes_(pieces.size()) {
  for (u32 piece = 0; piece < nodes_.size(); ++piece) nodes_[piece].opposite_end = piece;
}

void PathBuilder::try_join(const Jump& jump) {
  const Node& from = nodes_[jump.from];
  const Node& to = nodes_[jump.to];
  if (jump.to == 0 || (from.loop != kNone && from.loop == to.loop)) return;
  const double score = jump.fall_through_score();
  if (from.next == kNone && from.opposite_end == jump.to) return close_loop(jump.to, score);
  if (cost_to_cut_after(jump.from) + cost_to_cut_after(to.previous) > score) return;
  open_loop(from.loop, jump.from);
  open_loop(to.loop, to.previous);
  const u32 head = from.opposite_end;
  const u32 tail = to.opposite_end;
  link(jump.from, jump.to, score);
  nodes_[head].opposite_end = tail;
  nodes_[tail].opposite_end = head;
}

void PathBuilder::link(u32 from, u32 to, double score) {
  nodes_[from].next = to;
  nodes_[from].score = score;
  nodes_[to].previous = from;
}

void PathBuilder::close_loop(u32 head, double score) {
  u32 length = 0;
  for (u32 piece = head; piece != kNone; piece = nodes_[piece].next) {
    if (++length > kLongestLoop) return;
  }
  for (u32 piece = head; piece != kNone; piece = nodes_[piece].next) nodes_[piece].loop = loops_.size();
  loops_.push_back({head, score});
}

double PathBuilder::cost_to_cut_after(u32 piece) const {
  if (piece == kNone || nodes_[piece].next == kNone) return 0;
  const Node& node = nodes_[piece];
  return node.loop == kNone ? std::numeric_limits<double>::infinity()
                            : node.score - loops_[node.loop].closing_score;
}

// Makes a plain path of a loop, if there is one. With no `new_tail`, it keeps its rotation.
void PathBuilder::open_loop(u32 loop, u32 new_tail) {
  if (loop == kNone) return;
  const auto [head, closing_score] = loops_[loop];
  for (u32 piece = head; piece != kNone; piece = nodes_[piece].next) nodes_[piece].loop = kNone;
  if (new_tail == kNone || nodes_[new_tail].next == kNone) return;
  const u32 new_head = nodes_[new_tail].next;
  link(nodes_[head].opposite_end, head, closing_score);
  nodes_[new_tail].next = nodes_[new_head].previous = kNone;
  nodes_[new_tail].opposite_end = new_head;
  nodes_[new_head].opposite_end = new_tail;
}

Paths PathBuilder::finish() const {
  const size_t count = pieces_.size();
  Paths paths{.next = std::vector<u32>(count),
              .path_of = std::vector<u32>(count),
              .offset_of = std::vector<u64>(count)};
  paths.totals.reserve(count);
  paths.heads.reserve(count);
  for (u32 head = 0; head < count; ++head) {
    if (nodes_[head].previous != kNone) continue;
    Piece total;
    for (u32 piece = head; piece != kNone; piece = nodes_[piece].next) {
      paths.next[piece] = nodes_[piece].next;
      paths.path_of[piece] = paths.heads.size();
      paths.offset_of[piece] = total.size;
      total = total + pieces_[piece];
    }
    paths.heads.push_back(head);
    paths.totals.push_back(total);
  }
  return paths;
}

}  // namespace temper::layout
