#include "base/blocks.h"

#include "base/heap.h"
#include "base/host.h"
#include "base/poison.h"
#include "base/weight_cache.h"

EXPORT(block_allocate) void* block_allocate(double bytes) {
  void* block = heap_allocate(bytes);
  if (block || !(bytes <= heap_limit())) return block;
  weight_cache_drop_unused();
  block = heap_allocate(bytes);
  return block || !on_full_heap() ? block : heap_allocate(bytes);
}

void* block_allocate_or_fail(double bytes, bool poisoned) {
  void* block = block_allocate(bytes);
  if (!block) {
    fail("out of memory: could not allocate %.0f bytes, with %.0f of at most %.0f in use", bytes,
         heap_bytes_allocated(), heap_limit());
  } else if (poisoned) {
    poison(block, (size_t)bytes + HEAP_SLACK);
  }
  return block;
}

EXPORT(block_release) void block_release(void* block) {
  if (!block) return;
  weight_cache_forget(block);
  heap_release(block);
}

void block_reuse(void* block) {
  weight_cache_forget(block);
  *heap_block_tag(block) = (BlockTag){0};
}

// From here on the application can write to the block at any time.
EXPORT(block_expose) void block_expose(void* block) {
  weight_cache_forget(block);
  heap_block_tag(block)->exposed = true;
}
