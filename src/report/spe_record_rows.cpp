#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <array>

#include "base/json.h"
#include "base/terminal.h"
#include "recording/sample_decoder.h"
#include "report/bulk_text.h"
#include "report/spe_dump.h"

namespace temper::report {
namespace {

using namespace recording;

constexpr size_t rows_piece_size = 128 << 10;
constexpr size_t longest_row_without_path = 4096;

constexpr std::pair<std::string_view, SpeEvent> event_columns[] = {
    {"exception", SpeEvent::Exception},
    {"retired", SpeEvent::Retired},
    {"not_taken", SpeEvent::NotTaken},
    {"mispredicted", SpeEvent::Mispredicted},
    {"l1_access", SpeEvent::L1Access},
    {"l1_refill", SpeEvent::L1Refill},
    {"l2_access", SpeEvent::L2Access},
    {"l2_miss", SpeEvent::L2Miss},
    {"last_level_access", SpeEvent::LastLevelAccess},
    {"last_level_miss", SpeEvent::LastLevelMiss},
    {"remote_access", SpeEvent::RemoteAccess},
    {"tlb_access", SpeEvent::TlbAccess},
    {"tlb_walk", SpeEvent::TlbWalk},
    {"misaligned", SpeEvent::Misaligned},
    {"transactional", SpeEvent::Transactional},
    {"hit_modified", SpeEvent::HitModified},
    {"recently_fetched", SpeEvent::RecentlyFetched},
    {"snooped", SpeEvent::Snooped},
    {"partial_predicate", SpeEvent::PartialPredicate},
    {"empty_predicate", SpeEvent::EmptyPredicate},
    {"streaming_sve", SpeEvent::StreamingSve},
    {"shared_unit", SpeEvent::SharedUnit},
};

enum class Syntax : u8 { CsvHeading, Csv, Json };

template <Syntax S>
class Row {
 public:
  explicit Row(BulkText& text) : text_(text) {}

  void number(std::string_view name, bool known, u64 value) {
    if (begin(name, known)) text_.decimal(value);
  }
  void flag(std::string_view name, bool value) {
    if (begin(name, true)) text_.add(S == Syntax::Json ? (value ? "true" : "false") : (value ? "1" : "0"));
  }
  // Text in JSON, whose readers lose the low bits of large numbers.
  void address(std::string_view name, bool known, u64 value) {
    if (begin(name, known)) text_.add(quote).hex(value).add(quote);
  }
  void word(std::string_view name, bool known, std::string_view value) {
    if (begin(name, known)) text_.add(quote).add(value).add(quote);
  }
  void quoted(std::string_view name, std::string_view value) {
    if (begin(name, !value.empty())) text_.add(value);
  }
  void end() { text_.add(S == Syntax::Json ? "}" : "\n"); }

 private:
  static constexpr std::string_view quote = S == Syntax::Json ? "\"" : "";

  // Returns whether the value is to be written.
  bool begin(std::string_view name, bool known) {
    const bool is_first = std::exchange(is_first_, false);
    if (S == Syntax::Json) text_.add(is_first ? ",\n{\"" : ",\"").add(name).add(known ? "\":" : "\":null");
    if (S != Syntax::Json && !is_first) text_.add(",");
    if (S == Syntax::CsvHeading) text_.add(name);
    return known && S != Syntax::CsvHeading;
  }

