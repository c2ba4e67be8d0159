#include <fmt/core.h>

#include "report/labels.h"
#include "report/text_view.h"

namespace temper::report {
namespace {

using analysis::OperationClass;
using analysis::SpeFigures;
using analysis::SpeProfile;
using analysis::SpeRow;
using analysis::Timed;
using Cells = TextTable::Cells;

std::string mean_latency(const Timed& timed) {
  if (timed.timed_samples == 0) return "-";
  return fmt::format("{:.1f}", static_cast<double>(timed.latency) / static_cast<double>(timed.timed_samples));
}

void write_operations(const SpeProfile& spe, std::string& text) {
  TextTable table("Operations, and their latency in cycles",
                  {"Share", "Samples", "Of latency", "Mean", "Median", "90th", "99th", "Longest"},
                  {"Operation"});
  for (size_t i = 0; i < analysis::operation_class_count; ++i) {
    const Timed& timed = spe.whole.by_class[i];
    if (timed.samples == 0) continue;
    Cells figures = {percent(timed.samples, spe.whole.all.samples), with_commas(timed.samples),
                     percent(timed.latency, spe.whole.all.latency), mean_latency(timed)};
    for (const unsigned level : {50, 90, 99, 100}) {
      const std::optional<u32> cycles = spe.latencies[i].percentile(level);
      figures.push_back(cycles ? with_commas(*cycles) : "-");
    }
    table.add(figures, {std::string(name_of(static_cast<OperationClass>(i)))});
  }
  table.write(text);
}

void write_levels(const SpeFigures& whole, std::string& text) {
  TextTable table("Where loads found their data", {"Share", "Samples", "Of latency", "Mean"}, {"Level"});
  const Timed& loads = whole.of(OperationClass::Load);
  for (size_t i = 0; i < recording::memory_level_count; ++i) {
    const Timed& timed = whole.loads_by_level[i];
    if (timed.samples == 0) continue;
    table.add({percent(timed.samples, loads.samples), with_commas(timed.samples),
               percent(timed.latency, loads.latency), mean_latency(timed)},
              {std::string(name_of(static_cast<recording::MemoryLevel>(i)))});
  }
  table.write(text);
}

// Adds nothing if there is no whole: a core or a filter may leave an event out, and that is not a rate of 0.
void add_rate(TextTable& table, u64 part, u64 whole, std::string label) {
  if (whole != 0) {
    table.add({percent(part, whole), with_commas(part), with_commas(whole)}, {std::move(label)});
  }
}

void write_misses(const SpeFigures& whole, std::string& text) {
  TextTable table("Misses", {"Rate", "Samples", "Out of"}, {"Event"});
  add_rate(table, whole.l1_misses, whole.l1_accesses, "L1 data cache miss");
  add_rate(table, whole.last_level_misses, whole.last_level_accesses, "last-level cache miss");
  const Timed& walks = whole.tlb_walks;
  add_rate(
      table, walks.samples, whole.tlb_accesses,
      walks.timed_samples != 0 ? fmt::format("TLB walk (mean latency {})", mean_latency(walks)) : "TLB walk");
  add_rate(table, whole.mispredicted, whole.of(OperationClass::Branch).samples, "mispredicted branch");
  add_rate(table, whole.not_retired, whole.all.samples, "not retired");
  table.write(text);
}

void write_vectors(const SpeProfile& spe, std::string& text) {
  const SpeFigures& whole = spe.whole;
  if (whole.sve + whole.sme == 0) {
    text += "\nNo SVE or SME operation was sampled.\n";
    return;
  }
  TextTable table("SVE use", {"Share", "Samples", "Out of"}, {"Operation"});
  add_rate(table, whole.sve, whole.all.samples, "SVE");
  add_rate(table, whole.sve_memory, whole.sve, "  load or store");
  add_rate(table, whole.sve_gather_scatter, whole.sve, "  gather or scatter");
  add_rate(table, whole.sve_floating_point, whole.sve, "  floating-point arithmetic");
  add_rate(table, whole.sve - whole.sve_memory - whole.sve_floating_point, whole.sve, "  integer arithmetic");
  add_rate(table, whole.sve_predicated, whole.sve, "  predicated");
  add_rate(table, whole.sve_partial_predicate, whole.sve, "  partial predicate");
  add_rate(table, whole.sve_empty_predicate, whole.sve, "  empty predicate");
  for (const auto& [size, samples] : spe.vector_lengths) {
    add_rate(table, samples, whole.sve,
             fmt::format("  vectors of {} {} bits", size.is_more ? "more than" : "up to", size.bits));
  }
  if (whole.sme != 0) add_rate(table, whole.sme, whole.all.samples, "SME");
  table.write(text);
}

template <typename NameRow>
void write_costliest(std::string title, const Cells& headings, std::span<const SpeRow> rows,
                     const SpeFigures& whole, const NameRow& name_row, std::string& text) {
  TextTable table(std::move(title),
                  {"Of latency", "Mean", "Samples", "L1 miss", "LLC miss", "TLB walk", "Mispredict", "SVE"},
                  headings);
  const auto if_any = [](u64 count, u64 in_whole) { return in_whole != 0 ? with_commas(count) : ""; };
  for (const auto& [index, figures] : rows) {
    table.add({percent(figures.all.latency, whole.all.latency), mean_latency(figures.all),
               with_commas(figures.all.samples), if_any(figures.l1_misses, whole.l1_misses),
               if_any(figures.last_level_misses, whole.last_level_misses),
               if_any(figures.tlb_walks.samples, whole.tlb_walks.samples),
               if_any(figures.mispredicted, whole.mispredicted), if_any(figures.sve, whole.sve)},
              name_row(index));
  }
  table.write(text);
}

}  // namespace

void write_spe_tables(const TextView& view, const SpeProfile& spe, std::string& text) {
  write_operations(spe, text);
  write_levels(spe.whole, text);
  write_misses(spe.whole, text);
  write_vectors(spe, text);
  write_costliest(
      "Functions by latency", {"File", "Function"}, view.top(spe.functions), spe.whole,
      [&](u32 function) { return view.function_cells(function); }, text);
  if (spe.lines.size() == 1 && spe.lines[0].index == 0) return;
  write_costliest(
      "Lines by latency", {"Line", "Function"}, view.top(spe.lines), spe.whole,
      [&](u32 line) { return view.line_cells(line); }, text);
}

}  // namespace temper::report
