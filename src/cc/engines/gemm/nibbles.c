#include "engines/gemm/nibbles.h"

#include "base/parallel.h"
#include "engines/gemm/lanes.h"
#include "engines/gemm/product.h"
#include "engines/gemm/tile.h"

// A block of widened weights stays in L2 while all rows pass by it.
#define BLOCK_FLOATS (64 * 1024)
#define USUAL_ZERO_POINT 8

// Nibble j of four is taken by a mask alone, which leaves it 16^j times too large. Its factor makes up for that.
// The masks are loaded, since V8 would build a constant anew at each use.
static volatile const uint32_t MASKS[4] = {0xf, 0xf0, 0xf00, 0xf000};
#define FACTORS wasm_f32x4_const(1, 0x1p-4F, 0x1p-8F, 0x1p-12F)

typedef struct {
  Gemm product;
  Nibbles b;
  int32_t row;
  int32_t block_panels;
  // Either one row, as for each section its sum and then its values times their factors, or each thread's block.
  float* memory;
  size_t block_floats;
} Job;

static const uint32_t* panel_words(const Nibbles* b, int32_t panel) {
  return b->words + (size_t)panel * b->sections * b->section_words * PANEL_COLUMNS;
}

static const float* panel_scales(const Nibbles* b, int32_t panel) {
  return b->scales + ((size_t)panel * b->sections * PANEL_COLUMNS << b->has_zero_points);
}

static inline v128_t zero_points_after(const Nibbles* b, const float* scales) {
  return b->has_zero_points ? wasm_v128_load(scales + PANEL_COLUMNS) : splat(USUAL_ZERO_POINT);
}

static void prepare_row(const Job* job) {
  const float* from = job->product.a.data + (size_t)job->row * job->product.depth;
  float* to = job->memory;
  for (int32_t section = 0, k = 0; section < job->b.sections; section++) {
    float* header = to;
    v128_t sum = splat(0);
    to += 4;
    NO_UNROLL for (int32_t i = 0; i < 2 * job->b.section_words; i++, k += 4, to += 4) {
      const v128_t x = load_or_zeros(from, k, job->product.depth);
      sum = wasm_f32x4_add(sum, x);
      wasm_v128_store(to, wasm_f32x4_mul(x, FACTORS));
    }
    sum = wasm_f32x4_add(sum, wasm_i64x2_shuffle(sum, sum, 1, 0));
    wasm_v128_store(header, wasm_f32x4_add(sum, wasm_i32x4_shuffle(sum, sum, 1, 0, 3, 2)));
  }
}

// An item is a panel, for one row. A section gives scale * (the sum of x * nibble - zero point * the sum of x).
NOINLINE static void multiply_row(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Job* job = context;
  const Nibbles b = job->b;
  const uint32_t* w = panel_words(&b, begin);
  const float* scales = panel_scales(&b, begin);
  v128_t masks[4];
  UNROLL for (int j = 0; j < 4; j++) masks[j] = wasm_u32x4_splat(MASKS[j]);
  NO_UNROLL for (int32_t column = begin * PANEL_COLUMNS; column < end * PANEL_COLUMNS; column += PANEL_COLUMNS) {
    const float* x = job->memory;
    v128_t totals[2] = {0};
    NO_UNROLL for (int32_t section = 0; section < b.sections; section++) {
      // Even and odd nibbles have sums of their own, so that four are in flight.
      v128_t sums[2][2] = {0};
      UNROLL for (int half = 0; half < 2; half++) {
        sums[0][half] = wasm_f32x4_mul(wasm_v128_load(x), zero_points_after(&b, scales + 4 * half));
      }
      x += 4;
      NO_UNROLL for (const float* const x_end = x + 8 * b.section_words; x != x_end; x += 8, w += 8) {
        OPAQUE(x);
        OPAQUE(w);
        UNROLL for (int upper = 0; upper < 2; upper++) {
          // The masks ignore the upper halves of the words, so a load two bytes further on stands for a shift.
          const char* from = (const char*)w + 2 * upper;
          const v128_t words[2] = {wasm_v128_load(from), wasm_v128_load(from + 16)};
          UNROLL for (int j = 0; j < 4; j++) {
            const v128_t value = splat_from(x + 4 * upper + j);
            UNROLL for (int half = 0; half < 2; half++) {
              const v128_t weights = wasm_f32x4_convert_i32x4(wasm_v128_and(words[half], masks[j]));
              sums[j % 2][half] = nmadd(value, weights, sums[j % 2][half]);
              IN_ORDER(sums[j % 2][half]);
            }
          }
        }
      }
      UNROLL for (int half = 0; half < 2; half++) {
        const v128_t negated = wasm_f32x4_add(sums[0][half], sums[1][half]);
        totals[half] = nmadd(negated, wasm_v128_load(scales + 4 * half), totals[half]);
      }
      scales += PANEL_COLUMNS << b.has_zero_points;
    }
    float* out = job->product.out + (size_t)job->row * job->product.columns + column;
    const int32_t left = job->product.columns - column;
    store_lanes(out, totals[0], left);
    if (left > 4) store_lanes(out + 4, totals[1], left - 4);
  }
}

