#pragma once

#include "rewrite/summary.h"

namespace temper {

struct InstrumentRequest {
  std::string binary;
  std::string output;
  // The file that the output counts into, or an existing folder in which it gets a name of its own.
  std::string counts;
};

RewriteSummary instrument(const InstrumentRequest& request);

}  // namespace temper
