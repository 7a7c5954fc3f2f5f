// Cumsum and Cumprod. A float32 total is kept in float64, so that it stays accurate along millions of elements.
#include "kernels/reduce/lines.h"

// A matrix is the [length, inner] elements of one `outer`. Up to this many stay in L1 while their columns are scanned.
#define SMALL_MATRIX 1024

typedef enum { ADD_F32, MULTIPLY_F32, ADD_I32, MULTIPLY_I32 } Step;

typedef struct {
  Lines lines;
  bool exclusive;
  bool reverse;
  const int32_t* x;
  int32_t* out;
} Scan;

// Four running totals: two pairs of float64, or int32 in `low` alone.
typedef struct {
  v128_t low;
  v128_t high;
} Totals;

ALWAYS_INLINE Totals first_totals(Step step) {
  const v128_t identity =
      step >= ADD_I32 ? wasm_i32x4_splat(step == MULTIPLY_I32) : wasm_f64x2_splat(step == MULTIPLY_F32);
  return (Totals){identity, identity};
}

// Takes `x` into the totals, and returns the output at its place.
ALWAYS_INLINE v128_t advance(Step step, bool exclusive, Totals* totals, v128_t x) {
  const Totals before = *totals;
  if (step >= ADD_I32) {
    totals->low = step == ADD_I32 ? wasm_i32x4_add(before.low, x) : wasm_i32x4_mul(before.low, x);
    return exclusive ? before.low : totals->low;
  }
  const v128_t low = wasm_f64x2_promote_low_f32x4(x);
  const v128_t high = wasm_f64x2_promote_low_f32x4(wasm_i64x2_shuffle(x, x, 1, 1));
  totals->low = step == ADD_F32 ? wasm_f64x2_add(before.low, low) : wasm_f64x2_mul(before.low, low);
  totals->high = step == ADD_F32 ? wasm_f64x2_add(before.high, high) : wasm_f64x2_mul(before.high, high);
  const Totals result = exclusive ? before : *totals;
  return wasm_i64x2_shuffle(wasm_f32x4_demote_f64x2_zero(result.low), wasm_f32x4_demote_f64x2_zero(result.high), 0, 2);
}

static NOINLINE void store_partial_rows(int32_t* out, const int32_t offsets[4], const v128_t rows[4], int32_t count) {
  NO_UNROLL for (int i = 0; i < 4; i++) store_lanes(out + offsets[i], rows[i], count);
}

ALWAYS_INLINE void scan_four_rows(Step step, const Scan* scan, int32_t first_row) {
  const int32_t length = scan->lines.length;
  const bool exclusive = scan->exclusive;
  const bool reverse = scan->reverse;
  const int32_t* x = scan->x;
  int32_t* out = scan->out;
  int32_t offsets[4];
  four_row_offsets(&scan->lines, first_row, offsets);
  Totals totals = first_totals(step);
  for (int32_t done = 0; done < length; done += 4) {
    const int32_t j = reverse ? ((length - 1) & ~3) - done : done;
    const int32_t count = length - j;
    v128_t tile[4];
    load_four_rows(x + j, offsets, tile);
    if (reverse) {
      UNROLL for (int i = 3; i >= 0; i--) {
        if (i < count) tile[i] = advance(step, exclusive, &totals, tile[i]);
      }
    } else {
      UNROLL for (int i = 0; i < 4; i++) tile[i] = advance(step, exclusive, &totals, tile[i]);
    }
    transpose_4x4(tile);
    if (count >= 4) {
      UNROLL for (int i = 0; i < 4; i++) wasm_v128_store(out + j + offsets[i], tile[i]);
    } else {
      store_partial_rows(out + j, offsets, (const v128_t[]){tile[0], tile[1], tile[2], tile[3]}, count);
    }
  }
}

// Four adjacent rows of 1 to 3 elements, as a vector for each column.
ALWAYS_INLINE void load_short_rows(const int32_t* x, int length, v128_t columns[4]) {
  if (length == 1) {
    columns[0] = wasm_v128_load(x);
  } else if (length == 2) {
    columns[0] = wasm_i32x4_shuffle(wasm_v128_load(x), wasm_v128_load(x + 4), 0, 2, 4, 6);
    columns[1] = wasm_i32x4_shuffle(wasm_v128_load(x), wasm_v128_load(x + 4), 1, 3, 5, 7);
  } else {
    load_four_rows(x, (const int32_t[]){0, 3, 6, 9}, columns);
  }
}

