#pragma once

#include <span>
#include <vector>

#include "layout/jump_graph.h"

namespace temper::layout {

// Disjoint paths of pieces, numbered in order of their first pieces.
struct Paths {
  std::vector<Piece> totals;
  std::vector<u32> heads;
  std::vector<u32> next;  // by piece, as are the rest
  std::vector<u32> path_of;
  std::vector<u64> offset_of;

  std::vector<u32> pieces_in(std::span<const u32> path_order) const;
};

// Strings pieces together along fall-throughs. Piece 0 stays at the head of its path.
class PathBuilder {
 public:
  explicit PathBuilder(std::span<const Piece> pieces);

  // Makes `jump` fall through, if it leads from the tail of one path to the head of another, or would
  // after rotating a loop at a smaller loss.
  void try_join(const Jump& jump);
  Paths finish() const;

 private:
  struct Node {
    u32 previous = kNone;
    u32 next = kNone;
    u32 opposite_end = 0;  // valid at the two ends of a path
    u32 loop = kNone;
    double score = 0;  // of falling into `next`
  };

  // A path whose tail jumps to its head, so that it could as well start at any of its pieces.
  struct Loop {
    u32 head;
    double closing_score;
  };

  void link(u32 from, u32 to, double score);
  void close_loop(u32 head, double score);
  double cost_to_cut_after(u32 piece) const;
  void open_loop(u32 loop, u32 new_tail);

  std::span<const Piece> pieces_;
  std::vector<Node> nodes_;
  std::vector<Loop> loops_;
};

}  // namespace temper::layout
