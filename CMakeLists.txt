cmake_minimum_required(VERSION 3.25)
project(temper VERSION 0.1.0 LANGUAGES C CXX ASM)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

option(TEMPER_TESTS "Build the tests" OFF)
option(TEMPER_WERROR "Treat compiler warnings as errors" OFF)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>")
if(TEMPER_WERROR)
  add_compile_options(-Werror)
endif()

find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
pkg_check_modules(system_libraries REQUIRED IMPORTED_TARGET libdw libelf libxxhash libzstd zlib)

# src/runtime is freestanding and has its own build; src/cli is the program.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "^${PROJECT_SOURCE_DIR}/src/(cli|runtime)/")
add_library(temper_library STATIC ${library_sources})
target_include_directories(temper_library PUBLIC src)
target_link_libraries(temper_library PUBLIC
  absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::inlined_vector absl::strings
  fmt::fmt nlohmann_json::nlohmann_json TBB::tbb PkgConfig::system_libraries ${ZYDIS_LIBRARY})

add_subdirectory(src/runtime)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
add_executable(temper ${cli_sources})
target_link_libraries(temper PRIVATE temper_library CLI11::CLI11)
target_link_options(temper PRIVATE -Wl,--as-needed)
set_source_files_properties(src/cli/command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS TEMPER_VERSION="${PROJECT_VERSION}")

if(TEMPER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
