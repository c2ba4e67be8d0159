#include <gmock/gmock.h>
#include <sys/stat.h>

#include <limits>

#include "base/byte_buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/output_file.h"
#include "base/terminal.h"
#include "support/paths.h"

namespace temper::test {
namespace {

using testing::ElementsAre;
using testing::StrEq;
using testing::ThrowsMessage;

TEST(Leb128, MatchesTheExamplesInTheDwarfStandard) {
  ByteBuffer buffer;
  buffer.uleb(12857);
  buffer.sleb(-129);
  buffer.sleb(127);
  EXPECT_THAT(std::vector(buffer.bytes().begin(), buffer.bytes().end()),
              ElementsAre(0xb9, 100, 0xff, 0x7e, 0xff, 0));
  buffer.sleb(std::numeric_limits<i64>::min());
  Cursor cursor(buffer.bytes(), "numbers");
  EXPECT_EQ(cursor.uleb(), 12857U);
  EXPECT_EQ(cursor.sleb(), -129);
  EXPECT_EQ(cursor.sleb(), 127);
  EXPECT_EQ(cursor.sleb(), std::numeric_limits<i64>::min());
}

TEST(Cursor, ReadingPastTheEndNamesTheFileAndThePart) {
  const auto parse = [] { return Cursor(as_bytes("abc"), "the header").read<u32>(); };
  EXPECT_THAT([&] { reading("a.bin", "copy it again", parse); },
              ThrowsMessage<Error>(StrEq("a.bin: the header is cut short; copy it again")));
}

TEST(OutputFile, LeavesTheEarlierFileUnlessCommitted) {
  const Scratch scratch;
  write_file(scratch / "out", "earlier");
  OutputFile(scratch / "out").append(as_bytes("abandoned"));
  EXPECT_EQ(read_file(scratch / "out"), "earlier");
  OutputFile output(scratch / "out");
  output.append(as_bytes("later"));
  output.commit();
  EXPECT_EQ(read_file(scratch / "out"), "later");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.path()), {}), 1);
}

TEST(MappedFile, RefusesAPipeWithoutBlocking) {
  const Scratch scratch;
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  EXPECT_THROW(MappedFile(scratch / "pipe"), Error);
}

TEST(Terminal, EscapesControlCharactersAndKeepsOtherText) {
  EXPECT_EQ(printable("a\x1b[2J\n\xc2\x9b é"), "a\\x1b[2J\\x0a\\xc2\\x9b é");
}

}  // namespace
}  // namespace temper::test
