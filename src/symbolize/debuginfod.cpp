#include "symbolize/debuginfod.h"

#include <dlfcn.h>

#include <cstdlib>
#include <memory>

#include "base/file_descriptor.h"

namespace temper::symbolize {
namespace {

// The library is loaded on demand, since it brings libcurl and its thirty libraries with it.
struct Library {
  using Find = int (*)(void* client, const char* build_id, int build_id_size, char** path);

  template <typename Function>
  Function function(const char* name) const {
    return handle != nullptr ? reinterpret_cast<Function>(dlsym(handle, name)) : nullptr;
  }

  void* handle = dlopen("libdebuginfod.so.1", RTLD_NOW);
  void* (*begin)() = function<decltype(begin)>("debuginfod_begin");
  void (*end)(void*) = function<decltype(end)>("debuginfod_end");
  Find find_executable = function<Find>("debuginfod_find_executable");
  Find find_debug_info = function<Find>("debuginfod_find_debuginfo");
};

}  // namespace

std::string fetch_from_debuginfod(DebuginfodFile kind, const std::string& build_id) {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  if (servers == nullptr || *servers == '\0' || build_id.empty()) return {};
  static const Library library;
  if (library.handle == nullptr) return {};
  const std::unique_ptr<void, void (*)(void*)> client(library.begin(), library.end);
  if (!client) return {};
  const auto find = kind == DebuginfodFile::Executable ? library.find_executable : library.find_debug_info;
  constexpr int size_of_hex_text = 0;
  char* path = nullptr;
  const FileDescriptor file(find(client.get(), build_id.c_str(), size_of_hex_text, &path));
  const std::unique_ptr<char, void (*)(void*)> owned_path(path, std::free);
  return file.is_open() ? path : "";
}

}  // namespace temper::symbolize
