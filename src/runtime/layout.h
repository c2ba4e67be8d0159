#pragma once

// How the runtime's code, its settings and its memory lie. Assembly includes this file too.
//
// The image is followed by zeroed memory: a page for the process, and a thread page and slab that serve
// until a thread has its own. Instrumented code names that first slab, and a per-thread base register adds
// the distance to the real one.
#define TEMPER_PAGE 0x10000
#define TEMPER_PROCESS_PAGE 0x10000
#define TEMPER_THREAD_PAGE 0x20000
#define TEMPER_SLAB 0x30000

// Where threads do not inherit the base, the process page has lists of thread pages, by a hash of the thread
// pointer.
#define TEMPER_PROCESS_ASKS_FOR_ID 17
#define TEMPER_PROCESS_LISTS 24
#define TEMPER_THREAD_HASH_FOLD 11
#define TEMPER_THREAD_HASH_SHIFT 12
#define TEMPER_THREAD_HASH_BITS 8

#define TEMPER_SETTING_IMAGE_OFFSET 24
#define TEMPER_SETTING_PROGRAM_ENTRY 32
#define TEMPER_SETTING_TARGET_MASK 40
#define TEMPER_SETTINGS_SIZE 64

#ifndef __ASSEMBLER__

#include <cstddef>
#include <cstdint>

namespace temper {

// The image starts with this. The first three members are built in, and `temper instrument` fills the rest.
struct RuntimeSettings {
  std::uint32_t routines[4];  // NOLINT(modernize-avoid-c-arrays): offsets, by RuntimeRoutine
  std::uint32_t eh_frame_start;
  std::uint32_t eh_frame_end;
  std::uint64_t image_offset;  // of the runtime, from the start of the program's image
  std::int64_t program_entry;  // from here to the original entry point
  std::uint64_t target_mask;   // for a byte offset into the table of targets
  std::int64_t header;         // from here to the counts file's first bytes
  std::int64_t path;           // from here to the counts file's path
};

static_assert(offsetof(RuntimeSettings, image_offset) == TEMPER_SETTING_IMAGE_OFFSET);
static_assert(offsetof(RuntimeSettings, program_entry) == TEMPER_SETTING_PROGRAM_ENTRY);
static_assert(offsetof(RuntimeSettings, target_mask) == TEMPER_SETTING_TARGET_MASK);
static_assert(sizeof(RuntimeSettings) == TEMPER_SETTINGS_SIZE);

}  // namespace temper

#endif
