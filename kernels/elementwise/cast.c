// Cast: converts between the numeric dtypes.
#include "engines/copy/convert.h"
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
