// The handles of a call's first string input are always 1, 2, 3 and so on. The weight cache keeps those of a long one,
// so that an op which takes a few strings from many does not pay for them all.
#include "base/heap.h"
#include "base/weight_cache.h"

// The words before the handles. The last says how many of those are right, which the shim keeps up to date.
#define HEADER_WORDS 4

// Room for at least `count` handles that lasts until the next op ends, or NULL.
EXPORT(cached_handles) int32_t* cached_handles(int32_t count) {
  static void* owner;
  if (!owner) owner = heap_allocate(0);
  if (!owner) return NULL;
  const int32_t bits = 32 - __builtin_clz(count);
  const CachedWeights room =
      weight_cache_get(owner, (WeightLayout){&owner, {bits}}, 4.0 * HEADER_WORDS + 4.0 * (1U << bits));
  if (!room.data) return NULL;
  int32_t* handles = (int32_t*)room.data + HEADER_WORDS;
  if (!room.is_packed) handles[-1] = 0;
  return handles;
}
