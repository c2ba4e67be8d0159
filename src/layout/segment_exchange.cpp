// Three cuts divide an order into P A B S, and an exchange makes it P B A S. That one move rotates a loop,
// swaps the arms of a branch, or carries a path to another place. To make a given jump fall through, two of
// the cuts must be after its source and before its target, and only a few places for the third can pay.
// Those are ranked by the fall-throughs that they make and break, and the best are scored exactly.
#include "layout/segment_exchange.h"

#include <absl/container/inlined_vector.h>

#include <array>
#include <optional>

namespace temper::layout {
namespace {

// Jumps this much rarer than the function's most frequent one do not start an exchange.
constexpr double kNegligibleShare = 1e-3;
// Shorter jumps can make up for a loss in fall-throughs of about this share of the jump's count.
constexpr double kTolerableLoss = 0.1;
constexpr size_t kMostJumpsFollowed = 4;
constexpr size_t kMostExactScores = 2;
constexpr u32 kLongestPathFollowed = 64;
constexpr int kMostRounds = 4;
// In visits to a jump or a piece, for each jump and piece of the graph.
constexpr i64 kWorkAllowed = 100;

// A cut is the position of the piece after it.
struct Exchange {
  u32 begin;
  u32 middle;
  u32 end;
};

struct Candidate {
  u32 cut;
  double estimate;
};
using Candidates = absl::InlinedVector<Candidate, 16>;

class Search {
 public:
  Search(const JumpGraph& graph, std::span<u32> order)
      : graph_(graph),
        order_(order),
        jumps_from_(graph.pieces.size(),
                    [&](const auto& add) {
                      for (u32 id = 0; id < graph.jumps.size(); ++id) add(graph.jumps[id].from, id);
                    }),
        jumps_to_(graph.pieces.size(),
                  [&](const auto& add) {
                    for (u32 id = 0; id < graph.jumps.size(); ++id) add(graph.jumps[id].to, id);
                  }),
        places_(graph.pieces.size()),
        across_(order.size() + 1),
        work_left_(kWorkAllowed * static_cast<i64>(graph.jumps.size() + order.size())) {
    place(0, order.size(), 0);
  }

  void run() {
    const double least_count = graph_.jumps.front().count * kNegligibleShare;
    for (int round = 0; round < kMostRounds; ++round) {
      bool improved = false;
      for (const Jump& jump : graph_.jumps) {
        if (jump.count <= least_count || work_left_ < 0) break;
        improved |= try_to_fall_through(jump);
      }
      if (!improved) break;
    }
  }

 private:
  struct Place {
    u32 position;
    i64 start;
    i64 end;
  };

  void place(u32 begin, u32 end, i64 address) {
    for (u32 position = begin; position < end; ++position) {
      const u32 piece = order_[position];
      const i64 size = graph_.pieces[piece].size;
      places_[piece] = {position, address, address + size};
      address += size;
    }
    for (u32 cut = std::max(begin, 1U); cut <= end; ++cut) across_[cut] = fall_through(cut, cut);
    work_left_ -= end - begin;
  }

  // The score of falling from the piece before one cut into the piece after another.
  double fall_through(u32 source_cut, u32 target_cut) {
    if (target_cut == order_.size()) return 0;
    const u32 from = order_[source_cut - 1];
    const u32 to = order_[target_cut];
    const auto ids =
        std::min(jumps_from_[from], jumps_to_[to], [](auto a, auto b) { return a.size() < b.size(); });
    work_left_ -= static_cast<i64>(ids.size());
    for (const u32 id : ids) {
      const Jump& jump = graph_.jumps[id];
      if (jump.from == from && jump.to == to) return jump.fall_through_score();
    }
    return 0;
  }

  bool try_to_fall_through(const Jump& jump) {
    const u32 after_source = places_[jump.from].position + 1;
    const u32 before_target = places_[jump.to].position;
    if (after_source == before_target || before_target == 0) return false;
    double best_gain = jump.count * 1e-9;  // more than rounding can fake
    std::optional<Exchange> best;
    for (const Candidate& candidate : best_third_cuts(jump, after_source, before_target)) {
      std::array cuts{after_source, before_target, candidate.cut};
      std::ranges::sort(cuts);
      const Exchange exchange{cuts[0], cuts[1], cuts[2]};
      const double gain = exact_gain(exchange);
      if (gain <= best_gain) continue;
      best_gain = gain;
      best = exchange;
    }
    if (best) apply(*best);
    return best.has_value();
  }

