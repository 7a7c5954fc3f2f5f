#include "kernels/index/scatter_slices.h"

#include "base/parallel.h"
#include "engines/copy/copy.h"
#include "engines/copy/copy_run.h"

// From this many bytes on, a slice costs more than its index, and the work is shared out by destination.
#define WIDE_BYTES 32
// The words of a slice that are summed at a time, on the stack.
#define STRIP_WORDS 256

static int32_t slot_count(const Scatter* scatter) { return scatter->to->size / scatter->slice_size; }
static size_t slice_bytes(const Scatter* scatter) {
  return (size_t)scatter->slice_size * dtype_width(scatter->to->dtype);
}

ALWAYS_INLINE void write_slots(const Scatter* scatter, uint32_t first, uint32_t slots, size_t bytes, RunClass class) {
  char* to = scatter->to->data;
  const char* from = scatter->from;
  const size_t step = scatter->repeats ? 0 : bytes;
  for (const int32_t *index = scatter->indices, *end = index + scatter->count; index < end; index++, from += step) {
    if (*index - first < slots) copy_run(to + *index * bytes, from, bytes, class);
  }
}

static int32_t band_count(const Scatter* scatter) { return slice_bytes(scatter) < WIDE_BYTES ? 1 : parallel_threads(); }

// Each band of the destination reads all indices, so there are no more bands than threads.
static void write_bands(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Scatter* scatter = context;
  const int64_t slots = slot_count(scatter);
  const uint32_t first = slots * begin / band_count(scatter);
  const uint32_t stop = slots * end / band_count(scatter);
  WITH_RUN_CLASS(slice_bytes(scatter), write_slots, scatter, first, stop - first, slice_bytes(scatter))
}

void scatter_write(const Scatter* scatter) {
  const float cycles = (float)scatter->count * (2 + (float)slice_bytes(scatter) / BYTES_PER_CYCLE);
  parallel_for(band_count(scatter), 1 + cycles / (float)band_count(scatter), write_bands, scatter);
}

// Adds `lanes` numbers for each index. `sums` holds float64 where `from` holds float32.
ALWAYS_INLINE void add_in_order(const Scatter* scatter, void* sums, DType dtype, int32_t lanes) {
  const uint32_t slots = slot_count(scatter);
  const int32_t* indices = scatter->indices;
  const void* from = scatter->from;
  const size_t step = scatter->repeats ? 0 : lanes;
  for (size_t i = 0, count = scatter->count, read = 0; i < count; i++, read += step) {
    const uint32_t slot = indices[i];
    if (slot >= slots) continue;
    for (size_t k = 0, write = slot * lanes; k < (size_t)lanes; k++) {
      if (dtype == F32) ((double*)sums)[write + k] += ((const float*)from)[read + k];
      if (dtype == I32) ((uint32_t*)sums)[write + k] += ((const uint32_t*)from)[read + k];
      if (dtype == BOOL) ((uint8_t*)sums)[write + k] |= ((const uint8_t*)from)[read + k];
    }
  }
}

static void round_sums(float* to, const double* sums, int32_t count) {
  for (int32_t i = 0; i < count; i += 2) {
    store_lanes(to + i, wasm_f32x4_demote_f64x2_zero(wasm_v128_load(sums + i)), min_i32(2, count - i));
  }
}

static Status sum_in_order(Scratch* scratch, const Scatter* scatter) {
  const Tensor* to = scatter->to;
  if (to->dtype & (I32 | BOOL)) {
    zero_tensor(to);
    if (to->dtype == BOOL) {
      add_in_order(scatter, to->data, BOOL, scatter->slice_size);
    } else if (scatter->slice_size == 1) {
      add_in_order(scatter, to->data, I32, 1);
    } else {
      add_in_order(scatter, to->data, I32, scatter->slice_size);
    }
    return OK;
  }
  const int32_t lanes = (int32_t)(slice_bytes(scatter) / 4);
  const int32_t size = slot_count(scatter) * lanes;
  double* sums = NULL;
  SCRATCH(scratch, sums, size);
  FILL_ZEROS(sums, size);
  if (lanes == 1) {
    add_in_order(scatter, sums, F32, 1);
  } else {
    add_in_order(scatter, sums, F32, lanes);
  }
  round_sums(to->data, sums, size);
  return OK;
}

// The sources of each slot, as a linked list that ends in -1. An item is one strip of one slot.
typedef struct {
  const Scatter* scatter;
  int32_t* first;
  int32_t* next;
  int32_t words;   // of a slice
  int32_t strips;  // of a slice
} Sources;

static void sum_strip(const Sources* sources, int32_t source, int32_t offset, float* to, int32_t words) {
  const bool whole = sources->scatter->to->dtype == I32;
  const int32_t vectors = divide_up(words, 4);
  v128_t sums[STRIP_WORDS / 2];
  FILL_ZEROS(sums, (whole ? 1 : 2) * vectors);
  for (; source >= 0; source = sources->next[source]) {
    const float* from = (const float*)sources->scatter->from + source * sources->words + offset;
    if (whole) {
      for (int32_t i = 0; i < vectors; i++) sums[i] = wasm_i32x4_add(sums[i], wasm_v128_load(from + 4 * i));
      continue;
    }
    for (int32_t i = 0; i < 2 * vectors; i++) {
      sums[i] = wasm_f64x2_add(sums[i], wasm_f64x2_promote_low_f32x4(wasm_v128_load64_zero(from + 2 * i)));
    }
  }
  if (whole) {
    copy_bytes(to, sums, 4 * words);
  } else {
    round_sums(to, (const double*)sums, words);
  }
}

static void sum_strips(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Sources* sources = context;
  for (int32_t item = begin; item < end; item++) {
    const int32_t slot = item / sources->strips;
    const int32_t offset = item % sources->strips * STRIP_WORDS;
    const int32_t words = min_i32(STRIP_WORDS, sources->words - offset);
    float* to = (float*)sources->scatter->to->data + slot * sources->words + offset;
    if (sources->first[slot] < 0) {
      FILL_ZEROS(to, words);
    } else {
      sum_strip(sources, sources->first[slot], offset, to, words);
    }
  }
}

Status scatter_sum(Scratch* scratch, const Scatter* scatter) {
  if (scatter->to->dtype == BOOL || slice_bytes(scatter) < WIDE_BYTES) return sum_in_order(scratch, scatter);
  const int32_t slots = slot_count(scatter);
  Sources sources = {scatter, .words = (int32_t)(slice_bytes(scatter) / 4)};
  sources.strips = divide_up(sources.words, STRIP_WORDS);
  SCRATCH(scratch, sources.first, (double)slots + scatter->count);
  sources.next = sources.first + slots;
  fill_elements(sources.first, &(int32_t){-1}, 4, slots);
  for (int32_t i = scatter->count - 1; i >= 0; i--) {
    const int32_t slot = scatter->indices[i];
    if (slot < 0 || slot >= slots) continue;
    sources.next[i] = sources.first[slot];
    sources.first[slot] = i;
  }
  const float strip_cycles = (float)sources.words / (float)sources.strips * (1 + (float)scatter->count / (float)slots);
  parallel_for(slots * sources.strips, strip_cycles, sum_strips, &sources);
  return OK;
}
