// One call of a kernel: its inputs, outputs and scratch. Whatever fails, the runtime frees all that the op took.
#pragma once

#include "base/options.h"
#include "base/scratch.h"
#include "runtime/kernel_table.h"

// attr.h reads these.
typedef struct {
  enum { ATTR_ABSENT, ATTR_NUMBER, ATTR_LIST, ATTR_TEXT } kind;
  enum { GIVEN_PLAINLY, GIVEN_AS_BOOL, GIVEN_AS_NULL, GIVEN_AS_TEXT } given;  // null is absent, and "0.5" is a number
  int32_t count;                                                              // of numbers, or of bytes of text
  const void* values;  // doubles, or text that ends in a zero byte
} Attr;

#define PLAN_BYTES 2048

struct Op {
  Tensor* outputs;
  int32_t output_count;
  int32_t output_capacity;
  const Kernel* kernel;
  Tensor* inputs;
  int32_t input_count;
  const Attr* attrs;
  uint32_t options;
  Scratch* scratch;  // freed when the op ends
  // A program sets these, for kernels whose rules say that they obey them.
  Span band;                  // the rows of the result to compute; see span_or_all
  int32_t out_stride;         // between the result's rows of channels; 0 means that they are adjacent
  const struct Steps* steps;  // for the epilogue, or NULL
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

// The `run` of a kernel that has `elementwise`.
Status op_run_elementwise(Op* op);

// For messages.
const char* op_input_name(const Op* op, int32_t input);

// Checks that an input has exactly this rank.
Status op_expect_rank(const Op* op, int32_t input, int32_t rank);
