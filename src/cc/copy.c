#include "copy.h"

#include "parallel.h"

enum { TO, FROM };

// A tile of a transposition takes this many adjacent bytes of the source.
#define TRANSPOSED_SPAN 256

View view_dense(const void* data, int32_t width, int32_t rank, const int32_t* dims) {
  View view;
  view.data = (char*)data;
  view.width = width;
  view.rank = rank;
  uint32_t stride = 1;  // unsigned: in an empty tensor it may wrap, and is never used
  for (int32_t axis = rank - 1; axis >= 0; axis--) {
    view.dims[axis] = dims[axis];
    view.strides[axis] = (int32_t)stride;
    stride *= dims[axis];
  }
  return view;
}

void view_slice(View* view, int32_t axis, int32_t begin, int32_t length, int32_t step) {
  const uint32_t stride = view->strides[axis];
  view->data = element_at(view->data, (int32_t)(begin * stride), view->width);
  view->dims[axis] = length;
  view->strides[axis] = (int32_t)(step * stride);
}

View view_permuted(const View* view, const int32_t* order) {
  View permuted = *view;
  for (int32_t axis = 0; axis < view->rank; axis++) {
    permuted.dims[axis] = view->dims[order[axis]];
    permuted.strides[axis] = view->strides[order[axis]];
  }
  return permuted;
}

// An item is one tile of one plane.
typedef struct {
  char* to;
  const char* from;
  int32_t width;
  Nest planes;
  Plane plane;
  int32_t tile_rows;
  int32_t tile_columns;
  int32_t tiles_across;
  int32_t tiles;  // in a plane
} Copy;

static void copy_tiles(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Copy* copy = context;
  Cursor cursor;
  cursor_seek(&cursor, &copy->planes, begin / copy->tiles);
  int32_t row = begin % copy->tiles / copy->tiles_across * copy->tile_rows;
  int32_t column = begin % copy->tiles_across * copy->tile_columns;
  Plane tile = copy->plane;
  for (; begin < end; begin++) {
    tile.rows = min_i32(copy->tile_rows, copy->plane.rows - row);
    tile.columns = min_i32(copy->tile_columns, copy->plane.columns - column);
    char* to = element_at(element_at(copy->to, cursor.offsets[TO], copy->width), row, tile.to_row_stride);
    char* from = element_at(element_at(copy->from, cursor.offsets[FROM], copy->width), row, tile.from_row_stride);
    copy_plane(element_at(to, column, tile.to_column_stride), element_at(from, column, tile.from_column_stride), &tile);
    column += tile.columns;
    if (column < copy->plane.columns) continue;
    column = 0;
    row += tile.rows;
    if (row < copy->plane.rows) continue;
    row = 0;
    cursor_step(&cursor, &copy->planes);
  }
}

// Nests the loops in the order of the destination's memory. Returns false when there is nothing to copy.
static bool nest_views(Nest* nest, const View* to, const View* from) {
  int32_t order[MAX_AXES];
  int32_t count = 0;
  for (int32_t axis = 0; axis < to->rank; axis++) {
    if (to->dims[axis] == 0) return false;
    if (to->dims[axis] == 1) continue;
    int32_t at = count++;
    for (; at > 0 && to->strides[order[at - 1]] < to->strides[axis]; at--) order[at] = order[at - 1];
    order[at] = axis;
  }
  nest->operands = 2;
  nest->depth = 0;
  for (int32_t i = 0; i < count; i++) {
    nest_push(nest, &(Loop){to->dims[order[i]], {to->strides[order[i]], from->strides[order[i]]}});
  }
  return true;
}

// Makes the loop that goes from a run to its neighbour in the source, if any, the innermost.
static bool pull_source_loop_inwards(Nest* nest, int32_t run_length) {
  for (int32_t level = 0; level < nest->depth; level++) {
    if (nest->loops[level].strides[FROM] != run_length) continue;
    if (level + 1 == nest->depth) return true;
    const Loop adjacent = nest->loops[level];
    nest->loops[level] = nest->loops[level + 1];
    nest->loops[level + 1] = adjacent;
  }
  return false;
}

// All of `length` if it fits the room, and else whole vectors of it.
static int32_t tile_side(int32_t length, int32_t room) {
  return length <= room ? length : room < 16 ? max_i32(1, room) : room & ~15;
}

static int32_t byte_stride(const Loop* loop, int side, int32_t width) {
  return (int32_t)((uint32_t)loop->strides[side] * width);
}

void copy_view(const View* to, const View* from) {
  Copy copy;
  Nest* nest = &copy.planes;
  if (!nest_views(nest, to, from)) return;
  copy.to = to->data;
  copy.from = from->data;
  const int32_t width = copy.width = to->width;

  int32_t run_length = 1;
  Loop columns = nest_pop(nest);
  // A run longer than a tile stays a loop, which tiles can cut.
  if (columns.strides[TO] == 1 && columns.strides[FROM] == 1 && columns.length <= TILE_BYTES / width) {
    run_length = columns.length;
    columns = nest_pop(nest);
  }
  const int32_t run_bytes = run_length * width;
  const bool transposes =
      run_bytes < TRANSPOSED_SPAN && columns.strides[FROM] != 0 && pull_source_loop_inwards(nest, run_length);
  const Loop rows = nest_pop(nest);
  copy.plane = (Plane){rows.length,
                       columns.length,
                       run_bytes,
                       byte_stride(&rows, TO, width),
                       byte_stride(&columns, TO, width),
                       byte_stride(&rows, FROM, width),
                       byte_stride(&columns, FROM, width)};

  const int32_t tile_runs = TILE_BYTES / run_bytes;
  if (nest->depth == 0 && rows.length * columns.length <= tile_runs) {
    copy_plane(copy.to, copy.from, &copy.plane);
    return;
  }
  const int32_t least_rows = transposes ? min_i32(rows.length, TRANSPOSED_SPAN / run_bytes) : 1;
  copy.tile_columns = tile_side(columns.length, tile_runs / least_rows);
  copy.tile_rows = tile_side(rows.length, tile_runs / copy.tile_columns);
  copy.tiles_across = divide_up(columns.length, copy.tile_columns);
  copy.tiles = divide_up(rows.length, copy.tile_rows) * copy.tiles_across;
  const float run_cycles = 0.25F + (float)run_bytes / BYTES_PER_CYCLE;
  const float tile_cycles = 20 + run_cycles * (float)(rows.length * columns.length) / (float)copy.tiles;
  parallel_for(nest_iterations(nest) * copy.tiles, tile_cycles, copy_tiles, &copy);
}

void copy_view_out(void* to, const View* from) {
  const View dense = view_dense(to, from->width, from->rank, from->dims);
  copy_view(&dense, from);
}

void fill_view(const View* to, const void* element) {
  const View repeated = {.data = (char*)element, .width = to->width, .rank = to->rank};
  copy_view(to, &repeated);
}
