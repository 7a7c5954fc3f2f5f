#include "engines/broadcast/steps.h"

#include "base/parallel.h"
#include "engines/copy/copy_plane.h"
#include "engines/nest.h"

// The elements of a block: many enough to hide a step's call, and few enough that several operands fit L1.
#define BLOCK 1024
// A period, or a number of repeats, this long pays for a call of its own.
#define LONG 64

bool step_place_input(StepOperand* operand, const Tensor* input, const Tensor* result, bool takes_scalar) {
  *operand =
      (StepOperand){.place = PLACE_WHOLE, .width = dtype_width(input->dtype), .repeats = 1, .period = input->size};
  if (input->size == result->size) return true;
  // The input's axes must be adjacent ones of the result.
  int32_t covered = 1;
  for (int32_t axis = result->shape.rank - 1, own = input->shape.rank - 1; covered < input->size; axis--, own--) {
    const int32_t length = result->shape.dims[axis];
    if (input->shape.dims[own] == length) {
      covered *= length;
    } else if (covered == 1) {
      operand->repeats *= length;
    } else {
      return false;
    }
  }
  if (operand->repeats > 1) {
    operand->place = PLACE_STRETCHED;
    // The step's loop is called anew for each period.
    return operand->repeats * input->size >= min_i32(result->size, LONG);
  }
  const bool is_tiled = input->size < LONG || (input->size <= BLOCK / 2 && result->size >= 4 * BLOCK);
  operand->place = input->size == 1 && takes_scalar ? PLACE_SCALAR : is_tiled ? PLACE_TILED : PLACE_REPEATED;
  return true;
}

Status steps_tile(Steps* steps, Scratch* scratch) {
  for (Step* step = steps->steps; step < steps->steps + steps->count; step++) {
    for (StepOperand* input = step->operands; input < step->operands + step->input_count; input++) {
      if (input->place != PLACE_TILED) continue;
      const int32_t periods = divide_up(min_i32(steps->size, BLOCK + input->period), input->period);
      char* tiled = NULL;
      SCRATCH(scratch, tiled, periods * input->period * input->width);
      repeat_runs(tiled, input->data, 1, input->period * input->width, periods);
      input->data = tiled;
    }
  }
  return OK;
}

// How many results from `first` on the operand can serve in one call of a loop.
static int32_t reach_of(const StepOperand* operand, int32_t first) {
  if (operand->place != PLACE_REPEATED && operand->place != PLACE_STRETCHED) return BLOCK;
  const int32_t length = operand->repeats >= LONG ? operand->repeats : operand->repeats * operand->period;
  return length - first % length;
}

typedef struct {
  int32_t first;
  int32_t count;
  float* host;
  // A stretched operand starts and ends with all the repeats of an element.
  _Alignas(64) char buffers[MAX_STEP_BUFFERS][4 * (BLOCK + 2 * LONG) + 64];
} Block;

static const char* stretch(const StepOperand* operand, char* buffer, int32_t first, int32_t count, bool as_scalar) {
  const char* from = element_at(operand->data, first / operand->repeats % operand->period, operand->width);
  if (as_scalar) return from;
  if (operand->repeats >= LONG) {
    fill_elements(buffer, from, operand->width, count);
    return buffer;
  }
  const int32_t skipped = first % operand->repeats;
  repeat_runs(buffer, from, divide_up(skipped + count, operand->repeats), operand->width, operand->repeats);
  return buffer + skipped * operand->width;
}

