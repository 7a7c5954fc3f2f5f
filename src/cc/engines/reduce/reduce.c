#include "engines/reduce/reduce.h"

#include "base/parallel.h"
#include "engines/copy/copy_plane.h"

// The most rows that one pass folds into a lane.
#define COLUMN_BLOCK 64
// The columns in one work item.
#define STRIP 1024
// Rows of fewer columns than this are laid side by side, this many at a time, to fill whole vectors.
#define NARROW 16
// Wide rows are read this many at a time: about as many streams as a prefetcher follows.
#define STREAMS 8

// One pass turns [outer, length, inner] into [outer, blocks, inner].
typedef struct {
  const Reducer* reducer;
  const int32_t* x;
  int32_t* out;
  int32_t length;
  int32_t inner;
  int32_t block_length;
  int32_t blocks;
  int32_t strips;
} Pass;

static void fold_narrow(const Reducer* reducer, int32_t* out, const int32_t* x, int32_t length, int32_t inner) {
  int32_t side_by_side[NARROW * NARROW];
  const int32_t width = NARROW * inner;
  reducer->columns(side_by_side, x, width, length / NARROW, width, false);
  reducer->columns(side_by_side, x + length / NARROW * width, length % NARROW * inner, 1, 0, true);
  reducer->columns(out, side_by_side, inner, NARROW, inner, false);
}

static void fold_block(const Reducer* reducer, int32_t* out, const int32_t* x, int32_t count, int32_t length,
                       int32_t inner) {
  if (inner == 1) return reducer->rows(out, x, 1, length);
  if (inner < NARROW && length > COLUMN_BLOCK) return fold_narrow(reducer, out, x, length, inner);
  const int32_t step = inner > 32 ? STREAMS : length;
  for (int32_t j = 0; j < length; j += step) {
    reducer->columns(out, x + j * inner, count, min_i32(step, length - j), inner, j > 0);
  }
}

static void fold_items(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Pass* pass = context;
  if (pass->inner == 1 && pass->blocks == 1) {
    pass->reducer->rows(pass->out + begin, pass->x + begin * pass->length, end - begin, pass->length);
    return;
  }
  int32_t strip = begin % pass->strips;
  int32_t block = begin / pass->strips % pass->blocks;
  int32_t outer = begin / pass->strips / pass->blocks;
  for (int32_t item = begin; item < end; item++) {
    const int32_t column = strip * STRIP;
    const int32_t first = block * pass->block_length;
    fold_block(pass->reducer, pass->out + (outer * pass->blocks + block) * pass->inner + column,
               pass->x + (outer * pass->length + first) * pass->inner + column, min_i32(STRIP, pass->inner - column),
               min_i32(pass->block_length, pass->length - first), pass->inner);
    if (++strip < pass->strips) continue;
    strip = 0;
    if (++block < pass->blocks) continue;
    block = 0;
    outer++;
  }
}

// Folds the middle axis of *x, in as many passes as it takes, and points *x at the result: `out`, or else scratch.
static Status fold_axis(Scratch* scratch, const Reducer* reducer, int32_t* out, const int32_t** x, int32_t outer,
                        int32_t length, int32_t inner) {
  while (length > 1) {
    const int32_t block_length = min_i32(length, inner < NARROW ? ROW_BLOCK : COLUMN_BLOCK);
    Pass pass = {
        reducer, *x, out, length, inner, block_length, divide_up(length, block_length), divide_up(inner, STRIP)};
    if (!out || pass.blocks > 1) SCRATCH(scratch, pass.out, (double)outer * pass.blocks * inner);
    parallel_for(outer * pass.blocks * pass.strips, 4 + 0.3F * (float)(block_length * min_i32(inner, STRIP)),
                 fold_items, &pass);
    *x = pass.out;
    length = pass.blocks;
  }
  return OK;
}

Status reduce(Scratch* scratch, const Reducer* reducer, void* out, const Tensor* x, uint32_t axes) {
  const Shape* shape = &x->shape;
  int32_t out_size = 1;
  for (int32_t axis = 0; axis < shape->rank; axis++) out_size *= axes >> axis & 1 ? 1 : shape->dims[axis];
  if (x->size == 0) {
    const v128_t identity = reducer->identity();
    fill_elements(out, &identity, 4, out_size);
    return OK;
  }
  if (x->size == out_size) {
    copy_bytes(out, x->data, (size_t)out_size * 4);
    return OK;
  }

  // Each run of adjacent folded axes goes in turn, the outermost first: its columns are the widest.
  const int32_t* data = x->data;
  int32_t outer = 1;
  for (int32_t axis = 0; axis < shape->rank; axis++) {
    int32_t length = 1;
    for (; axis < shape->rank && ((axes >> axis & 1) || shape->dims[axis] == 1); axis++) length *= shape->dims[axis];
    const int32_t inner = shape_product(shape, axis, shape->rank);
    TRY(fold_axis(scratch, reducer, outer * inner == out_size ? out : NULL, &data, outer, length, inner));
    if (axis < shape->rank) outer *= shape->dims[axis];
  }
  return OK;
}

void divide_sums(float* sums, int32_t count, float divisor) {
  for (; count > 0; count -= 4, sums += 4)
    store_lanes(sums, wasm_f32x4_div(wasm_v128_load(sums), splat(divisor)), count);
}
