// What a program may do with matrix products.
#include "program/rules.h"

#include "kernels/elementwise/bias_activation.h"

static bool swaps_last_axes(const Op* transpose) {
  int32_t order[MAX_RANK];
  int32_t rank = 0;
  if (!transpose || attr_ints(transpose, "perm", 0, MAX_RANK, order, &rank) != OK) return false;
  for (int32_t axis = 0; axis < rank - 2; axis++) {
    if (order[axis] != axis) return false;
  }
  return true;
}

// A product reads either operand transposed, so a transpose before it need not run.
static bool absorb_transpose(Node* product) {
  bool changed = false;
  for (int32_t side = 0; side < 2; side++) {
    const char* flag = side ? "transposeB" : "transposeA";
    const Node* transpose = sole_producer(product, side, "Transpose");
    const Op* op = transpose && swaps_last_axes(node_prepare(transpose)) ? node_prepare(product) : NULL;
    if (op) changed |= absorb_producer(product, side, flag, &(int32_t){!attr_flag(op, flag)}, 1);
  }
  return changed;
}

static void product_rows(Op* op, Rows* rows) {
  const Tensor* a = op_input(op, 0);
  const Tensor* out = op_output(op, 0);
  const int32_t last_axis = out->shape.rank - 1;
  BiasActivation ending;
  if (out->dtype != F32 || bias_activation_prepare(op, last_axis, &ending) != OK || ending.is_separate) return;
  const bool is_transposed = attr_flag(op, "transposeA");
  const int32_t depth = a->shape.dims[a->shape.rank - 1 - is_transposed];
  const int32_t columns = out->shape.dims[last_axis];
  *rows = (Rows){
      .length = columns,
      .multiple = 4,
      .least = rows_to_repay(depth * (double)columns, ROWS_PER_READING),
      .cycles = (float)depth * (float)columns / 7,
      .input_length = !is_transposed && depth && a->size / depth == out->size / columns ? depth : 0,
      .axis = ROW_BY_ROW,
      .obeys_band = true,
      .obeys_steps = true,
  };
}

RULE(_FusedMatMul, absorb_transpose)
RULE(BatchMatMul, absorb_transpose)

ROWS(_FusedMatMul, product_rows)
ROWS(BatchMatMul, product_rows)
