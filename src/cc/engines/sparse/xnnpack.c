#include "engines/sparse/xnnpack.h"

#include "base/weight_cache.h"
#include "engines/sparse/microkernels.h"
#include "simd/simd.h"

// The source is included so that its loops for fewer rows, which are most of it, are optimised away. Unlike the
// microkernels for x86, these keep NaN. XNNPACK's headers have a function named round_up too.
#define round_up xnn_round_up
// NOLINTBEGIN(bugprone-suspicious-include)
#if HAS_FMA
#include <f32-spmm/gen/f32-spmm-32x1-minmax-wasmrelaxedsimd-arm.c>
#define XNN_SPARSE_TILE xnn_f32_spmm_minmax_ukernel_32x1__wasmrelaxedsimd_arm
#else
#include <f32-spmm/gen/f32-spmm-32x1-minmax-wasmsimd-arm.c>
#define XNN_SPARSE_TILE xnn_f32_spmm_minmax_ukernel_32x1__wasmsimd_arm
#endif
// NOLINTEND(bugprone-suspicious-include)
#undef round_up

// Backwards, since each jump leads to the next weight.
static void fill_xnn_matrix(const SparseMatrix* matrix, const XnnMatrix* packed) {
  for (int32_t column = matrix->columns - 1, slot = matrix->count, next = 0; column >= 0; column--) {
    const int32_t end = slot;
    for (int32_t section = sparse_sections(matrix) - 1; section >= 0; section--) {
      const int32_t* segment = matrix->starts + section * matrix->columns + column;
      NO_UNROLL for (int32_t i = segment[1] - 1; i >= segment[0]; i--) {
        const int32_t offset = (section * SPARSE_SECTION + matrix->places[i]) * SPARSE_ROWS;
        packed->weights[column + slot] = matrix->weights[i];
        packed->jumps[--slot] = (next - offset) * (int32_t)sizeof(float);
        next = offset;
      }
    }
    packed->weights[column + slot] = 0;
    packed->counts[column] = end - slot;
    packed->firsts[column] = slot;
    packed->offsets[column] = next;
  }
}

Status pack_for_xnnpack(Scratch* scratch, const SparseMatrix* matrix, XnnMatrix* packed) {
  static const char FORMAT;
  const double bytes = sizeof(float) * (2.0 * matrix->count + 4.0 * matrix->columns);
  const WeightLayout layout = {.format = &FORMAT, .params = {matrix->depth, matrix->columns}};
  const CachedWeights cached = weight_cache_get(matrix->starts, layout, bytes);
  packed->weights = cached.data ? cached.data : scratch_take(scratch, bytes);
  if (!packed->weights) return FAILED;
  packed->jumps = (int32_t*)packed->weights + matrix->count + matrix->columns;
  packed->firsts = packed->jumps + matrix->count;
  packed->offsets = packed->firsts + matrix->columns;
  packed->counts = (uint32_t*)packed->offsets + matrix->columns;
  if (!cached.is_packed) fill_xnn_matrix(matrix, packed);
  return OK;
}

__attribute__((flatten)) void multiply_with_xnnpack(const XnnMatrix* matrix, Span columns, const float* inputs,
                                                    float* sums) {
  static const union xnn_f32_minmax_params UNBOUNDED = {.scalar = {-__builtin_inff(), __builtin_inff()}};
  const int32_t column = columns.begin;
  const int32_t first = matrix->firsts[column];
  XNN_SPARSE_TILE(XNN_SPARSE_ROWS * sizeof(float), columns.end - column, inputs + matrix->offsets[column],
                  matrix->weights + first + column, matrix->jumps + first, matrix->counts + column, sums,
                  SPARSE_ROWS * sizeof(float), &UNBOUNDED);
}
