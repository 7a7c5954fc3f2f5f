#include "base/weight_cache.h"

#include <string.h>

#include "base/heap.h"

#define MAX_LAYOUTS 4

// One heap block: this struct, and the packed bytes at DATA_OFFSET.
typedef struct PackedWeights {
  WeightLayout layout;
  const void* weights;
  struct PackedWeights* next_layout;  // of the same tensor
  struct PackedWeights* newer;
  struct PackedWeights* older;
  uint64_t last_op;
} PackedWeights;

#define DATA_OFFSET 64
_Static_assert(sizeof(PackedWeights) <= DATA_OFFSET, "the packed bytes start on a cache line");

// The head of a ring in order of use: `older` leads to the newest entry, and `newer` to the oldest.
static PackedWeights ring = {.newer = &ring, .older = &ring};
static size_t cached_bytes;
static uint64_t current_op;

static void leave_ring(const PackedWeights* entry) {
  entry->newer->older = entry->older;
  entry->older->newer = entry->newer;
}

static CachedWeights use(PackedWeights* entry, bool is_packed) {
  entry->last_op = current_op;
  entry->newer = &ring;
  entry->older = ring.older;
  ring.older->newer = entry;
  ring.older = entry;
  return (CachedWeights){(char*)entry + DATA_OFFSET, is_packed};
}

static void drop(PackedWeights* entry) {
  PackedWeights** link = &heap_block_tag(entry->weights)->packings;
  while (*link != entry) link = &(*link)->next_layout;
  *link = entry->next_layout;
  leave_ring(entry);
  cached_bytes -= heap_block_size(entry);
  heap_release(entry);
}

// A burst of uses, such as the bands of one op, takes only its own length off the period.
static void note_use(BlockTag* tag) {
  const uint32_t wait = tag->seen[0] ? (uint32_t)current_op - tag->last_op : 0;
  tag->period = tag->period / 2 > wait ? tag->period - wait : wait;
  tag->last_op = (uint32_t)current_op;
}

static bool is_overdue(const PackedWeights* entry) {
  return current_op - entry->last_op > 2 * (uint64_t)heap_block_tag(entry->weights)->period;
}

// Drops overdue entries, the oldest first, until at most `bytes` remain, if that can be done.
static bool shrink_to(double bytes) {
  for (PackedWeights *entry = ring.newer, *next; entry != &ring && (double)cached_bytes > bytes; entry = next) {
    next = entry->newer;
    if (is_overdue(entry)) drop(entry);
  }
  return (double)cached_bytes <= bytes;
}

// Two layouts are remembered, since a tied weight is read both plain and transposed.
static bool seen_before(BlockTag* tag, const WeightLayout* layout) {
  uint32_t hash = (uint32_t)(uintptr_t)layout->format;
  for (size_t i = 0; i < sizeof layout->params / sizeof(int32_t); i++) hash = hash * 16777619U ^ layout->params[i];
  hash |= 1U << 31;
  if (tag->seen[0] == hash || tag->seen[1] == hash) return true;
  tag->seen[1] = tag->seen[0];
  tag->seen[0] = hash;
  return false;
}

CachedWeights weight_cache_get(const void* weights, WeightLayout layout, double bytes) {
  const CachedWeights none = {NULL, false};
  BlockTag* tag = heap_block_tag(weights);
  note_use(tag);
  PackedWeights* replaced = NULL;
  int layouts = 0;
  for (PackedWeights* entry = tag->packings; entry; entry = entry->next_layout, layouts++) {
    if (memcmp(&entry->layout, &layout, sizeof layout) == 0) {
      if ((double)heap_block_size(entry) >= DATA_OFFSET + bytes) {
        leave_ring(entry);
        return use(entry, true);
      }
      replaced = entry;
      layouts = MAX_LAYOUTS;
      break;
    }
    if (!replaced || entry->last_op < replaced->last_op) replaced = entry;
  }
  const double room = heap_limit() / 4 - (DATA_OFFSET + bytes);
  if (tag->exposed || !seen_before(tag, &layout) || room < 0) return none;
  if (layouts == MAX_LAYOUTS) {
    if (replaced->last_op == current_op) return none;
    drop(replaced);
  }
  PackedWeights* entry = shrink_to(room) ? heap_allocate(DATA_OFFSET + bytes) : NULL;
  if (!entry) return none;
  *entry = (PackedWeights){.layout = layout, .weights = weights, .next_layout = tag->packings};
  tag->packings = entry;
  cached_bytes += heap_block_size(entry);
  return use(entry, false);
}

void weight_cache_forget(const void* weights) {
  const BlockTag* tag = heap_block_tag(weights);
  while (tag->packings) drop(tag->packings);
}

void weight_cache_drop_unused(void) {
  while (ring.newer != &ring && ring.newer->last_op != current_op) drop(ring.newer);
}

void weight_cache_abandon_op(void) {
  while (ring.older != &ring && ring.older->last_op == current_op) drop(ring.older);
}

void weight_cache_end_op(void) { current_op++; }

EXPORT(weight_cache_bytes) double weight_cache_bytes(void) { return (double)cached_bytes; }
