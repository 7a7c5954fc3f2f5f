#include "reduce.h"

#include "copy_plane.h"
#include "parallel.h"

// The most elements that one pass folds. A row's are spread over 16 lanes, so each lane sees as many as a column.
#define ROW_BLOCK 1024
#define COLUMN_BLOCK 64
// The columns in one work item.
#define STRIP 256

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

static void fold_items(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Pass* pass = context;
  if (pass->inner == 1 && pass->blocks == 1) {
    pass->reducer->rows(pass->out + begin, pass->x + begin * pass->length, end - begin, pass->length);
    return;
  }
  for (int32_t item = begin; item < end; item++) {
    const int32_t column = item % pass->strips * STRIP;
    const int32_t block = item / pass->strips;
    const int32_t first = block % pass->blocks * pass->block_length;
    const int32_t length = min_i32(pass->block_length, pass->length - first);
    const int32_t* x = pass->x + (block / pass->blocks * pass->length + first) * pass->inner + column;
    int32_t* out = pass->out + block * pass->inner + column;
    if (pass->inner == 1) {
      pass->reducer->rows(out, x, 1, length);
    } else {
      pass->reducer->columns(out, x, min_i32(STRIP, pass->inner - column), length, pass->inner);
    }
  }
}

// Folds the middle axis of *x, in as many passes as it takes, and points *x at the result: `out`, or else scratch.
static Status fold_axis(Op* op, const Reducer* reducer, int32_t* out, const int32_t** x, int32_t outer, int32_t length,
                        int32_t inner) {
  while (length > 1) {
    const int32_t block_length = min_i32(length, inner == 1 ? ROW_BLOCK : COLUMN_BLOCK);
    Pass pass = {
        reducer, *x, out, length, inner, block_length, divide_up(length, block_length), divide_up(inner, STRIP)};
    if (!out || pass.blocks > 1) SCRATCH(op, pass.out, (double)outer * pass.blocks * inner);
    parallel_for(outer * pass.blocks * pass.strips, 4 + 0.3F * (float)(block_length * min_i32(inner, STRIP)),
                 fold_items, &pass);
    *x = pass.out;
    length = pass.blocks;
  }
  return OK;
}

Status reduce(Op* op, const Reducer* reducer, void* out, const Tensor* x, uint32_t axes) {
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
    TRY(fold_axis(op, reducer, outer * inner == out_size ? out : NULL, &data, outer, length, inner));
    if (axis < shape->rank) outer *= shape->dims[axis];
  }
  return OK;
}
