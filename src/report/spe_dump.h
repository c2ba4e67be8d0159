#pragma once

#include "recording/recording.h"

namespace temper::report {

// A line for each packet, as `perf report -D` prints them.
void print_spe_packets(const recording::Recording& recording);

enum class RowFormat : u8 { Csv, Json };
// A row for each record.
recording::Tally print_spe_records(const recording::Recording& recording, RowFormat format);

}  // namespace temper::report