// Writes a panel of WIDE_FORMAT, and may run on for the padding of the last section.
NOINLINE static void widen_panel(float* to, const Nibbles* b, int32_t panel) {
  const uint32_t* w = panel_words(b, panel);
  const float* scales = panel_scales(b, panel);
  const v128_t mask = wasm_u32x4_splat(MASKS[0]);
  UNROLL for (int half = 0; half < 2; half++, to += 4) wasm_v128_store(to, splat(0));
  NO_UNROLL for (int32_t section = 0; section < b->sections; section++, scales += PANEL_COLUMNS << b->has_zero_points) {
    NO_UNROLL for (int32_t i = 0; i < 2 * b->section_words; i++, w += 4) {
      const int32_t column = i % 2 * 4;
      const v128_t zero_points = zero_points_after(b, scales + column);
      const v128_t factors = wasm_v128_load(scales + column);
      float* first = to + 64 * (i / 2) + column;
      OPAQUE(first);
      v128_t words = wasm_v128_load(w);
      UNROLL for (int k = 0; k < 8; k++, words = wasm_u32x4_shr(words, 4)) {
        const v128_t steps = wasm_f32x4_sub(wasm_f32x4_convert_i32x4(wasm_v128_and(words, mask)), zero_points);
        wasm_v128_store(first + 8 * k, wasm_f32x4_mul(steps, factors));
      }
    }
    to += 64 * b->section_words;
  }
}

// An item is a panel, for all rows of the band.
static void multiply_blocks(const void* context, int32_t begin, int32_t end, int thread) {
  const Job* job = context;
  const Gemm* product = &job->product;
  const Packed packed = packed_as(&WIDE_FORMAT, 1, product->depth, product->columns);
  float* panels = job->memory + thread * job->block_floats;
  for (int32_t count = 0; begin < end; begin += count) {
    count = min_i32(job->block_panels, end - begin);
    for (int32_t i = 0; i < count; i++)
      widen_panel(panels + i * (size_t)packed_panel_floats(&packed), &job->b, begin + i);
    const int32_t column = begin * PANEL_COLUMNS;
    const ColumnBlock block = {.packed = &packed,
                               .panels = panels,
                               .column = column,
                               .columns = min_i32(count * PANEL_COLUMNS, product->columns - column),
                               .out_stride = product->columns,
                               .epilogue = product->epilogue,
                               .options = product->options};
    const size_t row = product->band.begin;
    multiply_rows(&block, product->a.data + row * product->depth, product->depth,
                  product->band.end - product->band.begin, product->out + row * product->columns + column);
  }
}

Status multiply_nibbles(Scratch* scratch, const Gemm* product, const Nibbles* b) {
  Job job = {.product = *product, .b = *b};
  const int32_t panels = divide_up(product->columns, PANEL_COLUMNS);
  const double depth = 8.0 * b->sections * b->section_words;
  const Span band = product->band;
  if (widens_in_registers(product->rows)) {
    SCRATCH(scratch, job.memory, depth + 4.0 * b->sections);
    for (job.row = band.begin; job.row < band.end; job.row++) {
      prepare_row(&job);
      parallel_for(panels, 2.5F * (float)depth, multiply_row, &job);
    }
    job.product.out_stride = product->columns;
    apply_epilogue(&job.product);
    return OK;
  }
  const double panel_floats = PANEL_COLUMNS * (1 + depth);
  // Few rows do not hide the way to L2 and back, so their block stays in L1.
  const int32_t block_floats = product->rows < 16 ? BLOCK_FLOATS / 16 : BLOCK_FLOATS;
  job.block_panels = clamp_i32((int32_t)(block_floats / panel_floats), 1, panels);
  SCRATCH(scratch, job.memory, panel_floats * job.block_panels * parallel_threads());
  job.block_floats = (size_t)panel_floats * job.block_panels;
  parallel_for(panels, (float)depth * (float)(3 + band.end - band.begin), multiply_blocks, &job);
  return OK;
}
