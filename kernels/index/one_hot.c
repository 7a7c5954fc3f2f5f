// OneHot: a row for each index, with one element on. An index outside the row leaves all of it off.
#include "engines/copy/copy.h"
#include "kernels/common/element.h"
#include "runtime/kernel.h"
#include "simd/simd.h"

typedef struct {
  Element on;
  Element off;
  int32_t depth;
  const int32_t* indices;
  const Tensor* output;
} Plan;

static Status prepare(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  DType dtype = I32;
  TRY(attr_dtype_or(op, "dtype", &dtype));
  TRY(attr_int(op, "depth", 0, &plan->depth));
  TRY(attr_element_or(op, "onValue", dtype, 1, &plan->on));
  TRY(attr_element_or(op, "offValue", dtype, 0, &plan->off));
  Shape shape = op_input(op, 0)->shape;
  TRY(shape_append(&shape, plan->depth));
  return op_declare_output(op, dtype, shape);
}

// Rows go in blocks that stay in L1 between the two passes.
NOINLINE static void write_rows(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Plan plan = *(const Plan*)context;
  const int32_t width = dtype_width(plan.output->dtype);
  const uint32_t depth = plan.depth;
  for (int32_t count = 0; begin < end; begin += count) {
    count = min_i32(end - begin, 1 + TILE_BYTES / width / plan.depth);
    char* row = element_at(plan.output->data, begin * plan.depth, width);
    fill_elements(row, &plan.off, width, count * plan.depth);
    for (int32_t i = begin; i < begin + count; i++, row += depth * width) {
      const uint32_t index = plan.indices[i];
      if (index >= depth) continue;
      if (width == 4) {
        ((int32_t*)row)[index] = plan.on.i32;
      } else if (width == 1) {
        ((uint8_t*)row)[index] = plan.on.flag;
      } else {
        ((Element*)row)[index] = plan.on;
      }
    }
  }
}

// Up to this depth, comparing every element with its row's index beats a store for each row.
#define SHALLOW 4

// Four rows of 32-bit elements are `depth` vectors.
static void write_shallow_rows(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Plan plan = *(const Plan*)context;
  _Alignas(16) uint32_t picks[4 * SHALLOW];
  _Alignas(16) int32_t columns[4 * SHALLOW];
  for (int32_t i = 0; i < 4 * SHALLOW; i++) {
    picks[i] = 0x03020100U + 0x04040404U * (i / plan.depth);
    columns[i] = i % plan.depth;
  }
  const v128_t on = wasm_i32x4_splat(plan.on.i32);
  const v128_t off = wasm_i32x4_splat(plan.off.i32);
  int32_t* out = (int32_t*)plan.output->data + begin * plan.depth;
  for (; begin + 4 <= end; begin += 4) {
    const v128_t indices = wasm_v128_load(plan.indices + begin);
    NO_UNROLL for (int32_t i = 0; i < 4 * plan.depth; i += 4, out += 4) {
      const v128_t own = wasm_i8x16_swizzle(indices, wasm_v128_load(picks + i));
      wasm_v128_store(out, blend(wasm_i32x4_eq(own, wasm_v128_load(columns + i)), on, off));
    }
  }
  write_rows(context, begin, end, 0);
}

static Status run(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  plan->indices = op_input(op, 0)->data;
  plan->output = op_output(op, 0);
  Task* task = plan->depth <= SHALLOW && dtype_width(plan->output->dtype) == 4 ? write_shallow_rows : write_rows;
  parallel_for(op_input(op, 0)->size, 2 + 4.0F * (float)plan->depth / BYTES_PER_CYCLE, task, plan);
  return OK;
}

KERNEL(OneHot, .inputs = {{"indices", I32}}, .attrs = {"depth", "onValue", "offValue", "dtype"}, .prepare = prepare,
       .run = run)
