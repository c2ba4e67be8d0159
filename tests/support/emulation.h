#pragma once

#include <gtest/gtest.h>

#include "support/paths.h"

// For what cannot work when the tests and temper are cross-built and run under qemu.
#define SKIP_IF_EMULATED(reason) \
  if (::temper::test::temper_program().ends_with("-emulated")) GTEST_SKIP() << (reason)
