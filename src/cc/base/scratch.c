#include "base/scratch.h"

#include <string.h>

#include "base/blocks.h"
#include "base/heap.h"
#include "base/poison.h"

// Each block starts with the address of the one before. The rest of the cache line keeps the alignment.
#define LINK_BYTES 64

void* scratch_take(Scratch* scratch, double bytes) {
  char* block = block_allocate_or_fail(LINK_BYTES + bytes, scratch->poisoned);
  if (!block) return NULL;
  // Scratch may stand in for weights, and the cache looks for a block's tag before its first byte.
  memset(block, 0, LINK_BYTES);
  heap_block_tag(block + LINK_BYTES)->exposed = true;
  *(void**)block = scratch->last;
  scratch->last = block;
  return block + LINK_BYTES;
}

static void release_last(Scratch* scratch) {
  void* block = scratch->last;
  scratch->last = *(void**)block;
  heap_release(block);
}

Status scratch_release(Scratch* scratch, const void* mark) {
  while (scratch->last != mark) {
    if (scratch->poisoned) TRY(poison_check_slack(scratch->last));
    release_last(scratch);
  }
  return OK;
}

Status scratch_check(const Scratch* scratch) {
  for (void* block = scratch->last; block && scratch->poisoned; block = *(void**)block) TRY(poison_check_slack(block));
  return OK;
}

void scratch_clear(Scratch* scratch) {
  while (scratch->last) release_last(scratch);
}
