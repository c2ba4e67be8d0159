#pragma once

#include "recording/inventory.h"

namespace temper::report {

void print_inspection(const recording::Recording& recording, const recording::Inventory& inventory);
void print_inspection_json(const recording::Recording& recording, const recording::Inventory& inventory);

// Such as "call chains" and "branch stacks": what an event's samples hold beyond an address.
std::vector<std::string> sample_contents(const recording::Event& event);
// The names of the Arm cores, each once.
std::vector<std::string> core_names(const recording::Machine& machine);

}  // namespace temper::report
