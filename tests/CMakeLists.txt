find_package(GTest REQUIRED)
include(GoogleTest)

# Folders named programs hold inputs that the tests compile themselves.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER test_sources EXCLUDE REGEX "^${CMAKE_CURRENT_SOURCE_DIR}/(.*/)?programs/")
add_executable(temper_tests ${test_sources})
target_include_directories(temper_tests PRIVATE .)
target_compile_options(temper_tests PRIVATE -O0)
target_link_libraries(temper_tests PRIVATE temper_library GTest::gmock GTest::gtest_main)

# In a cross build the tests start temper through a script, since the kernel may not know to use the emulator.
set(temper_program $<TARGET_FILE:temper>)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/temper-emulated
    CONTENT "#!/bin/sh\nexec ${emulator} '${temper_program}' \"$@\"\n"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set(temper_program ${PROJECT_BINARY_DIR}/temper-emulated)
endif()
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "TEMPER_PROGRAM=\"${temper_program}\";TEMPER_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
add_dependencies(temper_tests temper)
gtest_discover_tests(temper_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)
