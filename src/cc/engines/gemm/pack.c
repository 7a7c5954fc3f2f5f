#include "engines/gemm/pack.h"

#include "base/parallel.h"
#include "base/weight_cache.h"
#include "engines/copy/copy.h"
#include "simd/simd.h"

// The rows that go to each panel in turn, so that the source's cache lines are used up while they are in L1.
#define ROW_BLOCK 32

typedef struct {
  Packed packed;
  const float* source;
  int32_t row_stride;
  int32_t column_stride;
  int32_t panels;  // of one matrix
} Packing;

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

static void pack_narrow_panel(float* to, const float* from, const Packing* job, int32_t columns) {
  const int32_t run = job->packed.run;
  for (int32_t tap = 0; tap < job->packed.taps; tap++) {
    for (int32_t i = 0; i < run; i += 4, to += 8) {
      const float* at = from + (tap * run + i) * job->row_stride;
      UNROLL for (int32_t lane = 0; lane < 8; lane++) {
        const bool inside = i + lane % 4 < run && lane / 4 < columns;
        to[lane] = inside ? at[lane % 4 * job->row_stride + lane / 4 * job->column_stride] : 0;
      }
    }
  }
}

static void pack_panels(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Packing* job = context;
  const Packed* packed = &job->packed;
  const int32_t depth = packed->taps * packed->run;
  const int32_t width = packed_panel_columns(packed);
  const size_t panel_floats = (size_t)packed_panel_floats(packed);
  const bool by_rows = !packed->narrow && job->column_stride == 1;
  for (int32_t row = 0; row < depth; row += by_rows ? ROW_BLOCK : depth) {
    for (int32_t panel = begin; panel < end; panel++) {
      const int32_t column = panel % job->panels * width;
      const int32_t columns = min_i32(width, packed->columns - column);
      const float* from = job->source + panel / job->panels * depth * packed->columns + column * job->column_stride;
      float* to = packed->data + panel * panel_floats;
      if (packed->narrow) {
        pack_narrow_panel(to, from, job, columns);
        continue;
      }
      if (row == 0) FILL_ZEROS(to, by_rows || columns == width ? 8 : (int32_t)panel_floats);
      if (by_rows) {
        pack_rows(to + 8 + 8 * row, from + row * job->row_stride, min_i32(ROW_BLOCK, depth - row), job->row_stride,
                  columns);
      } else {
        copy_plane(to + 8, from, &(Plane){depth, columns, 4, 32, 4, 4, (int32_t)(4U * job->column_stride)});
      }
    }
  }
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

Status pack_matrices(Scratch* scratch, const Matrices* source, Packed* packed) {
  // A narrow tile ends in sums across lanes, which a short depth does not repay.
  const int32_t depth = packed->taps * packed->run;
  packed->narrow = !packed->integers && packed->columns <= 4 && packed->run >= 3 && depth >= 8 * packed->columns;
  const double floats = source->count * packed_floats(packed);

  CachedWeights cached = {NULL, false};
  if (source->is_tensor) {
    static const char FORMAT = 0;
    const WeightLayout layout = {&FORMAT,
                                 {source->count, source->transposed, source->stride, packed->taps, packed->run,
                                  packed->columns, packed->narrow, source->reversed_taps}};
    cached = weight_cache_get(source->data, layout, floats * sizeof(float));
  }
  packed->data = cached.data;
  if (cached.is_packed) return OK;
  if (!packed->data) SCRATCH(scratch, packed->data, floats);

  const float* data = source->data;
  if (source->reversed_taps) TRY(unreverse_matrix(scratch, &data, source->reversed_taps, depth, packed->columns));
  const int32_t stride = source->stride ? source->stride : source->transposed ? depth : packed->columns;
  const Packing job = {
      .packed = *packed,
      .source = data,
      .row_stride = source->transposed ? 1 : stride,
      .column_stride = source->transposed ? stride : 1,
      .panels = divide_up(packed->columns, packed_panel_columns(packed)),
  };
  parallel_for(source->count * job.panels, (float)packed_panel_floats(packed), pack_panels, &job);
  return OK;
}
