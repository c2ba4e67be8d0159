#pragma once

#include "recording/index.h"

// Each decodes one piece of a recording, on one thread, and returns its counts.
namespace temper::recording {

Tally decode_samples(const RecordingIndex& index, const SamplePiece& piece, SampleConsumer& consumer);
Tally decode_spe_samples(const RecordingIndex& index, const SpePiece& piece, SampleConsumer& consumer);

// Fills in SamplePiece::counters. Samples hold running totals, so a piece cannot be read without them.
void note_counter_values(RecordingIndex& index);

}  // namespace temper::recording
