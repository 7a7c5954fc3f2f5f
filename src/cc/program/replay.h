// Runs a program. Nothing outside a replay changes until the shim takes its results, so a failed one can be dropped.
#pragma once

#include "program/graph.h"

typedef enum {
  REPLAY_DONE,
  REPLAY_PAUSED,
  REPLAY_FAILED,   // the error is recorded
  REPLAY_DIVERGED  // this time, the values give a result another shape
} ReplayOutcome;

typedef struct {
  const Program* program;
  Node* node;        // the first of the pass that comes next
  int32_t progress;  // the bands, or else the rows, of that pass that are done
  // For each value: the block that the replay owns, which the shim clears when it takes a result, and where element 0
  // is, which the shim sets for what it supplies.
  void** blocks;
  void** data;
} Replay;
