#pragma once

#include "base/output_file.h"
#include "profile/bolt_names.h"
#include "profile/graph_counts.h"

// BOLT's text format. A line is "KIND NAME OFFSET KIND NAME OFFSET MISPREDICTIONS COUNT": a source, a
// target and how often control passed between them. After a first line "no_lbr EVENT:...", a line is
// "KIND NAME OFFSET SAMPLES".
namespace temper {

Profile read_fdata(const MappedFile& file, const BoltNames& names);

void write_fdata(const Program& program, const ProfiledFunctions& profiled, OutputFile& output);

}  // namespace temper
