// PackBytes and ByteRange, which make the inputs `b` and `range` of ByteMatMul.
#include "engines/gemm/bytes.h"
#include "runtime/kernel.h"

static Status prepare_packing(Op* op) {
  int32_t depth = 0;
  int32_t columns = 0;
  TRY(attr_int(op, "depth", 1, &depth));
  TRY(attr_int(op, "columns", 1, &columns));
  const double words = lay_out_bytes(depth, columns, OP_PLAN(op, ByteLayout));
  ENSURE((double)depth * columns <= 4.0 * op_input(op, 0)->size && words <= INT32_MAX,
         "the weights do not fit a depth of %d and %d columns", depth, columns);
  for (int32_t i = 1; i < 3; i++) {
    const int32_t count = op_input(op, i)->size;
    ENSURE(count == 1 || count == columns, "%s has %d values for %d columns", op_input_name(op, i), count, columns);
  }
  return op_declare_output(op, I32, SHAPE((int32_t)words));
}

static Status run_packing(Op* op) {
  const ByteMatrix source = {.bytes = op_input(op, 0)->data,
                             .is_unsigned = attr_flag(op, "unsigned"),
                             .transposed = attr_flag(op, "transposed"),
                             .scales = op_input(op, 1),
                             .zero_points = op_input(op, 2)};
  pack_bytes(op_output(op, 0)->data, OP_PLAN(op, ByteLayout), &source, op->options);
  return OK;
}

static Status prepare_range(Op* op) { return op_declare_output(op, F32, SHAPE(2)); }

static Status run_range(Op* op) {
  *(ByteRange*)op_output(op, 0)->data = range_of(op_input(op, 0)->data, op_input(op, 0)->size);
  return OK;
}

KERNEL(ByteRange, .inputs = {{"x", AS_F32}}, .prepare = prepare_range, .run = run_range, .never_fails = true)
KERNEL(PackBytes, .inputs = {{"words", I32}, {"scales", AS_F32}, {"zeroPoints", AS_F32}},
       .attrs = {"depth", "columns", "unsigned", "transposed"}, .prepare = prepare_packing, .run = run_packing)
