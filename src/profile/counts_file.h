#pragma once

#include "base/mapped_file.h"
#include "profile/profile.h"

namespace temper {

// `plan` is all of a counts file that comes before its slabs.
u64 hash_of_plan(Bytes plan);

bool is_counts_file(Bytes bytes);

// The Program::code_hash of the program that the file is for.
u64 counted_code_hash(const MappedFile& file);

Profile read_counts_file(const MappedFile& file);

}  // namespace temper
