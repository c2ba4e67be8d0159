#pragma once

#include "recording/index.h"

namespace temper::recording {

// Fills an index from streams of records.
class RecordWalker {
 public:
  explicit RecordWalker(RecordingIndex& index) : index_(index) {}

  // Walks the records of one file, and then those that it holds compressed.
  void walk(Bytes records);
  void add_feature(u64 id, Bytes section) { features_[id] = section; }
  // Does what has to wait until every event is known, and every record can be put in order of time.
  void finish();

 private:
  struct Timed {
    Record record;
    Moment moment;
    Trailer trailer;
  };

  void walk_stream(Bytes records);
  // Returns how many bytes after the record belong to it.
  u64 take(const Record& record, u64 position, Bytes following);
  u64 take_trace_chunk(const Record& record, Bytes following);
  void take_loss(const Record& record);
  void take_event_update(const Record& record);
  void build_history();

  // Counts a failure to parse instead of passing it on.
  template <typename Parse>
  void tolerantly(const Parse& parse);

  RecordingIndex& index_;
  u64 position_ = 1;  // of the next stream
  FeatureSections features_;
  BuildIds build_ids_;
  std::vector<Timed> history_records_;
  std::vector<Bytes> compressed_pieces_;
};

}  // namespace temper::recording
