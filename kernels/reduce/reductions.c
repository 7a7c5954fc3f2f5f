// The reductions that fold a set of axes into one value. Over no elements they give the fold's identity.
#include "engines/copy/convert.h"
#include "engines/copy/copy_plane.h"
#include "engines/reduce/reduce.h"
#include "runtime/kernel.h"

typedef struct {
  const Reducer* f32;
  const Reducer* i32;
  const Reducer* bools;  // without it, bool is folded to int32
} Reduction;

static Status prepare(Op* op) {
  const Reduction* reduction = op->kernel->row;
  const Tensor* x = op_input(op, 0);
  uint32_t* axes = OP_PLAN(op, uint32_t);
  TRY(attr_axes(op, op->kernel->attrs[0], x->shape.rank, axes));
  const bool keep_dims = attr_flag(op, "keepDims");
  Shape shape = {0};
  for (int32_t axis = 0; axis < x->shape.rank; axis++) {
    const bool folded = *axes >> axis & 1;
    if (!folded || keep_dims) shape.dims[shape.rank++] = folded ? 1 : x->shape.dims[axis];
  }
  return op_declare_output(op, x->dtype == BOOL && !reduction->bools ? I32 : x->dtype, shape);
}

static Status run(Op* op) {
  const Reduction* reduction = op->kernel->row;
  const Tensor* x = op_input(op, 0);
  const Tensor* out = op_output(op, 0);
  const uint32_t axes = *OP_PLAN(op, uint32_t);
  if (out->dtype != BOOL) {
    return reduce(op->scratch, x->dtype & (F32 | C64) ? reduction->f32 : reduction->i32, out->data, x, axes);
  }
  if (out->size == x->size) {
    copy_bytes(out->data, x->data, out->size);
    return OK;
  }

  int32_t* folds = NULL;
  SCRATCH(op->scratch, folds, out->size);
  TRY(reduce(op->scratch, reduction->bools, folds, x, axes));
  convert(out->data, BOOL, folds, I32, out->size);
  return OK;
}

static Status prepare_mean(Op* op) {
  TRY(prepare(op));
  if (op->outputs[0].dtype == I32) op->outputs[0].dtype = F32;
  return OK;
}

// Bools are counted exactly, but a sum of int32 could wrap around.
static Status run_mean(Op* op) {
  if (op_input(op, 0)->dtype == I32) TRY(op_convert_input(op, 0, F32));
  TRY(run(op));
  const Tensor* out = op_output(op, 0);
  if (op_input(op, 0)->dtype == BOOL) convert(out->data, F32, out->data, I32, out->size);
  const int32_t folded = op_input(op, 0)->size / out->size;
  divide_sums(out->data, out->size * (dtype_width(out->dtype) / 4), (float)folded);
  return OK;
}

#define REDUCTION(Name, dtypes, axis_attr, ...)                                                             \
  KERNEL(Name, .inputs = {{"x", dtypes}}, .attrs = {axis_attr, "keepDims"}, .prepare = prepare, .run = run, \
         .never_fails = true, .row = &(const Reduction){__VA_ARGS__})

REDUCTION(All, BOOL, "axis", .bools = &REDUCE_ALL)
REDUCTION(Any, BOOL, "axis", .bools = &REDUCE_ANY)
REDUCTION(Max, REAL, "reductionIndices", .f32 = &REDUCE_MAX_F32, .i32 = &REDUCE_MAX_I32, .bools = &REDUCE_ANY)
KERNEL(Mean, .inputs = {{"x", NUMERIC}}, .attrs = {"axis", "keepDims"}, .prepare = prepare_mean, .run = run_mean,
       .never_fails = true, .row = &(const Reduction){.f32 = &REDUCE_SUM_F32, .i32 = &REDUCE_SUM_I32})
REDUCTION(Min, REAL, "axis", .f32 = &REDUCE_MIN_F32, .i32 = &REDUCE_MIN_I32, .bools = &REDUCE_ALL)
REDUCTION(Prod, REAL, "axis", .f32 = &REDUCE_PRODUCT_F32, .i32 = &REDUCE_PRODUCT_I32)
REDUCTION(Sum, NUMERIC, "axis", .f32 = &REDUCE_SUM_F32, .i32 = &REDUCE_SUM_I32)
