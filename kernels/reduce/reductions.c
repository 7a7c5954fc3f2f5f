// The reductions that fold a set of axes into one value. Over no elements they give the fold's identity.
#include "engines/copy/convert.h"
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
  if (x->dtype == BOOL) TRY(op_convert_input(op, 0, I32));
  if (out->dtype != BOOL)
    return reduce(op->scratch, x->dtype == F32 ? reduction->f32 : reduction->i32, out->data, x, axes);

  int32_t* folds = NULL;
  SCRATCH(op->scratch, folds, out->size);
  TRY(reduce(op->scratch, reduction->bools, folds, x, axes));
  convert(out->data, BOOL, folds, I32, out->size);
  return OK;
}

static Status run_mean(Op* op) {
  TRY(run(op));
  const Tensor* out = op_output(op, 0);
  const int32_t folded = op_input(op, 0)->size / out->size;
  divide_sums(out->data, out->size, (float)folded);
  return OK;
}

#define REDUCTION(Name, dtypes, axis_attr, run_function, ...)                                                          \
  KERNEL(Name, .inputs = {{"x", dtypes}}, .attrs = {axis_attr, "keepDims"}, .prepare = prepare, .run = (run_function), \
         .row = &(const Reduction){__VA_ARGS__})

REDUCTION(All, BOOL, "axis", run, .bools = &REDUCE_ALL)
REDUCTION(Any, BOOL, "axis", run, .bools = &REDUCE_ANY)
REDUCTION(Max, REAL, "reductionIndices", run, .f32 = &REDUCE_MAX_F32, .i32 = &REDUCE_MAX_I32, .bools = &REDUCE_ANY)
REDUCTION(Mean, AS_F32, "axis", run_mean, .f32 = &REDUCE_SUM_F32)
REDUCTION(Min, REAL, "axis", run, .f32 = &REDUCE_MIN_F32, .i32 = &REDUCE_MIN_I32, .bools = &REDUCE_ALL)
REDUCTION(Prod, REAL, "axis", run, .f32 = &REDUCE_PRODUCT_F32, .i32 = &REDUCE_PRODUCT_I32)
REDUCTION(Sum, REAL, "axis", run, .f32 = &REDUCE_SUM_F32, .i32 = &REDUCE_SUM_I32)
