// LstmCell: one step of an LSTM after its products. A row of `gates` holds i, o, f and g, each as long as one of
// `cell`:
//
//   cell' = sigmoid(f) cell + sigmoid(i) tanh(g)
//   hidden = sigmoid(o) tanh(cell')
#include "kernels/elementwise/hyperbolic.h"
#include "runtime/kernel.h"
#include "simd/simd_math.h"

// The units of a row that go through each function together.
#define BLOCK 128

enum { INPUT_GATE, OUTPUT_GATE, FORGET_GATE, CANDIDATE };

typedef struct {
  const float* gates;
  const float* cell;
  float* hidden;
  float* next_cell;
  int32_t units;
} Cells;

static NOINLINE void gate(float* out, const float* gates, const float* x, int32_t count) {
  NO_UNROLL for (int32_t i = 0; i < count; i += 4) {
    store_lanes(out + i, wasm_f32x4_mul(sigmoid_f32(wasm_v128_load(gates + i)), wasm_v128_load(x + i)), count - i);
  }
}

static void squash(float* out, const float* x, int32_t count) { TANH.f32(count, out, (const void*[]){x}, 0, NULL); }

static void step_rows(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Cells* job = context;
  const int32_t units = job->units;
  float fresh[BLOCK + 4] = {0};
  float kept[BLOCK] = {0};
  for (int32_t row = begin; row < end; row++) {
    for (int32_t first = 0; first < units; first += BLOCK) {
      const int32_t count = min_i32(BLOCK, units - first);
      const int32_t at = row * units + first;
      const float* gates = job->gates + 4 * row * units + first;
      squash(fresh, gates + CANDIDATE * units, count);
      gate(fresh, gates + INPUT_GATE * units, fresh, count);
      gate(kept, gates + FORGET_GATE * units, job->cell + at, count);
      NO_UNROLL for (int32_t i = 0; i < count; i += 4) {
        const v128_t cell = wasm_f32x4_add(wasm_v128_load(kept + i), wasm_v128_load(fresh + i));
        wasm_v128_store(fresh + i, cell);
        store_lanes(job->next_cell + at + i, cell, count - i);
      }
      squash(fresh, fresh, count);
      gate(job->hidden + at, gates + OUTPUT_GATE * units, fresh, count);
    }
  }
}

static Status prepare(Op* op) {
  const Shape* gates = &op_input(op, 0)->shape;
  const Shape* cell = &op_input(op, 1)->shape;
  ENSURE(cell->rank > 0, "cell must not be a scalar");
  Shape expected = *cell;
  expected.rank--;
  TRY(shape_append(&expected, 4LL * cell->dims[expected.rank]));
  ENSURE(shape_equal(gates, &expected), "gates must have shape %s, but has %s", shape_text(&expected),
         shape_text(gates));
  TRY(op_declare_output(op, F32, *cell));
  return op_declare_output(op, F32, *cell);
}

static Status run(Op* op) {
  const Tensor* cell = op_input(op, 1);
  const int32_t units = cell->shape.dims[cell->shape.rank - 1];
  const Cells job = {op_input(op, 0)->data, cell->data, op_output(op, 0)->data, op_output(op, 1)->data, units};
  parallel_for(cell->size / units, 100 + 15 * (float)units, step_rows, &job);
  return OK;
}

KERNEL(LstmCell, .inputs = {{"gates", AS_F32}, {"cell", AS_F32}}, .prepare = prepare, .run = run)
