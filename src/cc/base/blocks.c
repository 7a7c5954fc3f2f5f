#include "base/blocks.h"

#include <string.h>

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

// For finding equal constants. It reads at most about a thousand bytes, which are spread over the block.
EXPORT(block_hash) int32_t block_hash(const uint8_t* block) {
  const size_t size = heap_block_size(block);
  uint32_t hash = size;
  // An odd step meets every byte of an element.
  for (size_t i = 0; i < size; i += size / 1024 | 1) hash = (hash ^ block[i]) * 16777619U;
  return (int32_t)hash;
}

EXPORT(blocks_equal) bool blocks_equal(const void* first, const void* second) {
  return heap_block_size(first) == heap_block_size(second) && memcmp(first, second, heap_block_size(first)) == 0;
}
