#include "engines/broadcast/steps.h"

#include "base/parallel.h"
#include "engines/copy/copy_plane.h"
#include "engines/nest.h"

// The elements of a block: many enough to hide a step's call, and few enough that several operands fit L1.
#define BLOCK 1024
// A period or run this long pays for a block of its own.
#define LONG 64

bool step_place_input(StepOperand* operand, const Tensor* input, const Tensor* result, bool takes_scalar) {
  *operand = (StepOperand){.place = PLACE_WHOLE, .width = dtype_width(input->dtype), .run = 1, .period = input->size};
  if (input->size == result->size) return true;
  // The input's axes must be adjacent ones of the result.
  int32_t covered = 1;
  for (int32_t axis = result->shape.rank - 1, own = input->shape.rank - 1; covered < input->size; axis--, own--) {
    const int32_t length = result->shape.dims[axis];
    if (input->shape.dims[own] == length) {
      covered *= length;
    } else if (covered == 1) {
      operand->run *= length;
    } else {
      return false;
    }
  }
  if (operand->run > 1) {
    operand->place = PLACE_STRETCHED;
    // A block ends where the period does.
    return operand->run * input->size >= min_i32(result->size, LONG);
  }
  const bool is_tiled = input->size < LONG || (input->size <= BLOCK / 2 && result->size >= 4 * BLOCK);
  operand->place = input->size == 1 && takes_scalar ? PLACE_SCALAR : is_tiled ? PLACE_TILED : PLACE_REPEATED;
  return true;
}

// `rows` runs, each of `columns` copies of `bytes` bytes.
static void repeat(char* to, const char* from, int32_t rows, int32_t columns, int32_t bytes) {
  copy_plane(to, from, &(Plane){rows, columns, bytes, columns * bytes, bytes, bytes, 0});
}

Status steps_tile(Steps* steps, Scratch* scratch) {
  for (Step* step = steps->steps; step < steps->steps + steps->count; step++) {
    for (StepOperand* input = step->operands; input < step->operands + step->input_count; input++) {
      if (input->place != PLACE_TILED) continue;
      const int32_t periods = divide_up(min_i32(steps->size, BLOCK + input->period), input->period);
      char* tiled = NULL;
      SCRATCH(scratch, tiled, periods * input->period * input->width);
      repeat(tiled, input->data, 1, periods, input->period * input->width);
      input->data = tiled;
    }
  }
  return OK;
}

// How many results from `first` on the operand can serve in one piece.
static int32_t piece_length(const StepOperand* operand, int32_t first) {
  if (operand->place != PLACE_REPEATED && operand->place != PLACE_STRETCHED) return BLOCK;
  const int32_t piece = operand->run >= LONG ? operand->run : operand->run * operand->period;
  return piece - first % piece;
}

typedef struct {
  int32_t first;
  int32_t count;
  float* host;
  // A stretched operand starts and ends on whole runs.
  _Alignas(64) char buffers[MAX_STEP_BUFFERS][4 * (BLOCK + 2 * LONG) + 64];
} Block;

static const char* stretch(const StepOperand* operand, Block* block, bool as_scalar) {
  const char* from = element_at(operand->data, block->first / operand->run % operand->period, operand->width);
  if (as_scalar) return from;
  char* buffer = block->buffers[operand->buffer];
  if (operand->run >= LONG) {
    fill_elements(buffer, from, operand->width, block->count);
    return buffer;
  }
  const int32_t skipped = block->first % operand->run;
  repeat(buffer, from, divide_up(skipped + block->count, operand->run), operand->run, operand->width);
  return buffer + skipped * operand->width;
}

static void apply_step(const Step* step, Block* block) {
  const void* at[MAX_LOOP_INPUTS + 1];
  uint32_t scalars = 0;
  for (int32_t i = 0; i <= step->input_count; i++) {
    const StepOperand* operand = &step->operands[i];
    if (operand->place == PLACE_WHOLE) {
      at[i] = element_at(operand->data, block->first, operand->width);
    } else if (operand->place == PLACE_BUFFER) {
      at[i] = block->buffers[operand->buffer];
    } else if (operand->place == PLACE_HOST) {
      at[i] = block->host;
    } else if (operand->place == PLACE_SCALAR) {
      at[i] = operand->data;
      scalars |= 1U << i;
    } else if (operand->place == PLACE_STRETCHED) {
      const bool as_scalar = operand->run >= LONG && (step->scalar_inputs >> i & 1);
      at[i] = stretch(operand, block, as_scalar);
      scalars |= as_scalar << i;
    } else {
      at[i] = element_at(operand->data, block->first % operand->period, operand->width);
    }
  }
  step->loop(block->count, (void*)at[step->input_count], at, scalars, step->params);
}

static void apply_steps(const Steps* steps, Span span, float* host) {
  const Step* const end = steps->steps + steps->count;
  Block block;
  for (block.first = span.begin; block.first < span.end; block.first += block.count) {
    block.count = min_i32(BLOCK, span.end - block.first);
    block.host = (float*)element_at(host, block.first - span.begin, 4);
    for (const Step* step = steps->steps; step < end; step++) {
      for (int32_t i = 0; i < step->input_count; i++) {
        block.count = min_i32(block.count, piece_length(&step->operands[i], block.first));
      }
    }
    for (const Step* step = steps->steps; step < end; step++) apply_step(step, &block);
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

void steps_follow_host(const Steps* steps, float* values, int32_t count) {
  const int32_t offset = (int32_t)(((uintptr_t)values - (uintptr_t)steps->host) / sizeof(float));
  const int32_t first = offset - offset / steps->host_stride * (steps->host_stride - steps->channels);
  apply_steps(steps, (Span){first, first + count}, values);
}
