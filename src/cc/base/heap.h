// The blocks of linear memory that hold tensors, scratch and packed weights. For the calling thread only.
#pragma once

#include "base/base.h"

// The readable bytes after every block.
#define HEAP_SLACK 16

// The most that a block takes beyond its size: its header, alignment and slack, and malloc's own words.
#define MAX_BLOCK_OVERHEAD 144

// Room in each block's header for the weight cache. It starts as zeros.
typedef struct {
  struct PackedWeights* packings;
  uint32_t seen[2];  // hashes of the last layouts that were asked for and not cached
  // Counted in ops, which may wrap around: when the block was last asked for, and the longest recent wait between uses.
  uint32_t last_op;
  uint32_t period;
  bool exposed;  // the application can write to the block at any time
} BlockTag;

// Returns a block aligned to 16 bytes, or NULL. Tensors and scratch take theirs through blocks.h.
void* heap_allocate(double bytes);
void heap_release(void* block);

size_t heap_block_size(const void* block);
BlockTag* heap_block_tag(const void* block);

// The most that the heap may grow to, and the sum of the blocks in it.
double heap_limit(void);
double heap_bytes_allocated(void);
