#include "copy.h"

#include "parallel.h"

enum { TO, FROM };

// The bytes of one work item: large enough to hide its set-up, small enough to share among threads.
#define ITEM_BYTES 16384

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

// An item is a band of rows of one plane.
typedef struct {
  char* to;
  const char* from;
  int32_t width;
  Nest planes;
  Plane plane;
  int32_t band_rows;
  int32_t bands;
} Copy;

static void copy_bands(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Copy* copy = context;
  Cursor cursor;
  cursor_seek(&cursor, &copy->planes, begin / copy->bands);
  Plane part = copy->plane;
  for (int32_t band = begin % copy->bands; begin < end; band = 0, cursor_step(&cursor, &copy->planes)) {
    const int32_t bands = min_i32(copy->bands - band, end - begin);
    const int32_t row = band * copy->band_rows;
    part.rows = band + bands == copy->bands ? copy->plane.rows - row : bands * copy->band_rows;
    copy_plane(element_at(element_at(copy->to, cursor.offsets[TO], copy->width), row, part.to_row_stride),
               element_at(element_at(copy->from, cursor.offsets[FROM], copy->width), row, part.from_row_stride), &part);
    begin += bands;
  }
}

// Makes the loop along which the source is contiguous, if any, the innermost: a plane then holds a transposition.
static void pull_source_loop_inwards(Nest* nest) {
  for (int32_t level = 0; level + 1 < nest->depth; level++) {
    if (nest->loops[level].strides[FROM] != 1) continue;
    const Loop contiguous = nest->loops[level];
    nest->loops[level] = nest->loops[level + 1];
    nest->loops[level + 1] = contiguous;
  }
}

static int32_t byte_stride(const Loop* loop, int side, int32_t width) {
  return (int32_t)((uint32_t)loop->strides[side] * width);
}

void copy_view(const View* to, const View* from) {
  Copy copy;
  copy.to = to->data;
  copy.from = from->data;
  copy.width = to->width;
  Nest* nest = &copy.planes;
  nest->operands = 2;
  nest->depth = 0;
  for (int32_t axis = 0; axis < to->rank; axis++) {
    if (to->dims[axis] == 0) return;
  }
  for (int32_t axis = 0; axis < to->rank; axis++) {
    nest_push(nest, &(Loop){to->dims[axis], {to->strides[axis], from->strides[axis]}});
  }

  size_t run_bytes = copy.width;
  Loop columns = nest_pop(nest);
  if (columns.strides[TO] == 1 && columns.strides[FROM] == 1) {
    run_bytes *= columns.length;
    columns = nest_pop(nest);
  } else if (columns.strides[FROM] != 0) {
    pull_source_loop_inwards(nest);
  }
  const Loop rows = nest_pop(nest);
  copy.plane = (Plane){rows.length,
                       columns.length,
                       run_bytes,
                       byte_stride(&rows, TO, copy.width),
                       byte_stride(&columns, TO, copy.width),
                       byte_stride(&rows, FROM, copy.width),
                       byte_stride(&columns, FROM, copy.width)};

  const size_t row_bytes = run_bytes * columns.length;
  // A transposition needs whole cache lines of the source in a band.
  const int32_t least_rows = rows.strides[FROM] == 1 ? 16 : 1;
  copy.band_rows = min_i32(rows.length, round_up(max_i32(1, (int32_t)(ITEM_BYTES / row_bytes)), least_rows));
  copy.bands = divide_up(rows.length, copy.band_rows);
  parallel_for(nest_iterations(nest) * copy.bands, (float)row_bytes * (float)copy.band_rows / 8, copy_bands, &copy);
}

void copy_view_out(void* to, const View* from) {
  const View dense = view_dense(to, from->width, from->rank, from->dims);
  copy_view(&dense, from);
}

void fill_view(const View* to, const void* element) {
  const View repeated = {.data = (char*)element, .width = to->width, .rank = to->rank};
  copy_view(to, &repeated);
}
