#include "engines/reduce/reduce.h"

#include "base/parallel.h"
#include "engines/copy/convert.h"
#include "engines/copy/copy_plane.h"

// The most rows that one pass folds into a lane.
#define COLUMN_BLOCK 64
// The columns in one work item.
#define STRIP 1024
// Rows of fewer columns than this are laid side by side, this many at a time, to fill whole vectors.
#define NARROW 16
// Wide rows are read this many at a time: about as many streams as a prefetcher follows.
#define STREAMS 8
// The most bools that are widened at a time: a whole block of narrow rows.
#define WIDENED_BLOCK (ROW_BLOCK * NARROW)

// One pass turns [outer, length, inner] into [outer, blocks, inner].
typedef struct {
  const Reducer* reducer;
  const void* x;
  bool widens;  // x holds bools
  int32_t* out;
  int32_t length;
  int32_t inner;
  int32_t block_length;
  int32_t blocks;
  int32_t strip_length;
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

static void fold_whole_rows(const Pass* pass, int32_t begin, int32_t end, int32_t* widened) {
  const int32_t length = pass->length;
  if (!pass->widens) {
    return pass->reducer->rows(pass->out + begin, (const int32_t*)pass->x + begin * length, end - begin, length);
  }
  for (int32_t row = begin, count = 0; row < end; row += count) {
    count = min_i32(end - row, 4 * ROW_BLOCK / length);
    convert_in_task(widened, I32, (const bool*)pass->x + row * length, BOOL, count * length);
    pass->reducer->rows(pass->out + row, widened, count, length);
  }
}

static void fold_items(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Pass* pass = context;
  const int32_t inner = pass->inner;
  int32_t widened[WIDENED_BLOCK + 4];
  if (inner == 1 && pass->blocks == 1) return fold_whole_rows(pass, begin, end, widened);
  int32_t strip = begin % pass->strips;
  int32_t block = begin / pass->strips % pass->blocks;
  int32_t outer = begin / pass->strips / pass->blocks;
  for (int32_t item = begin; item < end; item++) {
    const int32_t column = strip * pass->strip_length;
    const int32_t first = block * pass->block_length;
    const int32_t count = min_i32(pass->strip_length, inner - column);
    const int32_t length = min_i32(pass->block_length, pass->length - first);
    const int32_t start = (outer * pass->length + first) * inner + column;
    const int32_t adjacent = count == inner ? length : 1;
    for (int32_t j = 0; pass->widens && j < length; j += adjacent) {
      convert_in_task(widened + j * count, I32, (const bool*)pass->x + start + j * inner, BOOL, adjacent * count);
    }
    fold_block(pass->reducer, pass->out + (outer * pass->blocks + block) * inner + column,
               pass->widens ? widened : (const int32_t*)pass->x + start, count, length, pass->widens ? count : inner);
    if (++strip < pass->strips) continue;
    strip = 0;
    if (++block < pass->blocks) continue;
    block = 0;
    outer++;
  }
}

// Folds the middle axis of [outer, length, inner], in as many passes as it takes, and leaves the result in pass->x:
// that is `out`, or else scratch.
static Status fold_axis(Scratch* scratch, Pass* pass, int32_t* out, int32_t outer) {
  const int32_t inner = pass->inner;
  while (pass->length > 1) {
    pass->block_length = min_i32(pass->length, inner < NARROW ? ROW_BLOCK : COLUMN_BLOCK);
    pass->blocks = divide_up(pass->length, pass->block_length);
    pass->strip_length = min_i32(inner, pass->widens ? WIDENED_BLOCK / COLUMN_BLOCK : STRIP);
    pass->strips = divide_up(inner, pass->strip_length);
    pass->out = out;
    if (!out || pass->blocks > 1) SCRATCH(scratch, pass->out, (double)outer * pass->blocks * inner);
    parallel_for(outer * pass->blocks * pass->strips, 4 + 0.3F * (float)(pass->block_length * pass->strip_length),
                 fold_items, pass);
    pass->x = pass->out;
    pass->widens = false;
    pass->length = pass->blocks;
  }
  return OK;
}

Status reduce(Scratch* scratch, const Reducer* reducer, void* out, const Tensor* x, uint32_t axes) {
  const Shape* shape = &x->shape;
  const int32_t parts = x->dtype == C64 ? 2 : 1;
  int32_t out_size = parts;
  for (int32_t axis = 0; axis < shape->rank; axis++) out_size *= axes >> axis & 1 ? 1 : shape->dims[axis];
  if (x->size == 0) {
    const v128_t identity = reducer->identity();
    fill_elements(out, &identity, 4, out_size);
    return OK;
  }
  if (x->size * parts == out_size) {
    if (x->dtype == BOOL) {
      convert(out, I32, x->data, BOOL, out_size);
    } else {
      copy_bytes(out, x->data, (size_t)out_size * 4);
    }
    return OK;
  }

  // Each run of adjacent folded axes goes in turn, the outermost first: its columns are the widest.
  Pass pass = {reducer, x->data, .widens = x->dtype == BOOL};
  int32_t outer = 1;
  for (int32_t axis = 0; axis < shape->rank; axis++) {
    for (pass.length = 1; axis < shape->rank && ((axes >> axis & 1) || shape->dims[axis] == 1); axis++) {
      pass.length *= shape->dims[axis];
    }
    pass.inner = parts * shape_product(shape, axis, shape->rank);
    TRY(fold_axis(scratch, &pass, outer * pass.inner == out_size ? out : NULL, outer));
    if (axis < shape->rank) outer *= shape->dims[axis];
  }
  return OK;
}

void divide_sums(float* sums, int32_t count, float divisor) {
  for (; count > 0; count -= 4, sums += 4)
    store_lanes(sums, wasm_f32x4_div(wasm_v128_load(sums), splat(divisor)), count);
}
