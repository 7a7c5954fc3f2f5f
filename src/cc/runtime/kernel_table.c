#include "runtime/kernel_table.h"

#define MAX_KERNELS 512

static const Kernel* table[MAX_KERNELS];
static int32_t count;

void kernel_register(const Kernel* kernel) {
  // The build runs these constructors, so a full table cannot reach a user.
  if (count == MAX_KERNELS) __builtin_trap();
  table[count++] = kernel;
}

EXPORT(kernel_count) int32_t kernel_count(void) { return count; }
EXPORT(kernel_at) const Kernel* kernel_at(int32_t index) { return table[index]; }
