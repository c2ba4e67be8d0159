#pragma once

#include <map>
#include <string>

#include "symbolize/symbol_table.h"

// Symbols that come as text. Lines that do not parse are passed over.
namespace temper::symbolize {

struct Kallsyms {
  std::string path;
  std::string text;  // holds the names
  SymbolTable kernel;
  std::map<std::string, SymbolTable, std::less<>> modules;
};

// Fills the tables from `text`. They stay empty if the kernel hid its addresses.
void parse_kallsyms(Kallsyms& kallsyms);

// The "START SIZE NAME" lines that a JIT compiler writes to /tmp/perf-PID.map.
SymbolTable parse_jit_map(std::string text);

}  // namespace temper::symbolize
