// The kernels that move blocks of pixels between the spatial axes and the batch or the channels.
#include "engines/copy/copy.h"
#include "kernels/common/element.h"
#include "runtime/kernel.h"

static Status prepare_depth_to_space(Op* op) {
  TRY(op_expect_rank(op, 0, 4));
  const Tensor* x = op_input(op, 0);
  int32_t block = 0;
  int32_t channels_first = 0;
  TRY(attr_int(op, "blockSize", 1, &block));
  TRY(attr_choice_or(op, "dataFormat", "NHWC NCHW", &channels_first));
  const int32_t channel_axis = channels_first ? 1 : 3;
  const View input = view_of(x);
  const int32_t depth = input.dims[channel_axis] / block / block;
  ENSURE(depth * block * block == input.dims[channel_axis], "%d channels do not divide by the square of blockSize, %d",
         input.dims[channel_axis], block);

  // A channel of x is (row in the block, column in the block, channel of the result).
  View* view = OP_PLAN(op, View);
  *view = view_dense(input.data, input.width, 0, NULL);
  uint32_t block_stride = (uint32_t)input.strides[channel_axis] * depth * block;
  Shape shape = {0};
  for (int32_t axis = 0; axis < 4; axis++) {
    const bool spatial = axis > 0 && axis != channel_axis;
    const int32_t length = axis == channel_axis ? depth : input.dims[axis];
    TRY(shape_append(&shape, (int64_t)length * (spatial ? block : 1)));
    view_append(view, length, input.strides[axis]);
    if (!spatial) continue;
    view_append(view, block, (int32_t)block_stride);
    block_stride /= block;
  }
  return op_declare_output(op, x->dtype, shape);
}

static Status run_depth_to_space(Op* op) {
  copy_view_out(op_output(op, 0)->data, OP_PLAN(op, View));
  return OK;
}

// SpaceToBatchND and BatchToSpaceND. Position p of a spatial axis, counted with its margin, lies at p / block on that
// axis of the batch tensor, and in the part of the batch that belongs to p % block.
typedef struct {
  int32_t spatial_rank;
  int32_t blocks[MAX_RANK];
  int32_t margins[2 * MAX_RANK];  // before and after, for each spatial axis
  int32_t block_size;             // the product of `blocks`
  bool to_batch;
} Shuffle;

static Status read_blocks(Op* op, const char* margins) {
  Shuffle* shuffle = OP_PLAN(op, Shuffle);
  const Shape* x = &op_input(op, 0)->shape;
  TRY(attr_ints(op, "blockShape", 1, MAX_RANK, shuffle->blocks, &shuffle->spatial_rank));
  ENSURE(shuffle->spatial_rank < x->rank, "blockShape has %d axes, too many for x of shape %s", shuffle->spatial_rank,
         shape_text(x));
  int64_t size = 1;
  for (int32_t i = 0; i < shuffle->spatial_rank; i++) {
    size *= shuffle->blocks[i];
    ENSURE(size <= INT32_MAX, "blockShape is too large");
  }
  shuffle->block_size = (int32_t)size;
  return attr_tuple(op, margins, 0, 2 * shuffle->spatial_rank, shuffle->margins);
}

static Status declare_shuffled(Op* op, Shape shape) {
  const Tensor* x = op_input(op, 0);
  TRY(shape_extend(&shape, &x->shape, shape.rank, x->shape.rank));
  const bool same = OP_PLAN(op, Shuffle)->block_size == 1 && shape_equal(&shape, &x->shape);
  return same ? op_alias_output(op, 0, shape) : op_declare_output(op, x->dtype, shape);
}

static Status prepare_space_to_batch(Op* op) {
  TRY(read_blocks(op, "paddings"));
  Shuffle* shuffle = OP_PLAN(op, Shuffle);
  shuffle->to_batch = true;
  const int32_t* dims = op_input(op, 0)->shape.dims;
  Shape shape = {0};
  TRY(shape_append(&shape, (int64_t)dims[0] * shuffle->block_size));
  for (int32_t i = 0; i < shuffle->spatial_rank; i++) {
    const int64_t padded = (int64_t)dims[i + 1] + shuffle->margins[2 * i] + shuffle->margins[2 * i + 1];
    ENSURE(padded % shuffle->blocks[i] == 0, "the padded length %lld of axis %d does not divide by its block, %d",
           padded, i + 1, shuffle->blocks[i]);
    TRY(shape_append(&shape, padded / shuffle->blocks[i]));
  }
  return declare_shuffled(op, shape);
}

