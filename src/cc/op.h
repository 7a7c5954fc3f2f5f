// One call of a kernel: its inputs, outputs and scratch. Whatever fails, the runtime frees all that the op took.
#pragma once

#include "kernel_table.h"

// Mirrored by src/ts/record.ts. attr.h reads these.
typedef struct {
  enum { ATTR_ABSENT, ATTR_NUMBER, ATTR_LIST, ATTR_TEXT } kind;
  int32_t count;       // of numbers, or of bytes of text
  const void* values;  // doubles, or text that ends in a zero byte
} Attr;

// Mirrored by src/ts/settings.ts.
enum { OPTION_WINOGRAD = 1, OPTION_POISON = 2, OPTION_SPLIT = 4 };

#define PLAN_BYTES 2048

struct Op {
  // The shim reads these two.
  Tensor* outputs;
  int32_t output_count;

  const Kernel* kernel;
  Tensor* inputs;
  int32_t input_count;
  const Attr* attrs;
  uint32_t options;
  _Alignas(16) char plan[PLAN_BYTES];
};

// Inputs are numbered as the kernel lists them, and a LIST takes all numbers from its own on.
// An OPTIONAL input that was not given is NULL.
static inline const Tensor* op_input(const Op* op, int32_t index) {
  return op->inputs[index].dtype == ABSENT ? NULL : &op->inputs[index];
}

// The pointer holds until the next output is declared.
static inline const Tensor* op_output(const Op* op, int32_t index) { return &op->outputs[index]; }

// Room in which `prepare` leaves its findings for `run`. It starts uninitialised.
#define OP_PLAN(op, Type) ((Type*)(void*)((op)->plan + 0 * sizeof(char[sizeof(Type) <= PLAN_BYTES ? 1 : -1])))

// Declares the next output. Fails if it is too large.
Status op_declare_output(Op* op, DType dtype, Shape shape);

// Declares the next output as an input's own buffer under another shape of the same size.
Status op_alias_output(Op* op, int32_t input, Shape shape);

// Makes a numeric input have another numeric dtype from here on, through a copy if need be.
Status op_convert_input(Op* op, int32_t input, DType dtype);

// Memory until the op ends, aligned and readable like a tensor's. On failure it records the error and gives NULL.
void* op_scratch(Op* op, double bytes);

// Points `pointer` at `count` elements of scratch, or returns FAILED. Multiply counts as doubles: they cannot wrap.
#define SCRATCH(op, pointer, count)                                          \
  do {                                                                       \
    (pointer) = op_scratch(op, (double)(count) * (double)sizeof *(pointer)); \
    if (!(pointer)) return FAILED;                                           \
  } while (0)

// For `run`: frees the scratch that was taken since the mark, so that a loop can take some in each round.
void* op_scratch_mark(void);
Status op_scratch_release(const Op* op, const void* mark);

// Checks that an input has exactly this rank.
Status op_expect_rank(const Op* op, int32_t input, int32_t rank);

// Appends an axis, and fails past MAX_RANK or when `length` is negative or does not fit an int32.
Status shape_append(Shape* shape, int64_t length);

// Appends from->dims[begin, end).
Status shape_extend(Shape* shape, const Shape* from, int32_t begin, int32_t end);
