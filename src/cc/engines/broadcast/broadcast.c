// Work goes in blocks of a few rows. Within a block each input is contiguous, or one value, or is first spread
// into a buffer in L1. So an op needs flat loops only, and they run at full width even on rows of three elements.
#include "engines/broadcast/broadcast.h"

#include "base/parallel.h"
#include "engines/copy/copy_plane.h"

// Elements in a block. Every input's buffer fits L1 at once.
#define BLOCK 1024
// A row this long pays for a call of its own.
#define LONG_ROW 128
// A plane below this does not, even if its elements must then be gathered one by one.
#define SMALL_PLANE 64
// Planning blocks would cost more than this many elements do.
#define SMALL_OP 256

Status broadcast_shapes(Shape* shape, const Shape* other) {
  Shape result = shape->rank >= other->rank ? *shape : *other;
  const Shape* shorter = shape->rank >= other->rank ? other : shape;
  for (int32_t axis = 0; axis < shorter->rank; axis++) {
    int32_t* length = &result.dims[result.rank - shorter->rank + axis];
    if (*length == 1) *length = shorter->dims[axis];
    ENSURE(shorter->dims[axis] == 1 || shorter->dims[axis] == *length,
           "Operands could not be broadcast together with shapes %s and %s.", shape_text(shape), shape_text(other));
  }
  *shape = result;
  return OK;
}

bool broadcasts_to(const Shape* part, const Shape* whole) {
  if (part->rank > whole->rank) return false;
  for (int32_t axis = 0; axis < part->rank; axis++) {
    if (part->dims[axis] != 1 && part->dims[axis] != whole->dims[whole->rank - part->rank + axis]) return false;
  }
  return true;
}

// In the nest, operand i is input i and the output comes last. An item is one block.
typedef struct {
  const Broadcast* how;
  int32_t inputs;
  const void* data[MAX_OPERANDS];
  int32_t widths[MAX_OPERANDS];
  Nest planes;
  Loop rows;
  Loop columns;
  int32_t block_rows;
  int32_t block_columns;
  int32_t blocks_down;
  int32_t blocks_across;
  uint32_t scalars;  // the inputs that are one value within a block
  uint32_t spread;   // the inputs that go through a buffer
  // The inputs whose columns have no one stride, since tiny planes were made into rows, and where each column lies.
  uint32_t irregular;
  uint8_t column_offsets[MAX_LOOP_INPUTS][SMALL_PLANE];
} Job;

ALWAYS_INLINE void gather_rows(char* to, const char* from, int32_t width, int32_t from_row, const uint8_t* offsets,
                               int32_t rows, int32_t columns) {
  for (int32_t row = 0; row < rows; row++, from += from_row) {
    for (int32_t column = 0; column < columns; column++, to += width)
      __builtin_memcpy(to, from + offsets[column] * width, width);
  }
}

static void spread_block(char* buffer, const char* from, const Job* job, int32_t input, int32_t rows, int32_t columns) {
  const int32_t width = job->widths[input];
  const int32_t row_bytes = columns * width;
  const int32_t from_row = job->rows.strides[input] * width;
  if (job->irregular >> input & 1) {
    const uint8_t* offsets = job->column_offsets[input];
    if (width == 1) return gather_rows(buffer, from, 1, from_row, offsets, rows, columns);
    if (width == 8) return gather_rows(buffer, from, 8, from_row, offsets, rows, columns);
    return gather_rows(buffer, from, 4, from_row, offsets, rows, columns);
  }
  const Plane whole_rows = {1, rows, row_bytes, 0, row_bytes, 0, from_row};
  const Plane repeated = {.rows = rows,
                          .columns = columns,
                          .run_bytes = width,
                          .to_row_stride = row_bytes,
                          .to_column_stride = width,
                          .from_row_stride = from_row};
  copy_plane(buffer, from, job->columns.strides[input] ? &whole_rows : &repeated);
}

static void run_blocks(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Job* job = context;
  _Alignas(16) char buffers[MAX_LOOP_INPUTS][BLOCK * 8 + 16];
  struct {
    const void* from;
    int32_t count;
  } held[MAX_LOOP_INPUTS] = {0};

  int32_t across = begin % job->blocks_across;
  int32_t down = begin / job->blocks_across % job->blocks_down;
  Cursor cursor;
  cursor_seek(&cursor, &job->planes, begin / job->blocks_across / job->blocks_down);
  for (int32_t item = begin; item < end; item++) {
    const int32_t row = down * job->block_rows;
    const int32_t column = across * job->block_columns;
    const int32_t rows = min_i32(job->block_rows, job->rows.length - row);
    const int32_t columns = min_i32(job->block_columns, job->columns.length - column);
    const void* at[MAX_OPERANDS];
    for (int32_t i = 0; i <= job->inputs; i++) {
      const int32_t offset = cursor.offsets[i] + row * job->rows.strides[i] + column * job->columns.strides[i];
      at[i] = element_at(job->data[i], offset, job->widths[i]);
      if (!(job->spread >> i & 1)) continue;
      if (held[i].from != at[i] || held[i].count < rows * columns) {
        spread_block(buffers[i], at[i], job, i, rows, columns);
        held[i].from = at[i];
        held[i].count = rows * columns;
      }
      at[i] = buffers[i];
    }
    job->how->loop(rows * columns, (void*)at[job->inputs], at, job->scalars, job->how->params);

    if (++across < job->blocks_across) continue;
    across = 0;
    if (++down < job->blocks_down) continue;
    down = 0;
    cursor_step(&cursor, &job->planes);
  }
}