  BulkText& text_;
  bool is_first_ = true;
};

std::string_view class_name(SpeOperation operation) {
  if (operation.is_branch()) return "branch";
  return operation.is_load() ? "load" : operation.is_store() ? "store" : "other";
}

template <typename Row>
void add_operation(const SpeRecord& record, Row& row) {
  static constexpr std::array<std::string_view, 4> roles{"", "call", "return", "neither"};
  const SpeOperation operation = record.operation;
  const std::string_view role = roles[static_cast<size_t>(operation.branch_role())];
  const std::optional<SpeSize> size = operation.vector_size();
  row.word("operation", record.has(SpeField::Operation), class_name(operation));
  row.word("kind", record.has(SpeField::Operation), name_of(operation.kind()));
  row.word("branch_role", !role.empty(), role);
  row.flag("conditional", operation.is_conditional());
  row.flag("indirect", operation.is_indirect());
  row.flag("floating_point", operation.is_floating_point());
  row.flag("advanced_simd", operation.is_advanced_simd());
  row.flag("predicated", operation.is_predicated());
  row.flag("gather_scatter", operation.is_gather_scatter());
  row.flag("atomic", operation.is_atomic());
  row.flag("exclusive", operation.is_exclusive());
  row.flag("acquire_release", operation.is_acquire_release());
  row.number("vector_bits", size && !size->is_more, size ? size->bits : 0);
  row.number("vector_bits_more_than", size && size->is_more, size ? size->bits : 0);
}

template <typename Row>
void add_measurements(const SpeRecord& record, u64 midr, Row& row) {
  const MemoryLevel level = memory_level(record, midr);
  row.address("target", record.has(SpeField::Target), record.target);
  row.address("previous_target", record.has(SpeField::PreviousTarget), record.previous_target);
  row.address("data_address", record.has(SpeField::DataAddress), record.data_address);
  row.address("physical_address", record.has(SpeField::PhysicalAddress), record.physical_address);
  row.number("total_latency", record.has(SpeField::TotalLatency), record.total_latency);
  row.number("issue_latency", record.has(SpeField::IssueLatency), record.issue_latency);
  row.number("translation_latency", record.has(SpeField::TranslationLatency), record.translation_latency);
  row.number("alternate_issue_latency", record.has(SpeField::AlternateIssueLatency),
             record.alternate_issue_latency);
  row.number("data_source", record.has(SpeField::DataSource), record.data_source);
  row.word("memory_level", level != MemoryLevel::Unknown, name_of(level));
  row.address("events", record.has(SpeField::Events), record.events);
  for (const auto& [name, event] : event_columns) row.flag(name, record.has(event));
}

template <Syntax S>
void add_row(const Sample& sample, std::string_view quoted_path, u64 offset, u64 midr, BulkText& text) {
  const SpeRecord& record = *sample.spe;
  text.make_room(longest_row_without_path + quoted_path.size());
  Row<S> row(text);
  row.number("cpu", sample.cpu != unknown_id, sample.cpu);
  row.number("pid", sample.pid != unknown_id, sample.pid);
  row.number("tid", sample.tid != unknown_id, sample.tid);
  row.number("time_ns", sample.time != 0, sample.time);
  row.number("timestamp", record.has(SpeField::Timestamp), record.timestamp);
  row.number("context", record.has(SpeField::Context), record.context);
  row.address("pc", true, record.pc);
  row.number("exception_level", true, record.exception_level);
  row.quoted("file", quoted_path);
  row.address("file_offset", !quoted_path.empty(), offset);
  add_operation(record, row);
  add_measurements(record, midr, row);
  row.end();
}

std::string quoted_path(const std::string& path, RowFormat format) {
  if (format == RowFormat::Json) return Json(path).dump(-1, ' ', false, Json::error_handler_t::replace);
  // A spreadsheet runs a field that starts with = or @, and no real path does.
  const char* guard = path.starts_with('/') || path.starts_with('[') ? "" : "./";
  return absl::StrCat("\"", guard, absl::StrReplaceAll(printable(path), {{"\"", "\"\""}}), "\"");
}

struct RowWriter final : SampleConsumer {
  RowWriter(const Machine& machine, const std::vector<std::string>& paths, RowFormat format, BulkText& text)
      : machine_(machine), paths_(paths), format_(format), text_(text) {}

  void consume(const Sample& sample) override {
    const Location location = sample.location();
    const std::string_view path = location.file == no_file ? std::string_view() : paths_[location.file];
    const auto add = format_ == RowFormat::Json ? add_row<Syntax::Json> : add_row<Syntax::Csv>;
    add(sample, path, location.offset, machine_.midr(sample.cpu), text_);
  }

 private:
  const Machine& machine_;
  const std::vector<std::string>& paths_;
  RowFormat format_;
  BulkText& text_;
};

void print_opening(RowFormat format) {
  if (format == RowFormat::Json) return print_bulk("[");
  const SpeRecord any_record;
  BulkText heading;
  add_row<Syntax::CsvHeading>({.spe = &any_record}, "", 0, 0, heading);
  print_bulk(heading.view());
}

}  // namespace

Tally print_spe_records(const Recording& recording, RowFormat format) {
  std::vector<std::string> paths;
  for (const RecordedFile& file : recording.files()) paths.push_back(quoted_path(file.path, format));
  const std::vector<SpePiece> pieces = recording.index().trace.spe_pieces(rows_piece_size);
  std::vector<Tally> tallies(pieces.size());
  // Each JSON row starts with a comma, which the first has to lose.
  size_t to_skip = format == RowFormat::Json ? 1 : 0;
  print_opening(format);
  make_text_in_order(
      pieces.size(),
      [&](size_t i, BulkText& text) {
        RowWriter writer(recording.machine(), paths, format, text);
        tallies[i] = decode_spe_samples(recording.index(), pieces[i], writer);
      },
      [&](std::string_view text) {
        if (!text.empty()) print_bulk(text.substr(std::exchange(to_skip, 0)));
      });
  if (format == RowFormat::Json) print_bulk("\n]\n");
  Tally total = recording.index().tally;
  for (const Tally& tally : tallies) total += tally;
  return total;
}

}  // namespace temper::report
