#include "engines/gemm/pack.h"

#include "base/parallel.h"
#include "engines/copy/copy.h"
#include "engines/gemm/lanes.h"

// The rows that go to each panel in turn, so that the source's cache lines are used up while they are in L1.
#define ROW_BLOCK 32

void pack_rows(float* to, const float* from, int32_t count, int32_t stride, int32_t columns) {
  if (columns >= PANEL_COLUMNS) {
    for (int32_t i = 0; i < count; i++, to += 8) {
      wasm_v128_store(to, wasm_v128_load(from + i * stride));
      wasm_v128_store(to + 4, wasm_v128_load(from + i * stride + 4));
    }
    return;
  }
  const v128_t low = first_lanes(columns);
  const v128_t high = first_lanes(columns - 4);
  for (int32_t i = 0; i < count; i++, to += 8) {
    wasm_v128_store(to, wasm_v128_and(low, wasm_v128_load(from + i * stride)));
    wasm_v128_store(to + 4, wasm_v128_and(high, wasm_v128_load(from + i * stride + (columns > 4 ? 4 : 0))));
  }
}

static void pack_narrow_panel(float* to, const float* from, const Matrices* source, const Packed* packed,
                              int32_t columns) {
  const int32_t run = packed->run;
  const int32_t stride = row_stride_of(source);
  for (int32_t tap = 0; tap < packed->taps; tap++) {
    for (int32_t i = 0; i < run; i += 4) {
      const int32_t last = min_i32(3, run - 1 - i);
      NO_UNROLL for (int32_t column = 0; column < 2; column++, to += 4) {
        const float* at = from + (tap * run + i) * stride + min_i32(column, columns - 1) * column_stride_of(source);
        const v128_t values = gather_strided(at, stride, last);
        wasm_v128_store(to, wasm_v128_and(values, first_lanes(column < columns ? last + 1 : 0)));
      }
    }
  }
}

bool pack_narrow(float* to, const float* from, const Matrices* source, const Packed* packed, Span panels) {
  for (int32_t column = 2 * panels.begin; column < 2 * panels.end; column += 2) {
    pack_narrow_panel(to, from + column * column_stride_of(source), source, packed, packed->columns - column);
    to += (size_t)packed_panel_floats(packed);
  }
  return true;
}

bool pack_wide(float* to, const float* from, const Matrices* source, const Packed* packed, Span panels) {
  const int32_t depth = packed->depth;
  const size_t panel_floats = (size_t)packed_panel_floats(packed);
  const bool by_rows = !source->transposed;
  for (int32_t row = 0; row < depth; row += by_rows ? ROW_BLOCK : depth) {
    for (int32_t index = panels.begin; index < panels.end; index++) {
      const int32_t columns = min_i32(PANEL_COLUMNS, packed->columns - index * PANEL_COLUMNS);
      const float* first = from + index * PANEL_COLUMNS * column_stride_of(source);
      float* panel = to + (index - panels.begin) * panel_floats;
      if (row == 0) FILL_ZEROS(panel, by_rows || columns == PANEL_COLUMNS ? 8 : (int32_t)panel_floats);
      if (by_rows) {
        pack_rows(panel + 8 + 8 * row, first + row * source->stride, min_i32(ROW_BLOCK, depth - row), source->stride,
                  columns);
      } else {
        copy_matrix(panel + 8, row_major(PANEL_COLUMNS), first, column_major(source->stride), depth, columns);
      }
    }
  }
  return true;
}

typedef struct {
  const Matrices* source;
  const Packed* packed;
  bool* is_spoiled;
} Packing;

// An item is a panel.
static void pack_items(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Packing* job = context;
  const Packed* packed = job->packed;
  const int32_t panels = packed_panels(packed);
  while (begin < end) {
    const int32_t first = begin % panels;
    const int32_t count = min_i32(end - begin, panels - first);
    float* to = packed->data + begin * (size_t)packed_panel_floats(packed);
    const float* from = job->source->data + begin / panels * job->source->step;
    if (!packed->format->pack(to, from, job->source, packed, (Span){first, first + count})) *job->is_spoiled = true;
    begin += count;
  }
}

bool pack_all_panels(const Matrices* source, const Packed* packed) {
  bool is_spoiled = false;
  parallel_for(source->count * packed_panels(packed), 8 * (float)packed->depth, pack_items,
               &(Packing){source, packed, &is_spoiled});
  return !is_spoiled;
}

Status unreverse_matrix(Scratch* scratch, const float** data, int32_t taps, int32_t rows, int32_t columns) {
  View stored = view_dense(*data, 4, 3, (int32_t[]){taps, columns, rows / taps});
  view_slice(&stored, 0, taps - 1, taps, -1);
  const View plain = view_permuted(&stored, (int32_t[]){0, 2, 1});
  float* copy = NULL;
  SCRATCH(scratch, copy, (double)rows * columns);
  copy_view_out(copy, &plain);
  *data = copy;
  return OK;
}

CachedWeights cached_packing(const Matrices* source, const Packed* packed, double floats) {
  if (!source->is_tensor) return (CachedWeights){0};
  const int32_t taps = packed->format->depends_on_taps ? packed->taps : 1;
  const WeightLayout layout = {packed->format,
                               {source->count, source->transposed, source->stride, source->step, taps, packed->depth,
                                packed->columns, source->reversed_taps}};
  return weight_cache_get(source->data, layout, floats * sizeof(float));
}

static Status pack(Scratch* scratch, const Matrices* given, Packed* packed, bool is_required) {
  const int32_t depth = packed->depth;
  Matrices source = with_strides(*given, depth, packed->columns);
  const double floats = source.count * packed_floats(packed);
  // Many small matrices would be mostly padding.
  source.is_tensor &= floats < 2.0 * source.count * depth * packed->columns + 65536;
  const CachedWeights cached = cached_packing(&source, packed, floats);
  packed->data = cached.data;
  if (cached.is_packed || (!cached.data && !is_required)) return OK;
  if (!packed->data) SCRATCH(scratch, packed->data, floats);
  if (source.reversed_taps) TRY(unreverse_matrix(scratch, &source.data, source.reversed_taps, depth, packed->columns));
  pack_all_panels(&source, packed);
  return OK;
}

Status pack_matrices(Scratch* scratch, const Matrices* source, Packed* packed) {
  return pack(scratch, source, packed, true);
}

Status pack_into_cache(Scratch* scratch, const Matrices* source, Packed* packed) {
  return pack(scratch, source, packed, false);
}
