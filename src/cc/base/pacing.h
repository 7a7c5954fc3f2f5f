// Decides how many threads take part in jobs. When cores are short or the work is light, waking workers and waiting
// for them costs more than they save, and fewer are used for a while. Times are in milliseconds.
#pragma once

#include "base/base.h"

// How many of `threads` to use for a job at the time `now`.
int pacing_threads(int threads, double now);

typedef struct {
  uint32_t signature;  // the same for the same work
  int threads;
  int woken;
  double start;
  double end;
  double alone;  // how long the caller would have taken at the pace of its own items; 0 if it had too few to tell
} JobTimes;

void pacing_report(const JobTimes* job);