  Candidates best_third_cuts(const Jump& jump, u32 after_source, u32 before_target) {
    const double two_cuts = jump.fall_through_score() - across_[after_source] - across_[before_target];
    Candidates found;
    const auto consider = [&](u32 cut) {
      // Taking the order as a circle, the cut must lie on the way from the target to the source.
      const bool past_target = cut > before_target;
      const bool short_of_source = cut < after_source;
      if (cut == 0 ||
          !(after_source < before_target ? past_target || short_of_source : past_target && short_of_source)) {
        return;
      }
      if (std::ranges::find(found, cut, &Candidate::cut) != found.end()) return;
      const double estimate =
          two_cuts - across_[cut] + fall_through(cut, after_source) + fall_through(before_target, cut);
      if (estimate >= -kTolerableLoss * jump.count) found.push_back({cut, estimate});
    };
    if (after_source < order_.size()) {
      for (const u32 id : best_of(jumps_to_[order_[after_source]])) {
        consider(places_[graph_.jumps[id].from].position + 1);
      }
    }
    for (const u32 id : best_of(jumps_from_[order_[before_target - 1]])) {
      consider(places_[graph_.jumps[id].to].position);
    }
    if (two_cuts >= -kTolerableLoss * jump.count) {
      const bool backward = before_target < after_source;
      consider(weakest_cut(before_target, backward ? after_source : order_.size() + 1, 1));
      consider(weakest_cut(after_source, backward ? before_target : 0, -1));
    }
    std::ranges::sort(found, {}, [](const Candidate& c) { return std::pair(-c.estimate, c.cut); });
    found.resize(std::min(found.size(), kMostExactScores));
    return found;
  }

  static std::span<const u32> best_of(std::span<const u32> ids) {
    return ids.first(std::min(ids.size(), kMostJumpsFollowed));
  }

  // The nearest of the cheapest places to cut, strictly between `from` and `limit`; 0 if there is none.
  u32 weakest_cut(u32 from, u32 limit, int step) const {
    u32 weakest = 0;
    u32 steps = 0;
    for (u32 cut = from + step; cut != limit && steps < kLongestPathFollowed; cut += step, ++steps) {
      if (weakest == 0 || across_[cut] < across_[weakest]) weakest = cut;
      if (across_[cut] == 0) break;
    }
    return weakest;
  }

  double exact_gain(const Exchange& exchange) {
    const i64 begin = places_[order_[exchange.begin]].start;
    const i64 middle = places_[order_[exchange.middle]].start;
    const i64 end = places_[order_[exchange.end - 1]].end;
    const auto is_moved = [&](const Place& place) { return place.start >= begin && place.start < end; };
    const auto shift = [&](const Place& place) {
      return !is_moved(place) ? 0 : place.start < middle ? end - middle : begin - middle;
    };
    double gain = 0;
    const auto rescore = [&](const Jump& jump) {
      const Place& from = places_[jump.from];
      const Place& to = places_[jump.to];
      const i64 change = shift(to) - shift(from);
      if (change != 0) gain += jump.score(to.start - from.end + change) - jump.score(to.start - from.end);
    };
    const auto visit = [&](u32 piece) {
      for (const u32 id : jumps_from_[piece]) rescore(graph_.jumps[id]);
      for (const u32 id : jumps_to_[piece]) {
        if (!is_moved(places_[graph_.jumps[id].from])) rescore(graph_.jumps[id]);
      }
      work_left_ -= static_cast<i64>(1 + jumps_from_[piece].size() + jumps_to_[piece].size());
    };
    for_each_near_the_ends(exchange.begin, exchange.middle, visit);
    for_each_near_the_ends(exchange.middle, exchange.end, visit);
    return gain;
  }

  // A jump between the depths of a segment and the outside earns nothing, wherever the segment is.
  template <typename Visit>
  void for_each_near_the_ends(u32 begin, u32 end, const Visit& visit) const {
    const i64 low = places_[order_[begin]].start + kForwardReach;
    const i64 high = places_[order_[end - 1]].end - kForwardReach;
    while (begin < end && places_[order_[begin]].start < low) visit(order_[begin++]);
    while (begin < end && places_[order_[end - 1]].end > high) visit(order_[--end]);
  }

  void apply(const Exchange& exchange) {
    const i64 address = places_[order_[exchange.begin]].start;
    std::rotate(order_.begin() + exchange.begin, order_.begin() + exchange.middle,
                order_.begin() + exchange.end);
    place(exchange.begin, exchange.end, address);
  }

  const JumpGraph& graph_;
  std::span<u32> order_;
  Groups jumps_from_;
  Groups jumps_to_;
  std::vector<Place> places_;   // by piece
  std::vector<double> across_;  // by cut: the score of the fall-through there
  i64 work_left_;
};

}  // namespace

void exchange_segments(const JumpGraph& graph, std::vector<u32>& order) {
  size_t hot = order.size();
  while (hot > 0 && graph.pieces[order[hot - 1]].count == 0) --hot;
  if (hot > 2 && !graph.jumps.empty()) Search(graph, std::span(order).first(hot)).run();
}

}  // namespace temper::layout
