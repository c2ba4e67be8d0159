#include "analysis/sample_counter.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "analysis/spe_counter.h"
#include "analysis/stack_interner.h"

namespace temper::analysis {
namespace {

using recording::Sample;
using symbolize::Site;

// One thread's counts of one event.
struct EventCounts {
  symbolize::StackSource stack_source = symbolize::StackSource::None;
  u64 stacks_cut_short = 0;
  StackInterner stacks;
  std::vector<Cost> without_stack;  // by site

  absl::flat_hash_map<u32, Cost> by_pid;
  u32 latest_pid = 0;
  Cost* latest_process = nullptr;

  std::unique_ptr<SpeCounter> spe_counter;
  u64 spe_period = 0;
  SpeProfile spe;
};

struct CounterSetup {
  const recording::Recording& recording;
  std::span<const u64> pids;
  symbolize::OpenFiles& files;
};

// Numbers sites in the order in which this thread meets them.
class Counter : public recording::SampleConsumer {
 public:
  explicit Counter(const CounterSetup& setup)
      : pids_(setup.pids),
        machine_(setup.recording.machine()),
        stack_reader_(setup.files, machine_),
        events_(setup.recording.events().size()) {
    for (size_t i = 0; i < events_.size(); ++i) {
      events_[i].stack_source = symbolize::stack_source(setup.recording.events()[i]);
    }
    for (const recording::RecordedFile& file : setup.recording.files()) kinds_.push_back(file.kind);
  }

  void consume(const Sample& sample) override {
    if (!pids_.empty() && std::ranges::find(pids_, sample.pid) == pids_.end()) return;
    EventCounts& counts = events_[sample.event];
    const Cost cost{.period = std::max<u64>(sample.period, 1), .samples = 1};
    if (counts.latest_process == nullptr || counts.latest_pid != sample.pid) {
      counts.latest_pid = sample.pid;
      counts.latest_process = &counts.by_pid[sample.pid];
    }
    *counts.latest_process += cost;
    if (sample.spe != nullptr) {
      counts.spe_period = cost.period;
      if (!counts.spe_counter) counts.spe_counter = std::make_unique<SpeCounter>(machine_);
      counts.spe_counter->add(site_at(sample.ip, sample), *sample.spe, sample.cpu);
    } else if (counts.stack_source != symbolize::StackSource::None) {
      count_stack(sample, cost, counts);
    } else {
      count_site(number_of(site_at(sample.ip, sample)), cost, counts);
    }
  }

  // Gives SPE's sites their numbers, and every count its stack.
  void finish() {
    for (EventCounts& counts : events_) {
      if (counts.spe_counter) {
        counts.spe = counts.spe_counter->finish([&](const Site& site) { return number_of(site); });
      }
      for (const SpeCount& count : counts.spe.counts) {
        count_site(count.place, {count.sums.samples * counts.spe_period, count.sums.samples}, counts);
      }
      StackSet& set = stack_sets_.emplace_back(counts.stacks.take());
      for (u32 site = 0; site < counts.without_stack.size(); ++site) {
        if (counts.without_stack[site].samples == 0) continue;
        set.stacks.push_back({set.places.size(), 1, counts.without_stack[site]});
        set.places.push_back(site);
      }
    }
    sorted_sites_.assign(numbers_.begin(), numbers_.end());
    numbers_ = {};
    std::ranges::sort(sorted_sites_, {}, &std::pair<Site, u32>::first);
  }

  void merge_sites_into(std::vector<Site>& sites) const {
    const size_t before = sites.size();
    for (const auto& [site, number] : sorted_sites_) sites.push_back(site);
    std::inplace_merge(sites.begin(), sites.begin() + before, sites.end());
    sites.erase(std::unique(sites.begin(), sites.end()), sites.end());
  }

  // Changes this thread's numbers into indexes into all threads' sites.
  void renumber(std::span<const Site> sites) {
    std::vector<u32> index_of(sorted_sites_.size());
    u32 index = 0;
    for (const auto& [site, number] : sorted_sites_) {
      while (sites[index] != site) ++index;
      index_of[number] = index;
    }
    for (StackSet& set : stack_sets_) {
      for (u32& place : set.places) place = index_of[place];
    }
    for (EventCounts& counts : events_) {
      for (SpeCount& count : counts.spe.counts) count.place = index_of[count.place];
    }
  }