ALWAYS_INLINE void store_short_rows(int32_t* out, int length, v128_t columns[4]) {
  if (length == 1) {
    wasm_v128_store(out, columns[0]);
  } else if (length == 2) {
    wasm_v128_store(out, wasm_i32x4_shuffle(columns[0], columns[1], 0, 4, 1, 5));
    wasm_v128_store(out + 4, wasm_i32x4_shuffle(columns[0], columns[1], 2, 6, 3, 7));
  } else {
    columns[3] = columns[2];
    transpose_4x4(columns);
    // Each row overwrites the spare lane of the one before it.
    UNROLL for (int i = 0; i < 4; i++) store_lanes(out + 3 * i, columns[i], i < 3 ? 4 : 3);
  }
}

// The items [begin, end), each of four rows, for a constant `length` from 1 to 3.
ALWAYS_INLINE void scan_short_rows(Step step, const Scan* scan, int length, int32_t begin, int32_t end) {
  const bool exclusive = scan->exclusive;
  const bool reverse = scan->reverse;
  const int32_t* x = scan->x + 4 * length * begin;
  int32_t* out = scan->out + 4 * length * begin;
  NO_UNROLL for (int32_t item = begin; item < end; item++, x += 4 * length, out += 4 * length) {
    v128_t columns[4];
    load_short_rows(x, length, columns);
    Totals totals = first_totals(step);
    if (reverse) {
      UNROLL for (int i = length - 1; i >= 0; i--) columns[i] = advance(step, exclusive, &totals, columns[i]);
    } else {
      UNROLL for (int i = 0; i < length; i++) columns[i] = advance(step, exclusive, &totals, columns[i]);
    }
    store_short_rows(out, length, columns);
  }
}

// A row that is alone has nothing for the other lanes, and scalars take the same steps in half the time.
ALWAYS_INLINE void scan_one_row(Step step, const Scan* scan, int32_t row) {
  const int32_t length = scan->lines.length;
  const bool exclusive = scan->exclusive;
  const int32_t stride = scan->reverse ? -1 : 1;
  const int32_t first = row * length + (scan->reverse ? length - 1 : 0);
  const int32_t* x = scan->x + first;
  int32_t* out = scan->out + first;
  double total = step == MULTIPLY_F32;
  uint32_t whole = step == MULTIPLY_I32;
  NO_UNROLL for (int32_t left = length; left > 0; left--, x += stride, out += stride) {
    if (step >= ADD_I32) {
      const uint32_t next = step == ADD_I32 ? whole + *x : whole * *x;
      *out = (int32_t)(exclusive ? whole : next);
      whole = next;
    } else {
      const double next = step == ADD_F32 ? total + *(const float*)x : total * *(const float*)x;
      *(float*)out = (float)(exclusive ? total : next);
      total = next;
    }
  }
}

ALWAYS_INLINE void scan_strip(Step step, const Scan* scan, int32_t item) {
  const Lines lines = scan->lines;
  const bool exclusive = scan->exclusive;
  const int32_t column = item % lines.strips * LINE_STRIP;
  const int32_t count = min_i32(LINE_STRIP, lines.inner - column);
  const int32_t stride = scan->reverse ? -lines.inner : lines.inner;
  int32_t offset = (item / lines.strips * lines.length + (scan->reverse ? lines.length - 1 : 0)) * lines.inner + column;
  Totals totals[LINE_STRIP / 4];
  NO_UNROLL for (int32_t i = 0; 4 * i < count; i++) totals[i] = first_totals(step);
  for (int32_t j = 0; j < lines.length; j++, offset += stride) {
    const int32_t* x = scan->x + offset;
    int32_t* out = scan->out + offset;
    Totals* total = totals;
    int32_t left = count;
    NO_UNROLL for (; left >= 4; left -= 4, x += 4, out += 4) {
      wasm_v128_store(out, advance(step, exclusive, total++, wasm_v128_load(x)));
    }
    if (left > 0) store_lanes(out, advance(step, exclusive, total, wasm_v128_load(x)), left);
  }
}

// Scans `count` adjacent columns, a constant up to 4, in each of the matrices [begin, end). The totals stay in
// registers.
ALWAYS_INLINE void scan_columns(Step step, const Scan* scan, int32_t column, int count, int32_t begin, int32_t end) {
  const Lines lines = scan->lines;
  const bool exclusive = scan->exclusive;
  const int32_t stride = scan->reverse ? -lines.inner : lines.inner;
  const int32_t first = column + (scan->reverse ? (lines.length - 1) * lines.inner : 0);
  const int32_t* x = scan->x;
  int32_t* out = scan->out;
  NO_UNROLL for (int32_t matrix = begin; matrix < end; matrix++) {
    Totals totals = first_totals(step);
    int32_t offset = matrix * lines.length * lines.inner + first;
    NO_UNROLL for (int32_t left = lines.length; left > 0; left--, offset += stride) {
      store_lanes(out + offset, advance(step, exclusive, &totals, wasm_v128_load(x + offset)), count);
    }
  }
}

