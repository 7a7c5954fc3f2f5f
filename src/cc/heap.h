// The blocks of linear memory that hold tensors, scratch and packed weights. For the calling thread only.
#pragma once

#include "base.h"

// The readable bytes after every block.
#define HEAP_SLACK 16

// What the weight cache knows of a block.
typedef struct {
  struct PackedWeights* packings;
  uint32_t seen[2];  // hashes of the last layouts that were asked for and not cached
  bool exposed;      // the application can write to the block at any time
} BlockTag;

// Returns a block aligned to 16 bytes, or NULL. Drops the weight cache before it gives up.
void* heap_allocate(double bytes);

// As heap_allocate, but drops nothing.
void* heap_try_allocate(double bytes);

// Frees a block and whatever was packed from it. NULL is allowed.
void heap_release(void* block);

size_t heap_block_size(const void* block);
BlockTag* heap_block_tag(const void* block);

// The most that the heap may grow to, and the sum of the blocks in it.
double heap_limit(void);
double heap_bytes_allocated(void);
