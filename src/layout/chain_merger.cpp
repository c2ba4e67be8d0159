// A merge changes the gain of every link of the merged chain, and a function such as malloc has thousands of
// links. So a gain is recomputed when it reaches the top of the queue, and a chain's gains all at once only
// when the chain has grown kRegrowth-fold, which bounds how often each link is visited by a logarithm.
#include "layout/chain_merger.h"

#include <absl/container/flat_hash_map.h>

#include <cmath>
#include <limits>
#include <optional>
#include <queue>
#include <tuple>
#include <utility>

namespace temper::layout {
namespace {

constexpr double kLeastGain = 1e-8;
// A queued gain that has fallen to no less than this share is still taken as the best.
constexpr double kNearlyBest = 0.9;
constexpr u32 kRegrowth = 2;

// A list of indexes, threaded through an array of successors, so that two are joined in constant time.
struct List {
  u32 first = kNone;
  u32 last = kNone;

  void append(List other, std::vector<u32>& next) {
    if (other.first == kNone) return;
    (first == kNone ? first : next[last]) = other.first;
    last = other.last;
  }
  void append(u32 index, std::vector<u32>& next) {
    next[index] = kNone;
    append(List{index, index}, next);
  }
};

struct Chain {
  Piece total;
  List pieces;
  List link_ends;  // end e of link l is 2 * l + e
  u32 length = 1;  // 0 once absorbed
  u32 degree = 0;
  u32 earliest = 0;  // its lowest piece, for ties
  i64 start = 0;     // on the scale of its pieces' addresses
  Piece when_queued;
};

// The arcs, in both directions, between two chains.
struct Link {
  u32 chains[2];
  List arcs;          // empty once the link is gone
  double queued = 0;  // the gain in its one valid queue entry
};

struct Merge {
  double gain = 0;
  u32 front = 0;
  u32 back = 0;
};

struct Queued {
  double gain;
  u32 link;

  bool operator<(const Queued& other) const {
    return gain != other.gain ? gain < other.gain : link > other.link;
  }
};

// A priority queue whose heap stays in the cache: entries wait unsorted, by order of magnitude, until all
// greater ones are gone.
class GainQueue {
 public:
  void push(const Queued& entry) {
    const size_t magnitude = std::ilogb(entry.gain / kLeastGain);
    if (magnitude >= heap_magnitude_) return heap_.push(entry);
    if (magnitude >= waiting_.size()) waiting_.resize(magnitude + 1);
    waiting_[magnitude].push_back(entry);
  }

  std::optional<Queued> pop() {
    for (; heap_.empty(); waiting_.pop_back()) {
      if (waiting_.empty()) return std::nullopt;
      heap_ = std::priority_queue(std::less<Queued>(), std::move(waiting_.back()));
      heap_magnitude_ = waiting_.size() - 1;
    }
    const Queued top = heap_.top();
    heap_.pop();
    return top;
  }

 private:
  std::priority_queue<Queued> heap_;
  size_t heap_magnitude_ = std::numeric_limits<size_t>::max();
  std::vector<std::vector<Queued>> waiting_;
};

class ChainMerger {
 public:
  ChainMerger(std::span<const Piece> pieces, std::span<const Arc> arcs, const MergeObjective& objective,
              MergeLimits limits)
      : arcs_(arcs),
        objective_(objective),
        limits_(limits),
        places_(pieces.size()),
        next_piece_(pieces.size(), kNone),
        next_arc_(arcs.size()),
        next_end_(2 * arcs.size()) {
    chains_.reserve(pieces.size());
    for (u32 id = 0; id < pieces.size(); ++id) {
      chains_.push_back({.total = pieces[id], .pieces = {id, id}, .earliest = id, .when_queued = pieces[id]});
      places_[id].chain = id;
    }
    links_.reserve(arcs.size());
    link_between_.reserve(arcs.size());
    for (u32 arc = 0; arc < arcs.size(); ++arc) add_arc(arc);
  }

