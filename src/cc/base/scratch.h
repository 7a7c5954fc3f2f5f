// A stack of temporary blocks. Its owner frees them all, so that code which fails need free nothing.
#pragma once

#include "base/base.h"
#include "base/status.h"

typedef struct {
  void* last;
  bool poisoned;  // blocks start as garbage, and an overrun is an error
} Scratch;

// Memory that is aligned and readable like a tensor's. On failure it records the error and gives NULL.
void* scratch_take(Scratch* scratch, double bytes);

// Points `pointer` at `count` elements of scratch, or returns FAILED. Multiply counts as doubles: they cannot wrap.
#define SCRATCH(scratch, pointer, count)                                            \
  do {                                                                              \
    (pointer) = scratch_take(scratch, (double)(count) * (double)sizeof *(pointer)); \
    if (!(pointer)) return FAILED;                                                  \
  } while (0)

static inline void* scratch_mark(const Scratch* scratch) { return scratch->last; }

// Frees what was taken since the mark, so that a loop can take some in each round.
// It fails if a poisoned block was overrun.
Status scratch_release(Scratch* scratch, const void* mark);

// Fails if any poisoned block was overrun.
Status scratch_check(const Scratch* scratch);

// Frees all, with no check.
void scratch_clear(Scratch* scratch);