// Makes each plane one row, and the next loop out the rows.
static void fold_plane(Job* job) {
  const int32_t columns = job->columns.length;
  for (int32_t i = 0; i < job->inputs; i++) {
    uint8_t* offsets = job->column_offsets[i];
    if (!(job->irregular >> i & 1)) {
      if (job->rows.strides[i] == job->columns.strides[i] * columns) continue;
      job->irregular |= 1U << i;
      for (int32_t j = 0; j < columns; j++) offsets[j] = j * job->columns.strides[i];
    }
    for (int32_t j = columns; j < job->rows.length * columns; j++)
      offsets[j] = offsets[j - columns] + job->rows.strides[i];
  }
  job->columns.length *= job->rows.length;
  job->rows = nest_pop(&job->planes);
}

static void build_nest(Job* job, const Tensor* out, const Tensor* const* inputs) {
  const int32_t rank = out->shape.rank;
  Loop loops[MAX_RANK];
  for (int32_t i = 0; i <= job->inputs; i++) {
    const Tensor* tensor = i < job->inputs ? inputs[i] : out;
    job->data[i] = tensor->data;
    job->widths[i] = dtype_width(tensor->dtype);
    for (int32_t axis = rank - 1, own = tensor->shape.rank - 1, stride = 1; axis >= 0; axis--, own--) {
      const int32_t length = own >= 0 ? tensor->shape.dims[own] : 1;
      loops[axis].length = out->shape.dims[axis];
      loops[axis].strides[i] = length == 1 ? 0 : stride;
      stride *= length;
    }
  }
  job->planes.operands = job->inputs + 1;
  job->planes.depth = 0;
  for (int32_t axis = 0; axis < rank; axis++) nest_push(&job->planes, &loops[axis]);
  job->columns = nest_pop(&job->planes);
  job->rows = nest_pop(&job->planes);
  job->irregular = 0;
  while (job->planes.depth > 0 && job->rows.length * job->columns.length < SMALL_PLANE) fold_plane(job);
}

// A small op that needs no buffer is one call of the loop. Returns whether it was such an op.
static bool run_directly(const Broadcast* how, const Tensor* out, const Tensor* const* inputs, int32_t input_count) {
  if (out->size > SMALL_OP) return false;
  const void* data[MAX_LOOP_INPUTS];
  uint32_t scalars = 0;
  for (int32_t i = 0; i < input_count; i++) {
    data[i] = inputs[i]->data;
    if (inputs[i]->size == out->size) continue;
    if (inputs[i]->size != 1 || !(how->scalar_inputs >> i & 1)) return false;
    scalars |= 1U << i;
  }
  how->loop(out->size, out->data, data, scalars, how->params);
  return true;
}

// Longer rows are worth gathering too when a buffer, once filled, serves many blocks.
static int32_t rows_in_block(const Job* job) {
  const int32_t columns = job->columns.length;
  const int32_t rows = clamp_i32(BLOCK / columns, 1, job->rows.length);
  if (columns < LONG_ROW) return rows;
  for (int32_t i = 0; i < job->inputs; i++) {
    const int32_t down = job->rows.strides[i];
    if (down != 0 && down != job->columns.strides[i] * columns) return 1;
  }
  return job->rows.length >= 8 * rows ? rows : 1;
}

void broadcast_run(const Broadcast* how, const Tensor* out, const Tensor* const* inputs, int32_t input_count) {
  if (run_directly(how, out, inputs, input_count)) return;
  Job job;
  job.how = how;
  job.inputs = input_count;
  build_nest(&job, out, inputs);

  const int32_t columns = job.columns.length;
  job.block_rows = rows_in_block(&job);
  job.scalars = 0;
  job.spread = job.irregular;
  for (int32_t i = 0; i < input_count; i++) {
    if (job.irregular >> i & 1) continue;
    const int32_t across = job.columns.strides[i];
    const bool rows_follow_on = job.block_rows == 1 || job.rows.strides[i] == across * columns;
    if (rows_follow_on && (across == 1 || columns == 1)) continue;
    if (rows_follow_on && (how->scalar_inputs >> i & 1)) {
      job.scalars |= 1U << i;
    } else {
      job.spread |= 1U << i;
    }
  }
  job.block_columns = min_i32(columns, job.spread ? BLOCK : 4 * BLOCK);
  job.blocks_down = divide_up(job.rows.length, job.block_rows);
  job.blocks_across = divide_up(columns, job.block_columns);
  parallel_for(nest_iterations(&job.planes) * job.blocks_down * job.blocks_across,
               how->cycles * (float)(job.block_rows * job.block_columns), run_blocks, &job);
}
