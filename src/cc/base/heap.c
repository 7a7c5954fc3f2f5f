#include "base/heap.h"

#include <stdlib.h>

#include "base/host.h"

#define PAGE 65536.0
// The last page stays unused, so that no address one past a block wraps to zero.
#define ADDRESS_SPACE (4294967296.0 - PAGE)

typedef struct {
  void* allocation;
  size_t size;
  BlockTag tag;
} Header;

static double limit = ADDRESS_SPACE;
static size_t allocated;

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
// A gap after the header, so that the sanitizer sees an access just before a block.
#define GUARD_BYTES 32
#else
#define GUARD_BYTES 0
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#endif

static Header* header_of(const void* block) { return (Header*)((const char*)block - GUARD_BYTES) - 1; }

#if !__has_feature(address_sanitizer)
extern char __heap_base;  // NOLINT(bugprone-reserved-identifier): the linker's name

// Growing costs the engine a garbage collection, so it is done by half at a time where the limit allows.
static bool grow_to(double bytes) {
  const double size = PAGE * (double)__builtin_wasm_memory_size(0);
  if (bytes <= size) return true;
  const size_t shortfall = (size_t)__builtin_ceil((bytes - size) / PAGE);
  if (size + PAGE * (double)shortfall > limit) return false;
  size_t pages = (size_t)(__builtin_fmin(size / 2 + 4 * 1048576.0, limit - size) / PAGE);
  while (pages > shortfall && __builtin_wasm_memory_grow(0, pages) == SIZE_MAX) pages /= 2;
  if (pages <= shortfall && __builtin_wasm_memory_grow(0, shortfall) == SIZE_MAX) return false;
  on_heap_growth();
  return true;
}

// Where malloc gets its memory. Emscripten's malloc never gives any back, and means `increment` as unsigned.
void* sbrk(intptr_t increment) {
  static char* end = &__heap_base;
  if (!grow_to((double)(uintptr_t)end + (double)(uintptr_t)increment)) return (void*)-1;  // NOLINT(performance-*)
  char* start = end;
  end += (uintptr_t)increment;
  return start;
}
#endif

void* heap_allocate(double bytes) {
  if (!(bytes >= 0 && (double)allocated + bytes <= limit)) return NULL;
  const size_t size = (size_t)bytes;
  // Large blocks start on a cache line, so that rows of 16 channels do not straddle two.
  const size_t alignment = size < 1024 ? 16 : 64;
  const size_t total = sizeof(Header) + GUARD_BYTES + alignment + size + HEAP_SLACK;
  char* allocation = malloc(total);
  if (!allocation) return NULL;
  char* block = __builtin_align_up(allocation + sizeof(Header) + GUARD_BYTES, alignment);
  ASAN_POISON_MEMORY_REGION(block - GUARD_BYTES, GUARD_BYTES);
  ASAN_POISON_MEMORY_REGION(block + size + HEAP_SLACK, allocation + total - (block + size + HEAP_SLACK));
  *header_of(block) = (Header){.allocation = allocation, .size = size};
  allocated += size;
  return block;
}

void heap_release(void* block) {
  const Header* header = header_of(block);
  allocated -= header->size;
  free(header->allocation);
}

EXPORT(heap_set_limit) void heap_set_limit(double bytes) { limit = __builtin_fmin(bytes, ADDRESS_SPACE); }

size_t heap_block_size(const void* block) { return header_of(block)->size; }
BlockTag* heap_block_tag(const void* block) { return &header_of(block)->tag; }
EXPORT(heap_limit) double heap_limit(void) { return limit; }
EXPORT(heap_bytes_allocated) double heap_bytes_allocated(void) { return (double)allocated; }
