// Products that use each weight once or a few times, and so read both operands where they lie: a vector and a matrix
// either way round, a few rows, and tiny matrices.
#include "base/parallel.h"
#include "engines/copy/copy_plane.h"
#include "engines/gemm/lanes.h"
#include "engines/gemm/product.h"

// The values of a matrix that the dot products of a work item read: half of L1.
#define DOT_FLOATS 4096
// The columns of a work item that combines rows: long enough for the hardware's prefetch. Their sums stay in L1.
#define STRIP 128
#define MAX_COLUMNS 1024
// The rows of `b` that are added at once.
#define STREAMS 4

// The results in some rows and columns of some products that follow each other.
typedef struct {
  const float* a;
  const float* b;
  float* out;
  Span rows;
  Span columns;
  int32_t batches;  // above 1 only for tiny products
} Part;

typedef void MultiplyPart(const Gemm* product, const Part* part);

static int32_t batch_step(const Matrices* matrices) { return matrices->count == 1 ? 0 : matrices->step; }

// Sums in registers, four columns at a time. The loop over the batches is the longest, so it lies inside.
static void multiply_tiny(const Gemm* product, const Part* part) {
  const Gemm p = *product;
  const int32_t across = column_stride_of(&p.b);
  for (int32_t column = 0; column < p.columns; column += 4) {
    const int32_t last = min_i32(3, p.columns - 1 - column);
    for (int32_t row = part->rows.begin; row < part->rows.end; row++) {
      const float* first_a = part->a + row * row_stride_of(&p.a);
      const float* first_b = part->b + column * across;
      float* out = part->out + row * p.out_stride + column;
      NO_UNROLL for (int32_t batches = part->batches; batches > 0; batches--) {
        const float* a = first_a;
        const float* b = first_b;
        v128_t sum = splat(0);
        NO_UNROLL for (int32_t left = p.depth; left > 0;
                       left--, a += column_stride_of(&p.a), b += row_stride_of(&p.b)) {
          sum = madd(wasm_v128_load32_splat(a), across == 1 ? wasm_v128_load(b) : gather_strided(b, across, last), sum);
        }
        store_lanes(out, sum, last + 1);
        first_a += batch_step(&p.a);
        first_b += batch_step(&p.b);
        out += p.rows * p.out_stride;
      }
    }
  }
}

// Four lanes that add up to the dot product of `count` values, a multiple of 16.
NOINLINE static v128_t long_dot(const float* a, const float* b, int32_t count) {
  v128_t sums[4] = {0};
  NO_UNROLL for (const float* const end = a + count; a != end; a += 16, b += 16) {
    UNROLL for (int i = 0; i < 4; i++) sums[i] = madd(wasm_v128_load(a + 4 * i), wasm_v128_load(b + 4 * i), sums[i]);
    OPAQUE(a);
    OPAQUE(b);
  }
  return wasm_f32x4_add(wasm_f32x4_add(sums[0], sums[1]), wasm_f32x4_add(sums[2], sums[3]));
}

// `count` dot products, whose operands and results are each a step apart.
NOINLINE static void dots(const float* a, const float* b, float* out, int32_t depth, int32_t count,
                          const int32_t steps[3]) {
  // What follows a row may be NaN, which a factor of zero would not cancel.
  const v128_t in_tail = first_lanes((depth - 1) % 4 + 1);
  const int32_t tail = (depth - 1) & ~3;
  NO_UNROLL for (; count > 0; count--, a += steps[0], b += steps[1], out += steps[2]) {
    v128_t sum = wasm_v128_and(in_tail, wasm_f32x4_mul(wasm_v128_load(a + tail), wasm_v128_load(b + tail)));
    NO_UNROLL for (int32_t k = tail & ~15; k < tail; k += 4) sum =
        madd(wasm_v128_load(a + k), wasm_v128_load(b + k), sum);
    if (tail >= 16) sum = wasm_f32x4_add(sum, long_dot(a, b, tail & ~15));
    sum = wasm_f32x4_add(sum, wasm_i64x2_shuffle(sum, sum, 1, 0));
    wasm_v128_store32_lane(out, wasm_f32x4_add(sum, wasm_i32x4_shuffle(sum, sum, 1, 0, 3, 2)), 0);
  }
}