  void move_counts(size_t event, EventProfile& profile, std::map<u32, Cost>& by_pid) {
    const EventCounts& counts = events_[event];
    for (const auto& [pid, cost] : counts.by_pid) by_pid[pid] += cost;
    profile.stacks_cut_short += counts.stacks_cut_short;
    profile.stack_sets.push_back(std::move(stack_sets_[event]));
    if (counts.spe.counts.empty()) return;
    SpeProfile& spe = profile.spe ? *profile.spe : profile.spe.emplace();
    spe.counts.insert(spe.counts.end(), counts.spe.counts.begin(), counts.spe.counts.end());
    for (size_t i = 0; i < operation_class_count; ++i) spe.latencies[i] += counts.spe.latencies[i];
  }

 private:
  Site site_at(u64 address, const Sample& sample) const {
    const recording::Location location = sample.space->locate(address);
    if (location.file == recording::no_file) return {};
    const bool is_anonymous = kinds_[location.file] == recording::FileKind::Anonymous;
    return {location.file, is_anonymous ? sample.pid : 0, location.offset};
  }

  u32 number_of(const Site& site) { return numbers_.try_emplace(site, numbers_.size()).first->second; }

  static void count_site(u32 site, Cost cost, EventCounts& counts) {
    if (site >= counts.without_stack.size()) counts.without_stack.resize(site + 1);
    counts.without_stack[site] += cost;
  }

  [[gnu::noinline]] void count_stack(const Sample& sample, Cost cost, EventCounts& counts) {
    const symbolize::CallStack stack = stack_reader_.read(sample, counts.stack_source);
    counts.stacks_cut_short += stack.is_cut_short ? 1 : 0;
    stack_.clear();
    bool was_unmapped = false;
    for (const u64 address : stack.addresses) {
      // Following frame pointers through code that keeps none yields runs of nonsense.
      const Site site = site_at(address, sample);
      const bool is_unmapped = site.file == recording::no_file;
      if (!std::exchange(was_unmapped, is_unmapped) || !is_unmapped) stack_.push_back(number_of(site));
    }
    counts.stacks.add(stack_, cost);
  }

  std::span<const u64> pids_;
  const recording::Machine& machine_;
  std::vector<recording::FileKind> kinds_;
  symbolize::StackReader stack_reader_;
  std::vector<EventCounts> events_;
  absl::flat_hash_map<Site, u32, SiteHash> numbers_;
  std::vector<u32> stack_;
  std::vector<StackSet> stack_sets_;  // by event
  std::vector<std::pair<Site, u32>> sorted_sites_;
};

EventProfile merge_event(const recording::Recording& recording, size_t event,
                         std::span<const std::unique_ptr<Counter>> counters) {
  EventProfile profile{.event = recording.events()[event]};
  std::map<u32, Cost> by_pid;
  for (const auto& counter : counters) counter->move_counts(event, profile, by_pid);
  if (!profile.spe) profile.stack_source = symbolize::stack_source(profile.event);
  for (const auto& [pid, cost] : by_pid) {
    profile.cost += cost;
    profile.processes.push_back({pid, std::string(pid == 0 ? "[idle]" : recording.thread_name(pid)), cost});
  }
  std::ranges::stable_sort(profile.processes, std::greater(), &Process::cost);
  return profile;
}

}  // namespace

CountedSamples count_samples(const recording::Recording& recording, std::span<const u64> pids,
                             symbolize::OpenFiles& files) {
  const auto visited = recording::visit_samples<Counter>(recording, CounterSetup{recording, pids, files});
  const auto& counters = visited.consumers;
  CountedSamples counted{.tally = visited.tally};
  parallel_for(counters.size(), [&](size_t i) { counters[i]->finish(); });
  for (const auto& counter : counters) counter->merge_sites_into(counted.sites);
  parallel_for(counters.size(), [&](size_t i) { counters[i]->renumber(counted.sites); });
  for (size_t event = 0; event < recording.events().size(); ++event) {
    EventProfile profile = merge_event(recording, event, counters);
    if (profile.cost.samples != 0) counted.events.push_back(std::move(profile));
  }
  return counted;
}

}  // namespace temper::analysis
