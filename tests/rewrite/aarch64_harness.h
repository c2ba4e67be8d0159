#pragma once

#include "rewrite/harness.h"

namespace temper::test {

// The architected signing algorithm is very slow under qemu.
inline const std::string qemu_newest = "qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu max,pauth-impdef=on";
inline const std::string qemu_armv8_0 = "qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu cortex-a53";

inline Toolchain arm_gcc_on(const std::string& name, const std::string& runner) {
  return {name, "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++", "aarch64-linux-gnu-", runner};
}

inline const Toolchain arm_gcc = arm_gcc_on("gcc", qemu_newest);
inline const Toolchain arm_gcc_armv8_0 = arm_gcc_on("gcc armv8.0", qemu_armv8_0);
inline const Toolchain arm_clang{"clang", "clang --target=aarch64-linux-gnu",
                                 "clang++ --target=aarch64-linux-gnu", "aarch64-linux-gnu-", qemu_newest};

}  // namespace temper::test
