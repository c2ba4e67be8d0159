#pragma once

#include "recording/builder.h"

namespace temper::test {

// A perf.data of one process and one event, for samples that this machine cannot take or that must be exact.
class MadeRecording {
 public:
  static constexpr u32 pid = 77;

  // Samples have the usual fields and a period, and then the fields that `attribute` adds.
  explicit MadeRecording(const std::string& architecture = "x86_64", perf_event_attr attribute = {});

  // Addresses with the top bit set are the kernel's.
  void map(const std::string& path, u64 start, u64 size, u64 offset, const std::string& build_id = "");
  // Maps the code of an ELF file `shift` bytes above its link-time address.
  void map_code(const std::string& binary, u64 shift = 0, const std::string& recorded_path = "",
                const std::string& build_id = "");
  // `fields` follow the period.
  void sample(u64 address, Words fields = {}, u64 period = 1);

  std::string save(const std::string& path) const;

 private:
  Builder builder_;
};

}  // namespace temper::test