// For matrices that are small or at most a vector wide, where a strip's setup would outweigh its work.
ALWAYS_INLINE void scan_matrices(Step step, const Scan* scan, int32_t begin, int32_t end) {
  const int32_t inner = scan->lines.inner;
  const int32_t together = max_i32(1, SMALL_MATRIX / (scan->lines.length * inner));
  for (int32_t first = begin; first < end; first += together) {
    const int32_t stop = min_i32(first + together, end);
    NO_UNROLL for (int32_t column = 0; column < inner; column += 4) {
      if (inner == 2) {
        scan_columns(step, scan, 0, 2, first, stop);
      } else if (inner == 3) {
        scan_columns(step, scan, 0, 3, first, stop);
      } else {
        // The last four columns may overlap those before them, and write the same values again.
        scan_columns(step, scan, min_i32(column, inner - 4), 4, first, stop);
      }
    }
  }
}

// An item is four rows.
ALWAYS_INLINE void scan_rows(Step step, const Scan* scan, int32_t begin, int32_t end) {
  const int32_t length = scan->lines.length;
  const int32_t short_end = length < 4 ? clamp_i32(scan->lines.outer / 4, begin, end) : begin;
  if (length == 1) scan_short_rows(step, scan, 1, begin, short_end);
  if (length == 2) scan_short_rows(step, scan, 2, begin, short_end);
  if (length == 3) scan_short_rows(step, scan, 3, begin, short_end);
  for (int32_t item = short_end; item < end; item++) {
    if (4 * item + 1 < scan->lines.outer) {
      scan_four_rows(step, scan, 4 * item);
    } else {
      scan_one_row(step, scan, 4 * item);
    }
  }
}

ALWAYS_INLINE void scan_items(Step step, const Scan* scan, int32_t begin, int32_t end) {
  const Lines* lines = &scan->lines;
  if (lines->inner == 1) {
    scan_rows(step, scan, begin, end);
  } else if (lines->inner <= 4 || (lines->strips == 1 && lines->length * lines->inner <= SMALL_MATRIX)) {
    scan_matrices(step, scan, begin, end);
  } else {
    for (int32_t item = begin; item < end; item++) scan_strip(step, scan, item);
  }
}

#define SCAN_TASK(name, step)                                                         \
  static void name(const void* scan, int32_t begin, int32_t end, UNUSED int thread) { \
    scan_items(step, scan, begin, end);                                               \
  }

SCAN_TASK(add_f32, ADD_F32)
SCAN_TASK(add_i32, ADD_I32)
SCAN_TASK(multiply_f32, MULTIPLY_F32)
SCAN_TASK(multiply_i32, MULTIPLY_I32)

typedef struct {
  Task* f32;
  Task* i32;
} ScanRow;

static Status prepare(Op* op) {
  const Tensor* x = op_input(op, 0);
  Scan* scan = OP_PLAN(op, Scan);
  TRY(lines_from_attrs(op, &x->shape, &scan->lines));
  // Lines of one element are the same along any axis, and fill vectors best as rows.
  if (scan->lines.length == 1) scan->lines = (Lines){.outer = x->size, .length = 1, .inner = 1, .strips = 1};
  scan->exclusive = attr_flag(op, "exclusive");
  scan->reverse = attr_flag(op, "reverse");
  return op_declare_output(op, dtype_upcast(x->dtype, I32), x->shape);
}

static Status run(Op* op) {
  const ScanRow* row = op->kernel->row;
  const Tensor* out = op_output(op, 0);
  TRY(op_convert_input(op, 0, out->dtype));
  Scan* scan = OP_PLAN(op, Scan);
  scan->x = op_input(op, 0)->data;
  scan->out = out->data;
  const Lines* lines = &scan->lines;
  const int32_t items = lines->inner == 1 ? divide_up(lines->outer, 4) : lines->outer * lines->strips;
  parallel_for(items, 10 + (float)out->size / (float)items, out->dtype == F32 ? row->f32 : row->i32, scan);
  return OK;
}

#define SCAN(Name, ...)                                                                                            \
  KERNEL(Name, .inputs = {{"x", REAL}}, .attrs = {"axis", "exclusive", "reverse"}, .prepare = prepare, .run = run, \
         .row = &(const ScanRow){__VA_ARGS__})

SCAN(Cumprod, multiply_f32, multiply_i32)
SCAN(Cumsum, add_f32, add_i32)
