// Products that use each weight once or a few times, and so read both operands where they lie: a vector and a matrix
// either way round, a few rows, and tiny matrices.
#include "base/parallel.h"
#include "engines/copy/copy_plane.h"
#include "engines/gemm/lanes.h"
#include "engines/gemm/product.h"

// Up to this many rows cost less in place than in a tile.
#define FEW_ROWS 3
// The instructions that it takes to pack a small matrix and to start a tile.
#define TILE_OVERHEAD 700
// Shorter dot products are mostly sums across lanes, which a narrow tile shares among rows.
#define LONG_DOT 64
// The values of a matrix that the dot products of a work item read: half of L1.
#define DOT_FLOATS 4096
// The columns of a work item that combines rows: long enough for the hardware's prefetch. Their sums stay in L1.
#define STRIP 128
#define MAX_COLUMNS 1024
// The rows of `b` that are added at once.
#define STREAMS 4

// The results in some rows and columns of one product.
typedef struct {
  const float* a;
  const float* b;
  float* out;
  Span rows;
  Span columns;
} Part;

typedef void MultiplyPart(const Gemm* product, const Part* part);

// Sums in registers, four columns at a time.
static void multiply_tiny(const Gemm* product, const Part* part) {
  const int32_t a_step = column_stride_of(&product->a);
  const int32_t b_step = row_stride_of(&product->b);
  const int32_t across = column_stride_of(&product->b);
  for (int32_t column = 0; column < product->columns; column += 4) {
    const int32_t last = min_i32(3, product->columns - 1 - column);
    for (int32_t row = part->rows.begin; row < part->rows.end; row++) {
      const float* a = part->a + row * row_stride_of(&product->a);
      const float* b = part->b + column * across;
      v128_t sum = splat(0);
      NO_UNROLL for (int32_t left = product->depth; left > 0; left--, a += a_step, b += b_step) {
        const v128_t w = across == 1 ? wasm_v128_load(b) : gather_strided(b, across, last);
        sum = madd(wasm_v128_load32_splat(a), w, sum);
      }
      store_lanes(part->out + row * product->out_stride + column, sum, last + 1);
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

// For operands that both run along the depth.
static void multiply_by_dots(const Gemm* product, const Part* part) {
  const int32_t depth = product->depth;
  // What follows a row may be NaN, which a factor of zero would not cancel.
  const v128_t in_tail = first_lanes((depth - 1) % 4 + 1);
  for (int32_t row = part->rows.begin; row < part->rows.end; row++) {
    const float* a = part->a + row * row_stride_of(&product->a);
    for (int32_t column = part->columns.begin; column < part->columns.end; column++) {
      const float* b = part->b + column * product->b.stride;
      int32_t k = depth & ~15;
      v128_t sum = k ? long_dot(a, b, k) : splat(0);
      NO_UNROLL for (; k < depth; k += 4) {
        const v128_t terms = wasm_f32x4_mul(wasm_v128_load(a + k), wasm_v128_load(b + k));
        sum = wasm_f32x4_add(sum, k + 4 < depth ? terms : wasm_v128_and(terms, in_tail));
      }
      sum = wasm_f32x4_add(sum, wasm_i64x2_shuffle(sum, sum, 1, 0));
      sum = wasm_f32x4_add(sum, wasm_i32x4_shuffle(sum, sum, 1, 0, 3, 2));
      wasm_v128_store32_lane(part->out + row * product->out_stride + column, sum, 0);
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

// For a transposed matrix times a column, which is that column as a row times the matrix as it lies.
static void combine_columns(const Gemm* product, const Part* part) {
  Gemm mirror = {.depth = product->depth, .a = product->b, .b = product->a};
  mirror.a.transposed = !mirror.a.transposed;
  combine_rows(&mirror, &(Part){part->b, part->a, part->out, part->columns, part->rows});
}

// A work item is a strip of one product, along the longer side of its result.
typedef struct {
  MultiplyPart* multiply;
  int32_t strip;
  const Gemm* product;
  bool cuts_rows;
  int32_t strips;
  int32_t first_batch;
} Job;

static Job choose_job(const Gemm* product) {
  const bool few_rows = product->rows <= FEW_ROWS;
  const bool is_column = product->columns == 1;
  const bool is_tiny = (double)product->rows * divide_up(product->columns, 4) * (8.0 * product->depth + 16) <
                       TILE_OVERHEAD + (double)product->depth * product->columns;
  const bool are_dots = column_stride_of(&product->a) == 1 && row_stride_of(&product->b) == 1;
  if (product->integers) return (Job){0};
  if (are_dots && (few_rows || (is_column && (is_tiny || product->depth >= LONG_DOT)))) {
    return (Job){.multiply = multiply_by_dots, .strip = divide_up(DOT_FLOATS, product->depth)};
  }
  if (is_tiny && (product->columns <= 16 || !few_rows) && product->depth < LONG_DOT) {
    return (Job){.multiply = multiply_tiny, .strip = INT32_MAX};
  }
  if (few_rows && !product->b.transposed) return (Job){.multiply = combine_rows, .strip = STRIP};
  if (is_column && product->a.transposed && product->out_stride == 1) {
    return (Job){.multiply = combine_columns, .strip = STRIP};
  }
  return (Job){0};
}

bool is_best_in_place(const Gemm* product) { return choose_job(product).multiply; }

static void multiply_strips(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Job* job = context;
  const Gemm* product = job->product;
  int32_t first = begin % job->strips;
  for (int32_t batch = job->first_batch + begin / job->strips; begin < end; batch++) {
    // Dot products of a few rows take one strip at a time, which then stays in L1.
    const int32_t last = min_i32(job->strips, first + end - begin);
    const int32_t at_once = job->multiply == multiply_by_dots && !job->cuts_rows ? 1 : last - first;
    for (; first < last; first += at_once, begin += at_once) {
      Part part = {a_of_batch(product, batch),
                   b_of_batch(product, batch),
                   out_of_batch(product, batch),
                   rows_in_band(product, batch),
                   {0, product->columns}};
      Span* cut = job->cuts_rows ? &part.rows : &part.columns;
      cut->end =
          (int32_t)__builtin_elementwise_min((int64_t)cut->end, cut->begin + (int64_t)(first + at_once) * job->strip);
      cut->begin += first * job->strip;
      job->multiply(product, &part);
    }
    first = 0;
  }
}

void multiply_in_place(const Gemm* product) {
  Job job = choose_job(product);
  const Span batches = batches_in_band(product);
  const int32_t rows = min_i32(product->rows, product->band.end - product->band.begin);
  job.product = product;
  job.cuts_rows = product->columns == 1;
  job.strips = divide_up(job.cuts_rows ? rows : product->columns, job.strip);
  job.first_batch = batches.begin;
  const float cycles = (float)rows * (float)product->columns * (2 + 0.25F * (float)product->depth) / (float)job.strips;
  parallel_for((batches.end - batches.begin) * job.strips, 20 + cycles, multiply_strips, &job);
}
