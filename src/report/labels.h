#pragma once

#include <string>
#include <string_view>

#include "analysis/analysis.h"

// What every view calls things.
namespace temper::report {

// For whatever has no name: a function, a file or a line.
inline constexpr std::string_view unknown = "[unknown]";

// Demangled.
std::string function_name(const symbolize::Function& function);
// The last part of its path.
std::string module_name(const symbolize::Module& module);
std::string_view name_of(symbolize::StackSource source);
std::string_view name_of(analysis::OperationClass type);

// A C++ name cut down to `width`: it loses its parameters, then its template arguments, then its start.
std::string shorten(std::string name, size_t width);

}  // namespace temper::report
