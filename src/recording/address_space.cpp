#include "recording/address_space.h"

#include <absl/hash/hash.h>

#include <algorithm>

namespace temper::recording {
namespace {

u64 end_of(const Mapping& mapping) { return mapping.start + mapping.size; }

Mapping clipped(const Mapping& mapping, u64 start, u64 end) {
  start = std::max(start, mapping.start);
  end = std::min(end, end_of(mapping));
  return {start, end - start, mapping.locate(start).offset, mapping.file};
}

}  // namespace

bool RecordedFile::has_build_id(std::string_view hex) const {
  constexpr size_t field_digits = 40;
  const auto as_field = [](std::string_view id) {
    std::string field(id);
    field.resize(field_digits, '0');
    return field;
  };
  return !build_id.empty() && !hex.empty() && as_field(build_id) == as_field(hex);
}

// The trees are treaps: ordered by address, and kept shallow by a heap order on hashed priorities. No node
// changes once it is added; an operation copies the path that it walks.
MappingForest::Root MappingForest::with(Root root, const Mapping& mapping) {
  Mapping fitted = mapping;
  fitted.size = std::min(mapping.size, ~mapping.start);
  if (fitted.size == 0) return root;
  const Root below = part_below(root, fitted.start);
  const Root above = part_from(root, end_of(fitted));
  const Root added = add({fitted, static_cast<u32>(absl::HashOf(nodes_.size()))});
  return join(join(below, added), above);
}

MappingForest::Root MappingForest::add(const Node& node) {
  nodes_.push_back(node);
  return nodes_.size() - 1;
}

MappingForest::Root MappingForest::part_below(Root root, u64 address) {
  if (root == empty) return empty;
  Node node = nodes_[root];
  if (node.mapping.start >= address) return part_below(node.left, address);
  const Root right = part_below(node.right, address);
  if (right == node.right && end_of(node.mapping) <= address) return root;
  return add({clipped(node.mapping, 0, address), node.priority, node.left, right});
}

MappingForest::Root MappingForest::part_from(Root root, u64 address) {
  if (root == empty) return empty;
  Node node = nodes_[root];
  if (end_of(node.mapping) <= address) return part_from(node.right, address);
  const Root left = part_from(node.left, address);
  if (left == node.left && node.mapping.start >= address) return root;
  // A cut mapping's upper part gets a new priority, or the parts of one cut many times would form a list.
  const Mapping rest = clipped(node.mapping, address, ~u64{0});
  if (rest.size == node.mapping.size) return add({rest, node.priority, left, node.right});
  return join(add({rest, static_cast<u32>(absl::HashOf(nodes_.size()))}), node.right);
}

MappingForest::Root MappingForest::join(Root low, Root high) {
  if (low == empty) return high;
  if (high == empty) return low;
  const bool low_on_top = nodes_[low].priority > nodes_[high].priority;
  Node top = nodes_[low_on_top ? low : high];
  if (low_on_top) {
    top.right = join(top.right, high);
  } else {
    top.left = join(low, top.left);
  }
  return add(top);
}

Mapping MappingForest::find(Root root, u64 address) const {
  u64 gap_start = 0;
  u64 gap_end = ~u64{0};
  while (root != empty) {
    const Node& node = nodes_[root];
    if (node.mapping.contains(address)) return node.mapping;
    if (address < node.mapping.start) {
      gap_end = node.mapping.start;
      root = node.left;
    } else {
      gap_start = end_of(node.mapping);
      root = node.right;
    }
  }
  return {gap_start, gap_end - gap_start, gap_start, no_file};
}

void AddressSpace::look_up(u64 address) {
  std::swap(latest_, earlier_);
  if (latest_.contains(address)) return;
  latest_ = forest_->find(process_, address);
  if (latest_.file == no_file) {
    latest_ = clipped(forest_->find(kernel_, address), latest_.start, end_of(latest_));
  }
}

}  // namespace temper::recording
