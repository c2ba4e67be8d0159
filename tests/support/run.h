#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

namespace temper::test {

using Arguments = std::vector<std::string>;

struct Outcome {
  int status;  // the exit status, or 128 plus the signal
  std::string out;
  std::string err;
};

Outcome run(const Arguments& command, const std::string& input_path = "/dev/null");
Outcome run_temper(Arguments arguments, const std::string& input_path = "/dev/null");

// The standard output of a command that has to succeed; otherwise throws with its standard error.
std::string output_of(const Arguments& command, const std::string& input_path = "/dev/null");
std::string temper_output(Arguments arguments, const std::string& input_path = "/dev/null");

bool on_path(const std::string& program);

}  // namespace temper::test

#define SKIP_WITHOUT_PROGRAM(program) \
  if (!::temper::test::on_path(program)) GTEST_SKIP() << (program) << " is not on PATH"

#define SKIP_WITHOUT_FILE(path) \
  if (!std::filesystem::exists(path)) GTEST_SKIP() << (path) << " is absent"
