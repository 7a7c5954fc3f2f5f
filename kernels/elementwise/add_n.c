// AddN: the sum of any number of tensors of one shape.
#include "kernels/elementwise/arithmetic.h"
#include "runtime/kernel.h"

// The 32-bit words of every input that are summed at once, so that the sums stay in L1.
#define SUM_BLOCK 2048

static Status prepare(Op* op) {
  ENSURE(op->input_count > 0, "there must be at least one input");
  const Shape* shape = &op_input(op, 0)->shape;
  DType dtype = I32;
  for (int32_t i = 0; i < op->input_count; i++) {
    const Tensor* x = op_input(op, i);
    ENSURE(shape_equal(&x->shape, shape), "input %d has shape %s, but the first has %s", i, shape_text(&x->shape),
           shape_text(shape));
    dtype = dtype_upcast(dtype, x->dtype);
  }
  for (int32_t i = 0; i < op->input_count; i++) TRY(op_convert_input(op, i, dtype));
  return op_declare_output(op, dtype, *shape);
}

static int32_t words_in(const Tensor* x) { return x->size * (dtype_width(x->dtype) / 4); }

static void add_blocks(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Op* op = context;
  const Tensor* out = op_output(op, 0);
  FlatLoop* add = out->dtype == I32 ? ADD.i32 : ADD.f32;
  for (int32_t first = begin * SUM_BLOCK; first < end * SUM_BLOCK; first += SUM_BLOCK) {
    const int32_t count = min_i32(SUM_BLOCK, words_in(out) - first);
    char* sums = element_at(out->data, first, 4);
    const void* terms[2] = {element_at(op->inputs[0].data, first, 4)};
    if (op->input_count == 1) __builtin_memcpy(sums, terms[0], 4 * count);
    for (int32_t i = 1; i < op->input_count; i++, terms[0] = sums) {
      terms[1] = element_at(op->inputs[i].data, first, 4);
      add(count, sums, terms, 0, NULL);
    }
  }
}

static Status run(Op* op) {
  parallel_for(divide_up(words_in(op_output(op, 0)), SUM_BLOCK), 0.5F * SUM_BLOCK * (float)op->input_count, add_blocks,
               op);
  return OK;
}

KERNEL(AddN, .inputs = {{"", NUMERIC | LIST}}, .prepare = prepare, .run = run)
