#pragma once

#include <span>
#include <string>
#include <vector>

#include "recording/address_space.h"
#include "symbolize/search_paths.h"

namespace temper::symbolize {

// Where an instruction is, in a form that is the same in every process that maps its file.
struct Site {
  recording::FileId file = recording::no_file;
  u32 pid = 0;     // only for anonymous memory, which differs from process to process
  u64 offset = 0;  // as in recording::Location; 0 for all unmapped addresses

  auto operator<=>(const Site&) const = default;
};

// A mapped file: a program, a library, the kernel or one of its modules.
struct Module {
  std::string path;  // as recorded; empty for addresses outside every mapping
  std::string build_id;
  bool is_kernel = false;
  FileStatus status = FileStatus::NotAFile;
  std::string found_path;      // where its symbols are from; for FileStatus::OtherBuild, what was passed over
  std::string found_build_id;  // for FileStatus::OtherBuild
  std::string debug_path;      // where its lines are from; empty if nowhere
};

struct Function {
  std::string symbol;  // not demangled; empty for the part of a module that has no symbols
  u32 module = 0;
  u64 address = 0;       // link-time; 0 if `inlined`
  bool inlined = false;  // stands for all the copies of one function that were inlined in the module
};

struct SourceLine {
  u32 file = 0;    // an index into CodeMap::source_files
  u32 number = 0;  // 0 if not known
};

struct Frame {
  u32 function = 0;
  u32 line = 0;  // an index into CodeMap::lines
};

// A site, resolved.
struct Place {
  u64 address = 0;  // link-time if the file was found, and otherwise the site's offset
  u32 module = 0;
  u32 first_frame = 0;
  u32 frame_count = 0;
};

// What the code at some sites is. The first source file and the first line stand for "not known".
struct CodeMap {
  std::vector<Module> modules;
  std::vector<Function> functions;
  std::vector<std::string> source_files{1};
  std::vector<SourceLine> lines{1};
  std::vector<Place> places;  // one for each site
  std::vector<Frame> frames;

  // Innermost first: the inlined functions, if any, and last the function that holds the code.
  std::span<const Frame> frames_of(u32 place) const {
    return {&frames[places[place].first_frame], places[place].frame_count};
  }
};

}  // namespace temper::symbolize
