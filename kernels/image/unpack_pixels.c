// UnpackPixels: the first `numChannels` bytes of each int32, lowest first, along a new last axis. FromPixels hands it
// a browser's RGBA bytes.
#include "runtime/kernel.h"
#include "simd/simd.h"

typedef struct {
  int32_t channels;
  int32_t count;  // of pixels
  const int32_t* pixels;
  int32_t* out;
} Plan;

static Status prepare(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  TRY(attr_int(op, "numChannels", 1, &plan->channels));
  ENSURE(plan->channels <= 4, "numChannels must be at most 4, but is %d", plan->channels);
  Shape shape = op_input(op, 0)->shape;
  TRY(shape_append(&shape, plan->channels));
  return op_declare_output(op, I32, shape);
}

// A group of four pixels gives one vector for each channel.
static void unpack_groups(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Plan plan = *(const Plan*)context;
  // The higher bytes of each lane are out of a swizzle's range, and so give zeros.
  _Alignas(16) int32_t picks[16];
  for (int32_t i = 0; i < 16; i++) picks[i] = ~0xff | (i / plan.channels * 4 + i % plan.channels);
  int32_t* out = plan.out + 4 * begin * plan.channels;
  int32_t left = (plan.count - 4 * begin) * plan.channels;
  for (int32_t group = begin; group < end; group++) {
    const v128_t bytes = wasm_v128_load(plan.pixels + 4 * group);
    UNROLL for (int32_t i = 0; i < 4; i++, out += 4, left -= 4) {
      if (i == plan.channels || left <= 0) break;
      store_lanes(out, wasm_i8x16_swizzle(bytes, wasm_v128_load(picks + 4 * i)), left);
    }
  }
}

static Status run(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  plan->count = op_input(op, 0)->size;
  plan->pixels = op_input(op, 0)->data;
  plan->out = op_output(op, 0)->data;
  parallel_for(divide_up(plan->count, 4), 2 + 2 * (float)plan->channels, unpack_groups, plan);
  return OK;
}

KERNEL(UnpackPixels, .inputs = {{"x", I32}}, .attrs = {"numChannels"}, .prepare = prepare, .run = run)
