// Runs a program. Nothing outside a run changes until the shim takes its results, so a failed one can be dropped.
#pragma once

#include "program/graph.h"

typedef enum {
  RUN_DONE,
  RUN_PAUSED,
  RUN_FAILED,   // the error is recorded
  RUN_DIVERGED  // this time, the values give a result another shape
} RunOutcome;

typedef struct {
  const Program* program;
  Node* node;        // the first of the pass that comes next
  int32_t progress;  // the bands, or else the rows, of that pass that are done
  // For each value: the block that the run owns, which the shim clears when it takes a result, and where element 0
  // is, which the shim sets for what it supplies.
  void** blocks;
  void** data;
} Run;