static Status prepare_batch_to_space(Op* op) {
  TRY(read_blocks(op, "crops"));
  Shuffle* shuffle = OP_PLAN(op, Shuffle);
  shuffle->to_batch = false;
  const int32_t* dims = op_input(op, 0)->shape.dims;
  ENSURE(dims[0] % shuffle->block_size == 0, "the batch, %d, does not divide by the size of a block, %d", dims[0],
         shuffle->block_size);
  Shape shape = SHAPE(dims[0] / shuffle->block_size);
  for (int32_t i = 0; i < shuffle->spatial_rank; i++) {
    const int64_t uncropped = (int64_t)dims[i + 1] * shuffle->blocks[i];
    TRY(shape_append(&shape, uncropped - shuffle->margins[2 * i] - shuffle->margins[2 * i + 1]));
  }
  return declare_shuffled(op, shape);
}

// In both views each spatial axis is two: the block, and the place within it.
static void move_from_axis(const Shuffle* shuffle, int32_t i, const View* batch, const View* space);

// Moves the positions [begin, end) of spatial axis i, or zeroes them when there is no `space`. They form up to three
// rectangles: the end of a block, whole blocks, and the start of a block.
static void move_interval(const Shuffle* shuffle, int32_t i, const View* batch, const View* space, int32_t begin,
                          int32_t end) {
  const int32_t axis = 1 + 2 * i;
  const int32_t block = shuffle->blocks[i];
  for (int32_t at = begin; at < end;) {
    const int32_t places = min_i32(block - at % block, end - at);
    const int32_t blocks = places == block ? (end - at) / block : 1;
    View batch_part = *batch;
    view_slice(&batch_part, axis, at / block, blocks, 1);
    view_slice(&batch_part, axis + 1, at % block, places, 1);
    if (space) {
      View space_part = *space;
      view_slice(&space_part, axis, 0, blocks, block);
      view_slice(&space_part, axis + 1, at - begin, places, 1);
      move_from_axis(shuffle, i + 1, &batch_part, &space_part);
    } else {
      zero_view(&batch_part);
    }
    at += blocks * places;
  }
}

static void move_from_axis(const Shuffle* shuffle, int32_t i, const View* batch, const View* space) {
  if (i == shuffle->spatial_rank) {
    copy_view(shuffle->to_batch ? batch : space, shuffle->to_batch ? space : batch);
    return;
  }
  const int32_t padded_end = batch->dims[1 + 2 * i] * shuffle->blocks[i];
  const int32_t first = shuffle->margins[2 * i];
  const int32_t stop = padded_end - shuffle->margins[2 * i + 1];
  move_interval(shuffle, i, batch, space, first, stop);
  if (!shuffle->to_batch) return;
  move_interval(shuffle, i, batch, NULL, 0, first);
  move_interval(shuffle, i, batch, NULL, stop, padded_end);
}

static Status run_shuffle(Op* op) {
  const Shuffle* shuffle = OP_PLAN(op, Shuffle);
  const Tensor* batch_tensor = shuffle->to_batch ? op_output(op, 0) : op_input(op, 0);
  const View dense_batch = view_of(batch_tensor);
  const View dense_space = view_of(shuffle->to_batch ? op_input(op, 0) : op_output(op, 0));
  View batch = view_dense(dense_batch.data, dense_batch.width, 0, NULL);
  View space = view_dense(dense_space.data, dense_space.width, 0, NULL);
  int32_t place_stride = batch_tensor->size;
  for (int32_t axis = 0; axis < dense_batch.rank; axis++) {
    view_append(&batch, axis == 0 ? dense_space.dims[0] : dense_batch.dims[axis], dense_batch.strides[axis]);
    view_append(&space, dense_space.dims[axis], dense_space.strides[axis]);
    if (axis == 0 || axis > shuffle->spatial_rank) continue;
    place_stride /= shuffle->blocks[axis - 1];
    view_append(&batch, shuffle->blocks[axis - 1], place_stride);
    view_append(&space, shuffle->blocks[axis - 1], dense_space.strides[axis]);
  }
  move_from_axis(shuffle, 0, &batch, &space);
  return OK;
}

KERNEL(BatchToSpaceND, .inputs = {{"x", ANY_DTYPE}}, .attrs = {"blockShape", "crops"},
       .prepare = prepare_batch_to_space, .run = run_shuffle)
KERNEL(DepthToSpace, .inputs = {{"x", ANY_DTYPE}}, .attrs = {"blockSize", "dataFormat"},
       .prepare = prepare_depth_to_space, .run = run_depth_to_space)
KERNEL(SpaceToBatchND, .inputs = {{"x", ANY_DTYPE}}, .attrs = {"blockShape", "paddings"},
       .prepare = prepare_space_to_batch, .run = run_shuffle)