// For operands that both run along the depth. The innermost loop is over the batches, or else the longer side.
static void multiply_by_dots(const Gemm* product, const Part* part) {
  const int32_t a_stride = row_stride_of(&product->a);
  const int32_t steps[3][3] = {
      {batch_step(&product->a), batch_step(&product->b), product->rows * product->out_stride},
      {a_stride, 0, product->out_stride},
      {0, product->b.stride, 1},
  };
  int32_t counts[3] = {part->batches, part->rows.end - part->rows.begin, part->columns.end - part->columns.begin};
  const int inner = part->batches > 1 ? 0 : product->columns == 1 ? 1 : 2;
  const int32_t count = counts[inner];
  counts[inner] = 1;
  for (int32_t row = part->rows.begin; row < part->rows.begin + counts[1]; row++) {
    for (int32_t column = part->columns.begin; column < part->columns.begin + counts[2]; column++) {
      dots(part->a + row * a_stride, part->b + column * product->b.stride,
           part->out + row * product->out_stride + column, product->depth, count, steps[inner]);
    }
  }
}

// Rows of `b`, each times its factor in a row of `a`, to be added to that row's sums.
typedef struct {
  const float* a;
  int32_t a_row_stride;
  int32_t a_gap;
  const float* b;
  int32_t b_gap;
  int32_t columns;
} Terms;

ALWAYS_INLINE void add_terms(float* sums, const Terms* terms, int rows, int streams) {
  v128_t factors[2][STREAMS];
  const float* b[STREAMS];
  UNROLL for (int s = 0; s < streams; s++) {
    b[s] = terms->b + s * terms->b_gap;
    UNROLL for (int r = 0; r < rows; r++) factors[r][s] = splat(terms->a[r * terms->a_row_stride + s * terms->a_gap]);
  }
  NO_UNROLL for (const float* const end = sums + terms->columns;;) {
    UNROLL for (int i = 0; i < 16; i += 4) {
      v128_t w[STREAMS];
      UNROLL for (int s = 0; s < streams; s++) w[s] = wasm_v128_load(b[s] + i);
      UNROLL for (int r = 0; r < rows; r++) {
        v128_t sum = wasm_f32x4_mul(factors[r][0], w[0]);
        UNROLL for (int s = 1; s < streams; s++) sum = madd(factors[r][s], w[s], sum);
        wasm_v128_store(sums + r * MAX_COLUMNS + i, wasm_f32x4_add(sum, wasm_v128_load(sums + r * MAX_COLUMNS + i)));
      }
      if (sums + i + 4 >= end) return;
    }
    sums += 16;
    OPAQUE(sums);
    UNROLL for (int s = 0; s < streams; s++) {
      b[s] += 16;
      OPAQUE(b[s]);
    }
  }
}

NOINLINE static void add_streams_to_two(float* sums, const Terms* terms) { add_terms(sums, terms, 2, STREAMS); }
NOINLINE static void add_streams(float* sums, const Terms* terms) { add_terms(sums, terms, 1, STREAMS); }
NOINLINE static void add_one_row(float* sums, const Terms* terms) { add_terms(sums, terms, 1, 1); }

