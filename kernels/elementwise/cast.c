// Cast converts between the numeric dtypes, and Bitcast reads the bits of float32 as int32 or the other way round.
#include "engines/copy/convert.h"
#include "engines/copy/copy.h"
#include "runtime/kernel.h"

static Status prepare(Op* op) {
  const Tensor* x = op_input(op, 0);
  DType dtype = ABSENT;
  TRY(attr_dtype_or(op, "dtype", &dtype));
  ENSURE(dtype != ABSENT, "the attribute dtype is missing");
  if (dtype == x->dtype) return op_alias_output(op, 0, x->shape);
  ENSURE(dtype != STRING && x->dtype != STRING, "cannot cast dtype %s to %s", dtype_name(x->dtype), dtype_name(dtype));
  return op_declare_output(op, dtype, x->shape);
}

static Status run(Op* op) {
  const Tensor* x = op_input(op, 0);
  const Tensor* out = op_output(op, 0);
  convert(out->data, out->dtype, x->data, x->dtype, x->size);
  return OK;
}

KERNEL(Cast, .inputs = {{"x", ANY_DTYPE}}, .attrs = {"dtype"}, .prepare = prepare, .run = run)

static Status prepare_bitcast(Op* op) {
  TRY(prepare(op));
  const DType dtype = op_output(op, 0)->dtype;
  ENSURE(dtype & (F32 | I32), "dtype must be float32 or int32, but is %s", dtype_name(dtype));
  return OK;
}

static Status run_bitcast(Op* op) {
  const View x = view_flat(op_input(op, 0));
  copy_view_out(op_output(op, 0)->data, &x);
  return OK;
}

KERNEL(Bitcast, .inputs = {{"x", F32 | I32}}, .attrs = {"dtype"}, .prepare = prepare_bitcast, .run = run_bitcast)