  void merge_all() {
    for (u32 link = 0; link < links_.size(); ++link) enqueue(link);
    while (const std::optional<Queued> top = queue_.pop()) {
      const Link& link = links_[top->link];
      if (link.arcs.first == kNone || link.queued != top->gain) continue;
      const Merge merge = best_merge(link);
      if (merge.gain >= top->gain * kNearlyBest) {
        apply(merge);
      } else {
        enqueue(top->link, merge.gain);
      }
    }
  }

  std::vector<u32> order() const {
    std::vector<std::tuple<double, u32, u32>> ranks;
    for (const Chain& chain : chains_) {
      if (chain.length == 0) continue;
      const double density =
          is_pinned(chain) ? std::numeric_limits<double>::infinity() : chain.total.density();
      ranks.emplace_back(-density, chain.earliest, chain.pieces.first);
    }
    std::ranges::sort(ranks);
    std::vector<u32> result;
    result.reserve(places_.size());
    for (const auto& [density, earliest, first] : ranks) {
      for (u32 piece = first; piece != kNone; piece = next_piece_[piece]) result.push_back(piece);
    }
    return result;
  }

 private:
  struct Place {
    u32 chain = 0;
    i64 address = 0;
  };

  static u64 key(u32 one, u32 other) { return u64{std::min(one, other)} << 32 | std::max(one, other); }

  bool is_pinned(const Chain& chain) const { return limits_.keep_first && chain.earliest == 0; }

  void add_arc(u32 id) {
    const Arc& arc = arcs_[id];
    const auto [found, is_new] = link_between_.try_emplace(key(arc.from, arc.to), links_.size());
    const u32 link = found->second;
    if (is_new) {
      links_.push_back({.chains = {arc.from, arc.to}});
      attach(2 * link, arc.from);
      attach(2 * link + 1, arc.to);
    }
    links_[link].arcs.append(id, next_arc_);
  }

  void attach(u32 end, u32 chain) {
    links_[end / 2].chains[end % 2] = chain;
    chains_[chain].link_ends.append(end, next_end_);
    ++chains_[chain].degree;
  }

  Merge best_merge(const Link& link) const {
    u32 x_id = link.chains[0];
    u32 y_id = link.chains[1];
    if (chains_[x_id].earliest > chains_[y_id].earliest) std::swap(x_id, y_id);
    const Chain& x = chains_[x_id];
    const Chain& y = chains_[y_id];
    if (x.length + y.length > limits_.pieces_in_chain) return {};
    const i64 x_size = x.total.size;
    const i64 y_size = y.total.size;
    double x_first = 0;
    double y_first = 0;
    for (u32 id = link.arcs.first; id != kNone; id = next_arc_[id]) {
      const Arc& arc = arcs_[id];
      const i64 sign = places_[arc.from].chain == x_id ? 1 : -1;
      // What the displacement would be if both chains started at one address.
      const i64 overlaid = places_[arc.to].address + static_cast<i64>(arc.to_offset - arc.from_offset) -
                           places_[arc.from].address + sign * (x.start - y.start);
      x_first += arc.count * objective_.closeness(overlaid + sign * x_size);
      y_first += arc.count * objective_.closeness(overlaid - sign * y_size);
    }
    if (y_first > x_first && !is_pinned(x)) return {objective_.gain(y_first, x.total, y.total), y_id, x_id};
    return {objective_.gain(x_first, x.total, y.total), x_id, y_id};
  }

  void enqueue(u32 link) {
    const double gain = best_merge(links_[link]).gain;
    if (gain > links_[link].queued) enqueue(link, gain);  // a fall is noticed at the top of the queue
  }

  void enqueue(u32 link, double gain) {
    links_[link].queued = gain;
    if (gain > kLeastGain) queue_.push({gain, link});
  }

  // The chain with less to update is absorbed by the other.
  void apply(const Merge& merge) {
    const auto bulk = [&](u32 chain) { return u64{chains_[chain].length} + chains_[chain].degree; };
    const bool keep_front = bulk(merge.front) >= bulk(merge.back);
    const u32 kept = keep_front ? merge.front : merge.back;
    const u32 absorbed = keep_front ? merge.back : merge.front;
    move_pieces(absorbed, kept, keep_front);
    Chain& chain = chains_[kept];
    if (chain.total.size >= kRegrowth * chain.when_queued.size ||
        chain.total.count > kRegrowth * chain.when_queued.count) {
      chain.when_queued = chain.total;
      for_each_link_end(kept, [&](u32 end) {
        if (links_[end / 2].chains[1 - end % 2] != absorbed) enqueue(end / 2);
      });
    }
    move_links(absorbed, kept);
  }

