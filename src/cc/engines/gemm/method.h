// How a product is computed. Each method sums in its own order, so the choice rests on the whole product's shape and
// options alone, and never on the band, the threads or the weight cache.
#pragma once

#include "engines/gemm/formats.h"

typedef enum {
  DRIVER_TILES,  // on packed weights; all others read both operands in place
  DRIVER_DOTS,
  DRIVER_TINY,
  DRIVER_ROW_SUMS,
  DRIVER_COLUMN_SUMS,
  DRIVER_ZEROS,  // the depth is 0
} Driver;

// Up to this many rows cost less in place than in a tile.
#define FEW_ROWS 3

// A deep product is summed in sections of this depth, which keeps its rows in the cache and its sums accurate.
#define SECTION_DEPTH 2048

typedef struct {
  // It takes tiles of ROUNDED_FORMAT, unless the weights' values forbid that. The rest is what it does otherwise.
  bool is_rounded;
  bool in_sections;
  Driver driver;
  const Format* format;  // for DRIVER_TILES
  int32_t run;           // of each tap, if that has a bearing on the order of the sums, and else 0
} GemmMethod;

typedef struct Gemm Gemm;

GemmMethod choose_gemm_method(const Gemm* product);

// For a float32 matrix of `taps` runs.
const Format* choose_format(int32_t taps, int32_t run, int32_t columns);

// The part of a product's time that rounding leaves. It is 1 where the options forbid it, or it does not pay.
float rounded_share(uint32_t options, int32_t rows, int32_t taps, int32_t run, int32_t columns);

// Two methods have the same name only if they give the same bits. It stays valid until the next call.
const char* gemm_method_name(const GemmMethod* method);