// For a `b` that is not transposed. The rows that are added at once lie far apart, so that each stream runs straight
// through memory: the hardware's prefetch loses track of several in one page.
static void combine_rows(const Gemm* product, const Part* part) {
  _Alignas(16) float sums[FEW_ROWS][MAX_COLUMNS];
  const int32_t rows = part->rows.end - part->rows.begin;
  const int32_t gap = product->depth / STREAMS;
  const int32_t a_step = column_stride_of(&product->a);
  Terms terms = {.a_row_stride = row_stride_of(&product->a), .a_gap = gap * a_step, .b_gap = gap * product->b.stride};
  for (int32_t column = part->columns.begin; column < part->columns.end; column += terms.columns) {
    terms.columns = min_i32(MAX_COLUMNS, part->columns.end - column);
    for (int32_t row = 0; row < rows; row++) FILL_ZEROS(&sums[row][0], round_up(terms.columns, 4));
    for (int32_t k = 0; k < product->depth; k = k + 1 == gap ? STREAMS * gap : k + 1) {
      terms.b = part->b + k * product->b.stride + column;
      for (int32_t row = 0; row < rows;) {
        terms.a = part->a + (part->rows.begin + row) * terms.a_row_stride + k * a_step;
        const bool is_pair = k < gap && row + 1 < rows;
        (is_pair ? add_streams_to_two : k < gap ? add_streams : add_one_row)(sums[row], &terms);
        row += 1 + is_pair;
      }
    }
    for (int32_t row = 0; row < rows; row++) {
      copy_bytes(part->out + (part->rows.begin + row) * product->out_stride + column, sums[row],
                 terms.columns * sizeof(float));
    }
  }
}

// For a transposed matrix times a column, which is that column as a row times the matrix as it lies. The results must
// be adjacent.
static void combine_columns(const Gemm* product, const Part* part) {
  Gemm mirror = {.depth = product->depth, .a = product->b, .b = product->a};
  mirror.a.transposed = !mirror.a.transposed;
  combine_rows(&mirror, &(Part){part->b, part->a, part->out, part->columns, part->rows, 1});
}

// A work item is a strip of one product, along the longer side of its result.
typedef struct {
  MultiplyPart* multiply;
  int32_t strip;
  const Gemm* product;
  int32_t batches_at_once;
  int32_t strips;
  int32_t first_batch;
} Job;

static Job job_for(const Gemm* product) {
  switch (product->method.driver) {
    case DRIVER_DOTS:
      return (Job){.multiply = multiply_by_dots, .strip = divide_up(DOT_FLOATS, product->depth)};
    case DRIVER_TINY:
      return (Job){.multiply = multiply_tiny, .strip = INT32_MAX};
    case DRIVER_ROW_SUMS:
      return (Job){.multiply = combine_rows, .strip = STRIP};
    default:
      return (Job){.multiply = combine_columns, .strip = STRIP};
  }
}

static void multiply_strips(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Job* job = context;
  const Gemm* product = job->product;
  while (begin < end) {
    const int32_t batch = job->first_batch + begin / job->strips;
    const int32_t first = begin % job->strips;
    Part part = {a_of_batch(product, batch),   b_of_batch(product, batch), out_of_batch(product, batch),
                 rows_in_band(product, batch), {0, product->columns},      1};
    // The dot products of a few rows take one strip at a time, which then stays in L1.
    const int32_t strips =
        job->multiply == multiply_by_dots && product->columns > 1 ? 1 : min_i32(job->strips - first, end - begin);
    if (job->strips > 1) {
      Span* cut = product->columns == 1 ? &part.rows : &part.columns;
      cut->begin += first * job->strip;
      cut->end = min_i32(cut->end, cut->begin + strips * job->strip);
    } else if (part.rows.begin == 0) {
      part.batches =
          max_i32(1, min_i32(min_i32(job->batches_at_once, end - begin), product->band.end / product->rows - batch));
    }
    job->multiply(product, &part);
    begin += strips * part.batches;
  }
}

void multiply_in_place(const Gemm* product) {
  Job job = job_for(product);
  const Span batches = batches_in_band(product);
  const int32_t rows = min_i32(product->rows, product->band.end - product->band.begin);
  job.product = product;
  const bool are_evenly_spaced = !product->a_of_batch && !product->b_of_batch;
  if (are_evenly_spaced && (job.multiply == multiply_tiny || job.multiply == multiply_by_dots)) {
    job.batches_at_once = DOT_FLOATS / product->depth / (product->rows + product->columns);
  }
  job.strips = divide_up(product->columns == 1 ? rows : product->columns, job.strip);
  job.first_batch = batches.begin;
  const float cycles = (float)rows * (float)product->columns * (2 + 0.25F * (float)product->depth) / (float)job.strips;
  parallel_for((batches.end - batches.begin) * job.strips, 20 + cycles, multiply_strips, &job);
}
