// A nest of loops over several strided operands: what the copy and broadcast engines iterate over.
#pragma once

#include "base/tensor.h"

// Tile and the block shuffles split each axis in two.
#define MAX_AXES (2 * MAX_RANK)
#define MAX_OPERANDS 6

typedef struct {
  int32_t length;
  int32_t strides[MAX_OPERANDS];  // in elements
} Loop;

// Outermost loop first.
typedef struct {
  int32_t operands;
  int32_t depth;
  Loop loops[MAX_AXES];
} Nest;

// Adds an innermost loop. One of length 1 is dropped, and one that continues the last in every operand is merged.
static inline void nest_push(Nest* nest, const Loop* loop) {
  if (loop->length == 1) return;
  bool continues = nest->depth > 0;
  for (int32_t i = 0; continues && i < nest->operands; i++) {
    continues = nest->loops[nest->depth - 1].strides[i] == (int64_t)loop->strides[i] * loop->length;
  }
  const int32_t outer = continues ? nest->loops[--nest->depth].length : 1;
  nest->loops[nest->depth] = *loop;
  nest->loops[nest->depth++].length *= outer;
}

// Removes the innermost loop and returns it. An empty nest gives a loop of length 1.
static inline Loop nest_pop(Nest* nest) { return nest->depth > 0 ? nest->loops[--nest->depth] : (Loop){.length = 1}; }

static inline int32_t nest_iterations(const Nest* nest) {
  int32_t count = 1;
  for (int32_t i = 0; i < nest->depth; i++) count *= nest->loops[i].length;
  return count;
}

// A place in a nest.
typedef struct {
  int32_t offsets[MAX_OPERANDS];  // in elements
  int32_t indices[MAX_AXES];
} Cursor;

static inline void cursor_seek(Cursor* cursor, const Nest* nest, int32_t iteration) {
  for (int32_t i = 0; i < MAX_OPERANDS; i++) cursor->offsets[i] = 0;
  for (int32_t level = nest->depth - 1; level >= 0; level--) {
    const Loop* loop = &nest->loops[level];
    cursor->indices[level] = iteration % loop->length;
    iteration /= loop->length;
    for (int32_t i = 0; i < nest->operands; i++) cursor->offsets[i] += cursor->indices[level] * loop->strides[i];
  }
}

static inline void cursor_step(Cursor* cursor, const Nest* nest) {
  for (int32_t level = nest->depth - 1; level >= 0; level--) {
    const Loop* loop = &nest->loops[level];
    const int32_t move = cursor->indices[level] + 1 < loop->length ? 1 : 1 - loop->length;
    cursor->indices[level] += move;
    for (int32_t i = 0; i < nest->operands; i++) cursor->offsets[i] += move * loop->strides[i];
    if (move == 1) return;
  }
}

// `base` moved by a number of elements. Unsigned arithmetic keeps it right in a tensor of more than 2 GiB.
static inline char* element_at(const void* base, int32_t offset, int32_t width) {
  return (char*)((uintptr_t)base + (uintptr_t)offset * (uintptr_t)width);  // NOLINT(performance-no-int-to-ptr)
}
