#include "profile/counts_file.h"

#include <gmock/gmock.h>
#include <zstd.h>

#include <random>

#include "base/error.h"
#include "runtime/counts_format.h"
#include "support/paths.h"

namespace temper::test {
namespace {

using testing::FieldsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Two runs of this program. Every later release has to read the file as it is.
//
//   401000  mov   $1000, %ebx        401013  dec   %ebx
//   401005  lea   leaf(%rip), %rax   401015  jne   401005
//   40100c  test  $3, %bl            401017  call  leaf
//   40100f  je    401013             40101c  (exit)
//   401011  call  *%rax              401030  leaf: ret
std::string version_1_sample() {
  const std::string packed = read_file(source_path("tests/profile/data/version1.counts.zst"));
  std::string bytes(ZSTD_getFrameContentSize(packed.data(), packed.size()), '\0');
  ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size());
  return bytes;
}

Profile read_counts(std::string_view bytes) {
  const Scratch scratch;
  write_file(scratch / "counts", bytes);
  return read_counts_file(MappedFile(scratch / "counts"));
}

TEST(CountsFile, Version1OpensWhole) {
  EXPECT_THAT(
      read_counts(version_1_sample()).transfers,
      testing::ElementsAre(FieldsAre(0, 0x401000, 2, 0), FieldsAre(0x401000, 0x401005, 2, 0),
                           FieldsAre(0x40100f, 0x401011, 1500, 0), FieldsAre(0x40100f, 0x401013, 500, 0),
                           FieldsAre(0x401011, 0x401013, 1500, 0), FieldsAre(0x401011, 0x401030, 1500, 0),
                           FieldsAre(0x401015, 0x401005, 1998, 0), FieldsAre(0x401015, 0x401017, 2, 0),
                           FieldsAre(0x401017, 0x40101c, 2, 0), FieldsAre(0x401017, 0x401030, 2, 0),
                           FieldsAre(0x401023, 0x401025, 0, 0)));
}

TEST(CountsFile, ALaterVersionAsksForANewerTemper) {
  std::string bytes = version_1_sample();
  bytes[offsetof(CountsHeader, version)] = 99;
  EXPECT_THAT([&] { read_counts(bytes); }, ThrowsMessage<Error>(HasSubstr("newer Temper")));
}

TEST(CountsFile, OneCutShortIsAnError) {
  const std::string bytes = version_1_sample();
  for (const size_t size : {size_t{20}, sizeof(CountsHeader) + 5, bytes.size() - 1}) {
    EXPECT_THAT([&] { read_counts(bytes.substr(0, size)); }, ThrowsMessage<Error>(HasSubstr("cut short")));
  }
}

TEST(CountsFile, DamageToWhatExplainsTheCountersIsAnError) {
  const std::string whole = version_1_sample();
  const auto header = load<CountsHeader>(as_bytes(whole).data());
  const size_t size = sizeof header + header.function_count * sizeof(CountedFunction) + header.arcs_size;
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    std::string bytes = whole;
    const size_t place = random() % size;
    bytes[place] = static_cast<char>(bytes[place] ^ (1 << random() % 8));
    EXPECT_THROW(read_counts(bytes), Error) << "at byte " << place;
  }
}

}  // namespace
}  // namespace temper::test