// Computes `count` of a block's results, from its result `skipped` on.
static void call_loop(const Step* step, Block* block, int32_t skipped, int32_t count) {
  const int32_t first = block->first + skipped;
  const void* at[MAX_LOOP_INPUTS + 1];
  uint32_t scalars = 0;
  for (int32_t i = 0; i <= step->input_count; i++) {
    const StepOperand* operand = &step->operands[i];
    if (operand->place == PLACE_WHOLE) {
      at[i] = element_at(operand->data, first, operand->width);
    } else if (operand->place == PLACE_BUFFER) {
      at[i] = block->buffers[operand->buffer] + skipped * operand->width;
    } else if (operand->place == PLACE_HOST) {
      at[i] = block->host + skipped;
    } else if (operand->place == PLACE_SCALAR) {
      at[i] = operand->data;
      scalars |= 1U << i;
    } else if (operand->place == PLACE_STRETCHED) {
      const bool as_scalar = operand->repeats >= LONG && (step->scalar_inputs >> i & 1);
      at[i] = stretch(operand, block->buffers[operand->buffer], first, count, as_scalar);
      scalars |= as_scalar << i;
    } else {
      at[i] = element_at(operand->data, first % operand->period, operand->width);
    }
  }
  step->loop(count, (void*)at[step->input_count], at, scalars, step->params);
}

// Only a step whose own operands end within the block takes it in several calls.
static void apply_step(const Step* step, Block* block) {
  for (int32_t skipped = 0, count = 0; skipped < block->count; skipped += count) {
    count = block->count - skipped;
    for (int32_t i = 0; i < step->input_count; i++) {
      count = min_i32(count, reach_of(&step->operands[i], block->first + skipped));
    }
    call_loop(step, block, skipped, count);
  }
}

static void apply_steps(const Steps* steps, Span span, float* host) {
  Block block;
  for (block.first = span.begin; block.first < span.end; block.first += block.count) {
    block.count = min_i32(BLOCK, span.end - block.first);
    block.host = (float*)element_at(host, block.first - span.begin, 4);
    for (const Step* step = steps->steps; step < steps->steps + steps->count; step++) apply_step(step, &block);
  }
}

typedef struct {
  const Steps* steps;
  Span span;
} Job;

static void apply_blocks(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Job* job = context;
  const int32_t first = job->span.begin + begin * BLOCK;
  const int32_t left = job->span.end - first;
  apply_steps(job->steps, (Span){first, first + (left / BLOCK < end - begin ? left : (end - begin) * BLOCK)}, NULL);
}

void steps_run(const Steps* steps, Span span) {
  parallel_for(divide_up(span.end - span.begin, BLOCK), steps->cycles * BLOCK, apply_blocks, &(Job){steps, span});
}

// The number of the result that goes with a value of the host.
static int32_t result_at(const Steps* steps, const float* value) {
  const int32_t offset = (int32_t)(((uintptr_t)value - (uintptr_t)steps->host) / sizeof(float));
  return offset - offset / steps->host_stride * (steps->host_stride - steps->channels);
}

// For short whole rows that lie apart, as in a concat. Two copies within L1 cost less than each step's call for each
// row.
static void follow_gathered_rows(const Steps* steps, float* values, int32_t rows, int32_t row_stride) {
  _Alignas(64) float gathered[BLOCK + 4];
  const int32_t channels = steps->channels;
  for (int32_t count = 0; rows > 0; rows -= count, values += count * row_stride) {
    count = min_i32(rows, BLOCK / channels);
    const int32_t first = result_at(steps, values);
    copy_matrix(gathered, row_major(channels), values, row_major(row_stride), count, channels);
    apply_steps(steps, (Span){first, first + count * channels}, gathered);
    copy_matrix(values, row_major(row_stride), gathered, row_major(channels), count, channels);
  }
}

void steps_follow_host(const Steps* steps, float* values, int32_t rows, int32_t row_stride, int32_t count) {
  if (row_stride == count) {
    count *= rows;
    rows = 1;
  }
  if (rows > 1 && count == steps->channels && count <= BLOCK / 4)
    return follow_gathered_rows(steps, values, rows, row_stride);
  for (int32_t row = 0; row < rows; row++) {
    const int32_t first = result_at(steps, values + row * row_stride);
    apply_steps(steps, (Span){first, first + count}, values + row * row_stride);
  }
}
