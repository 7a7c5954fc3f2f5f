// ChildPositions: goes down one axis of a tensor. The child with index k of a flat position p is p + k * stride. Each
// parent has all `length` children, or those of its segment of `indices`, as a row has in CSR.
#include "kernels/common/indices.h"
#include "runtime/kernel.h"
#include "simd/simd.h"

enum { PARENTS, SEGMENTS, INDICES };

typedef struct {
  int32_t length;
  int32_t stride;
} Plan;

static Status prepare(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  TRY(attr_int(op, "length", 0, &plan->length));
  TRY(attr_int(op, "stride", 0, &plan->stride));
  const Tensor* segments = op_input(op, SEGMENTS);
  const Tensor* indices = op_input(op, INDICES);
  const int32_t parents = op_input(op, PARENTS)->size;
  ENSURE(!segments == !indices, "segments and indices must come together");
  if (segments) {
    const int32_t* bounds = segments->data;
    ENSURE(segments->size - 1 == parents && bounds[0] == 0 && bounds[parents] == indices->size &&
               is_sorted_within(segments->data, segments->size, indices->size),
           "segments must be %d bounds that rise from 0 to %d", parents + 1, indices->size);
    ENSURE(find_outside(indices->data, indices->size, plan->length) < 0, "an index is not in [0, %d)", plan->length);
  }
  Shape shape = {0};
  TRY(shape_append(&shape, indices ? indices->size : (int64_t)parents * plan->length));
  return op_declare_output(op, I32, shape);
}

static Status run(Op* op) {
  const Plan plan = *OP_PLAN(op, Plan);
  const Tensor* parents = op_input(op, PARENTS);
  const int32_t* bounds = op_input(op, SEGMENTS) ? op_input(op, SEGMENTS)->data : NULL;
  const int32_t* indices = bounds ? op_input(op, INDICES)->data : NULL;
  int32_t* children = op_output(op, 0)->data;
  const v128_t stride = wasm_i32x4_splat(plan.stride);
  for (int32_t i = 0, first = 0; i < parents->size; i++) {
    const v128_t parent = wasm_v128_load32_splat((const int32_t*)parents->data + i);
    const int32_t count = bounds ? bounds[i + 1] - first : plan.length;
    NO_UNROLL for (int32_t k = 0; k < count; k += 4) {
      const v128_t index = bounds ? wasm_v128_load(indices + first + k)
                                  : wasm_i32x4_add(wasm_i32x4_splat(k), wasm_i32x4_const(0, 1, 2, 3));
      store_lanes(children + first + k, wasm_i32x4_add(parent, wasm_i32x4_mul(index, stride)), count - k);
    }
    first += count;
  }
  return OK;
}

KERNEL(ChildPositions, .inputs = {{"parents", I32}, {"segments", I32 | OPTIONAL}, {"indices", I32 | OPTIONAL}},
       .attrs = {"length", "stride"}, .prepare = prepare, .run = run)
