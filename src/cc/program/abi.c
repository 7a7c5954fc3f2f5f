// Every offset, flag and limit that JavaScript needs. The build reads this table out of the linked binary, and puts
// each value where the shim says ABI.NAME.
#include "base/heap.h"
#include "base/parallel.h"
#include "program/replay.h"
#include "runtime/call.h"
#include "runtime/op.h"

typedef struct {
  const char* name;
  int32_t value;
} Fact;

#define CONSTANT(name) {#name, name}
// Offsets and sizes are in 32-bit words.
#define FIELD(name, Type, field) {#name, offsetof(Type, field) / 4}
// Those of bools are in bytes.
#define FLAG(name, Type, field) {#name, offsetof(Type, field)}
#define WORDS(name, Type) {#name, sizeof(Type) / 4}

// The list ends with an empty name.
EXPORT(abi_facts) const Fact* abi_facts(void) {
  static const Fact FACTS[] = {
      CONSTANT(MAX_ATTRS),
      CONSTANT(MAX_BLOCK_OVERHEAD),
      CONSTANT(MAX_INPUTS),
      CONSTANT(MAX_RANK),
      CONSTANT(MAX_THREADS),
      CONSTANT(USUAL_RECORD_BYTES),

      CONSTANT(ABSENT),
      CONSTANT(ANY_DTYPE),
      CONSTANT(COMPARED),
      CONSTANT(LIST),
      CONSTANT(OPTIONAL),
      CONSTANT(UNREAD),
      CONSTANT(WIDENED),

      CONSTANT(OPTION_DOT16X2),
      CONSTANT(OPTION_ORDERED_LOADS),
      CONSTANT(OPTION_POISON),
      CONSTANT(OPTION_REDUCED_PRECISION),
      CONSTANT(OPTION_SDOT),
      CONSTANT(OPTION_SHORT_TILE),
      CONSTANT(OPTION_SPLIT),
      CONSTANT(OPTION_TALL_TILE),
      CONSTANT(OPTION_USDOT),
      CONSTANT(OPTION_WINOGRAD),

      WORDS(ATTR_WORDS, Attr),
      FIELD(ATTR_COUNT, Attr, count),
      FIELD(ATTR_GIVEN, Attr, given),
      FIELD(ATTR_KIND, Attr, kind),
      FIELD(ATTR_VALUES, Attr, values),
      CONSTANT(ATTR_ABSENT),
      CONSTANT(ATTR_LIST),
      CONSTANT(ATTR_NUMBER),
      CONSTANT(ATTR_TEXT),
      CONSTANT(GIVEN_AS_BOOL),
      CONSTANT(GIVEN_AS_NULL),
      CONSTANT(GIVEN_AS_TEXT),
      CONSTANT(GIVEN_PLAINLY),

      FIELD(TALLY_COUNT, Tally, count),
      FIELD(TALLY_NAME, Tally, name),
      FIELD(TALLY_NEXT, Tally, next),

      WORDS(INPUT_WORDS, InputSpec),
      FIELD(INPUT_ACCEPTS, InputSpec, accepts),
      FIELD(INPUT_NAME, InputSpec, name),

      FIELD(KERNEL_ATTRS, Kernel, attrs),
      FIELD(KERNEL_INPUTS, Kernel, inputs),
      FIELD(KERNEL_NAME, Kernel, name),
      FLAG(KERNEL_IS_SIZED_BY_VALUES, Kernel, is_sized_by_values),
      FLAG(KERNEL_RETURNS_LIST, Kernel, returns_list),

      FIELD(OP_OUTPUT_COUNT, Op, output_count),
      FIELD(OP_OUTPUTS, Op, outputs),

      FIELD(PROGRAM_BYTES, Program, bytes),
      FIELD(PROGRAM_METHODS, Program, methods),
      FIELD(PROGRAM_OPTIMIZATIONS, Program, optimizations),
      FIELD(PROGRAM_PASSES, Program, passes),
      FIELD(PROGRAM_PEAK_BYTES, Program, peak_bytes),

      FIELD(REPLAY_BLOCKS, Replay, blocks),
      FIELD(REPLAY_DATA, Replay, data),
      CONSTANT(REPLAY_DIVERGED),
      CONSTANT(REPLAY_DONE),
      CONSTANT(REPLAY_FAILED),
      CONSTANT(REPLAY_PAUSED),

      WORDS(TENSOR_WORDS, Tensor),
      FIELD(TENSOR_ALIAS, Tensor, alias),
      FIELD(TENSOR_DATA, Tensor, data),
      FIELD(TENSOR_DIMS, Tensor, shape.dims),
      FIELD(TENSOR_DTYPE, Tensor, dtype),
      FIELD(TENSOR_RANK, Tensor, shape.rank),
      FIELD(TENSOR_SIZE, Tensor, size),
      FIELD(TENSOR_STORED_DTYPE, Tensor, stored_dtype),
      {"", 0},
  };
  return FACTS;
}
