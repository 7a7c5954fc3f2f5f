#include "base/poison.h"

#include "base/heap.h"

// As a float it is NaN, as an int32 it is huge, and none of its bytes is a bool.
static const uint8_t POISON[4] = {0xa5, 0xa5, 0xe5, 0x7f};

void poison(void* memory, size_t bytes) {
  for (size_t i = 0; i < bytes; i++) ((uint8_t*)memory)[i] = POISON[i % 4];
}

Status poison_check_slack(const void* block) {
  const size_t size = heap_block_size(block);
  for (size_t i = size; i < size + HEAP_SLACK; i++) {
    ENSURE(((const uint8_t*)block)[i] == POISON[i % 4], "internal error: wrote past the end of a block of %zu bytes",
           size);
  }
  return OK;
}
