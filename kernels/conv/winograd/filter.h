// The filter of a Winograd convolution: one packed matrix for each of its points.
#pragma once

#include "engines/gemm/pack.h"
#include "kernels/conv/convolution.h"
#include "kernels/conv/winograd/tiling.h"

// The columns that are transformed at once: a cache line of each of the filter's rows.
#define SLAB_COLUMNS 16

// Where the matrix for a point of the input lies among the others. Those that a smaller tile needs come first.
int32_t matrix_slot(const Tiling* tiling, int32_t down, int32_t across);

// The matrices up to the last that the tiling needs.
int32_t matrix_count(const Tiling* tiling);

typedef struct {
  const Tiling* tiling;
  Packed packed;  // the first matrix, which the others follow; without data if they are made slab by slab
  size_t matrix_floats;
  int32_t slab_floats;
  int32_t slabs;
  // What the transform needs.
  Matrices taps;  // of the folded filter
  float factors[2][MAX_POINTS][MAX_TAPS];
  float* buffers;  // one for each thread
} Filter;

// Takes the matrices from the weight cache, or makes them. Those that would take more than `most_bytes` of scratch
// are left to transform_slab.
Status prepare_filter(Scratch* scratch, const Convolution* conv, const Tiling* tiling, double most_bytes,
                      Filter* filter);

typedef void SlabUser(const void* context, int32_t slab, int32_t down, int32_t across, const float* panels);

// Makes a slab of the matrix for each point of the input in turn, and hands it to `use` while it is in the cache.
void transform_slab(const Filter* filter, int32_t slab, int thread, SlabUser* use, const void* context);

// The least that combine_taps takes.
#define COMBINED_FLOATS 32

// Sets `count` floats to the sum of `taps` runs that lie `stride` apart, each times its factor.
void combine_taps(float* to, const float* from, int32_t stride, const float* factors, int32_t taps, int32_t count);
