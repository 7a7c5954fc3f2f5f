#include "engines/copy/copy.h"

#include "base/parallel.h"

enum { TO, FROM };

// A tile of a transposition takes this many adjacent bytes of the source.
#define TRANSPOSED_SPAN 256
// Addresses that are a multiple of this apart share a few sets of the L1 cache, and evict each other.
#define CROWDED_STRIDE 1024
// A plane of up to this many runs costs less to copy than to set up.
#define SMALL_PLANE_RUNS 32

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

// An item is one tile of one plane, through all layers.
typedef struct {
  char* to;
  const char* from;
  int32_t width;
  Nest planes;
  Plane plane;
  Loop layers;  // a short loop that runs inside each item
  bool staged;  // the source of a tile is first gathered in one place
  int32_t tile_rows;
  int32_t tile_columns;
  int32_t tiles_across;
  int32_t tiles;  // in a plane
} Copy;

static NOINLINE void transpose_staged(char* to, const char* from, Plane tile) {
  _Alignas(64) char stage[TILE_BYTES];
  const int32_t span = tile.rows * tile.from_row_stride;
  copy_spaced(stage, span, from, tile.from_column_stride, tile.columns, span);
  tile.from_column_stride = span;
  copy_plane(to, stage, &tile);
}

static void copy_tile(const Copy* copy, char* to, const char* from, const Plane* tile) {
  for (int32_t layer = 0; layer < copy->layers.length; layer++) {
    if (copy->staged) {
      transpose_staged(to, from, *tile);
    } else {
      copy_plane(to, from, tile);
    }
    to = element_at(to, copy->layers.strides[TO], copy->width);
    from = element_at(from, copy->layers.strides[FROM], copy->width);
  }
}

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
    copy_tile(copy, element_at(to, column, tile.to_column_stride), element_at(from, column, tile.from_column_stride),
              &tile);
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

// Moves the innermost loops of the nest into the plane. Returns whether that is a transposition.
static bool choose_plane(Copy* copy) {
  Nest* nest = &copy->planes;
  const int32_t width = copy->width;
  int32_t run_length = 1;
  Loop columns = nest_pop(nest);
  // A run longer than a tile stays a loop, which tiles can cut.
  if (columns.strides[TO] == 1 && columns.strides[FROM] == 1 && columns.length <= TILE_BYTES / width) {
    run_length = columns.length;
    columns = nest_pop(nest);
  }
  const int32_t run_bytes = run_length * width;
  bool transposes =
      run_bytes < TRANSPOSED_SPAN && columns.strides[FROM] != 0 && pull_source_loop_inwards(nest, run_length);
  Loop rows = nest_pop(nest);
  const bool small = rows.length * columns.length <= SMALL_PLANE_RUNS && run_bytes <= 8;
  if (small && nest->depth > 0 && nest->loops[nest->depth - 1].length > SMALL_PLANE_RUNS) {
    copy->layers = rows;
    rows = nest_pop(nest);
    transposes = false;
  }
  copy->plane = (Plane){rows.length,
                        columns.length,
                        run_bytes,
                        byte_stride(&rows, TO, width),
                        byte_stride(&columns, TO, width),
                        byte_stride(&rows, FROM, width),
                        byte_stride(&columns, FROM, width)};
  return transposes;
}

void copy_view(const View* to, const View* from) {
  Copy copy;
  if (!nest_views(&copy.planes, to, from)) return;
  copy.to = to->data;
  copy.from = from->data;
  copy.width = to->width;
  copy.layers = (Loop){.length = 1};
  copy.staged = false;
  const bool transposes = choose_plane(&copy);

  const Plane* plane = &copy.plane;
  const int32_t run_bytes = (int32_t)plane->run_bytes;
  const int32_t plane_runs = plane->rows * plane->columns;
  const int32_t tile_runs = TILE_BYTES / run_bytes / copy.layers.length;
  if (copy.planes.depth == 0 && plane_runs <= tile_runs) {
    copy_tile(&copy, copy.to, copy.from, plane);
    return;
  }
  // Short runs come back to each cache line of the source, if the tile has more rows than a vector has words.
  copy.staged = transposes && run_bytes < 32 && plane->rows > 4 && plane->from_column_stride % CROWDED_STRIDE == 0;
  const int32_t least_rows = transposes ? min_i32(plane->rows, TRANSPOSED_SPAN / run_bytes) : 1;
  copy.tile_columns = tile_side(plane->columns, tile_runs / least_rows);
  copy.tile_rows = tile_side(plane->rows, tile_runs / copy.tile_columns);
  copy.tiles_across = divide_up(plane->columns, copy.tile_columns);
  copy.tiles = divide_up(plane->rows, copy.tile_rows) * copy.tiles_across;
  const float run_cycles = (0.25F + (float)run_bytes / BYTES_PER_CYCLE) * (float)copy.layers.length;
  const float tile_cycles = 20 + run_cycles * (float)plane_runs / (float)copy.tiles;
  parallel_for(nest_iterations(&copy.planes) * copy.tiles, tile_cycles, copy_tiles, &copy);
}

void copy_view_out(void* to, const View* from) {
  const View dense = view_dense(to, from->width, from->rank, from->dims);
  copy_view(&dense, from);
}

void fill_view(const View* to, const void* element) {
  const View repeated = {.data = (char*)element, .width = to->width, .rank = to->rank};
  copy_view(to, &repeated);
}

void zero_view(const View* to) { fill_view(to, &(int64_t){0}); }

void zero_tensor(const Tensor* tensor) {
  const View flat = view_flat(tensor);
  zero_view(&flat);
}