  void move_pieces(u32 from_id, u32 to_id, bool to_back) {
    Chain& from = chains_[from_id];
    Chain& to = chains_[to_id];
    if (!to_back) to.start -= static_cast<i64>(from.total.size);
    const i64 shift = to.start + static_cast<i64>(to_back ? to.total.size : 0) - from.start;
    for (u32 piece = from.pieces.first; piece != kNone; piece = next_piece_[piece]) {
      places_[piece] = {to_id, places_[piece].address + shift};
    }
    if (!to_back) std::swap(to.pieces, from.pieces);
    to.pieces.append(from.pieces, next_piece_);
    to.total = to.total + from.total;
    to.earliest = std::min(to.earliest, from.earliest);
    to.length += from.length;
    from.length = 0;
  }

  void move_links(u32 from, u32 to) {
    // In a large graph nearly every step below would otherwise wait for memory.
    for_each_link_end(from, [&](u32 end) {
      const Link& link = links_[end / 2];
      const u32 neighbour = link.chains[1 - end % 2];
      link_between_.prefetch(key(from, neighbour));
      link_between_.prefetch(key(to, neighbour));
      __builtin_prefetch(&chains_[neighbour]);
      __builtin_prefetch(&arcs_[link.arcs.first]);
    });
    for_each_link_end(from, [&](u32 end) {
      Link& link = links_[end / 2];
      const u32 neighbour = link.chains[1 - end % 2];
      link_between_.erase(key(from, neighbour));
      if (neighbour == to || chains_[to].length + chains_[neighbour].length > limits_.pieces_in_chain) {
        link.arcs = {};
        return;
      }
      const auto [found, is_new] = link_between_.try_emplace(key(to, neighbour), end / 2);
      if (is_new) {
        attach(end, to);
      } else {
        links_[found->second].arcs.append(std::exchange(link.arcs, {}), next_arc_);
      }
      enqueue(found->second);
    });
  }

  // `visit` may attach the end that it is given to another chain.
  template <typename Visit>
  void for_each_link_end(u32 chain, const Visit& visit) {
    for (u32 next = chains_[chain].link_ends.first; next != kNone;) {
      const u32 end = std::exchange(next, next_end_[next]);
      if (links_[end / 2].arcs.first != kNone) visit(end);
    }
  }

  std::span<const Arc> arcs_;
  const MergeObjective& objective_;
  MergeLimits limits_;
  std::vector<Chain> chains_;
  std::vector<Link> links_;
  std::vector<Place> places_;
  std::vector<u32> next_piece_;
  std::vector<u32> next_arc_;
  std::vector<u32> next_end_;
  absl::flat_hash_map<u64, u32> link_between_;
  GainQueue queue_;
};

}  // namespace

std::vector<Piece> pieces_of(const WeightedGraph& graph) {
  std::vector<Piece> pieces(graph.nodes.size());
  std::vector<double> inflow(graph.nodes.size());
  for (const WeightedEdge& edge : graph.edges) {
    pieces[edge.from].count += static_cast<double>(edge.count);
    inflow[edge.to] += static_cast<double>(edge.count);
  }
  for (size_t id = 0; id < pieces.size(); ++id) {
    const WeightedNode& node = graph.nodes[id];
    pieces[id] = {size_of(node), std::max({static_cast<double>(node.count), pieces[id].count, inflow[id]})};
  }
  return pieces;
}

std::vector<u32> merge_chains(std::span<const Piece> pieces, std::span<const Arc> arcs,
                              const MergeObjective& objective, MergeLimits limits) {
  ChainMerger merger(pieces, arcs, objective, limits);
  merger.merge_all();
  return merger.order();
}

}  // namespace temper::layout
