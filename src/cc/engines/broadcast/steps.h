// Steps: a short list of elementwise loops over results of one size, applied to one block at a time while it is in L1.
#pragma once

#include "base/scratch.h"
#include "base/tensor.h"
#include "simd/flat_loop.h"

#define MAX_STEPS 24
// Each step's result, and the inputs that one step spreads out.
#define MAX_STEP_BUFFERS (MAX_STEPS + MAX_LOOP_INPUTS)

// Where an operand's element for result i is.
typedef enum {
  PLACE_WHOLE,      // at data[i]
  PLACE_HOST,       // among the values that a product or convolution has just written
  PLACE_BUFFER,     // in a buffer that holds one block
  PLACE_SCALAR,     // at data[0], for a loop that takes it so
  PLACE_REPEATED,   // at data[i % period]
  PLACE_TILED,      // the same, read from a copy that holds enough periods for any block
  PLACE_STRETCHED,  // at data[i / repeats % period], read through a buffer
} Place;

typedef struct {
  Place place;
  int32_t width;  // of an element, which is 1 or 4 bytes
  int32_t repeats;
  int32_t period;
  int32_t buffer;
  char* data;
} StepOperand;

typedef struct {
  FlatLoop* loop;
  const void* params;
  uint32_t scalar_inputs;  // those that the loop can take as a scalar
  int32_t input_count;
  StepOperand operands[MAX_LOOP_INPUTS + 1];  // the inputs, then the result
} Step;

typedef struct Steps {
  Step* steps;
  int32_t count;
  int32_t size;
  float cycles;  // of an element
  // In an epilogue: the host's result, whose rows of `channels` values are `host_stride` apart.
  const float* host;
  int32_t channels;
  int32_t host_stride;
} Steps;

// Finds how an input broadcasts to a result's shape. False if no Place can express that.
bool step_place_input(StepOperand* operand, const Tensor* input, const Tensor* result, bool takes_scalar);

// Replaces the data of tiled operands by their copies. Call it once the operands have their data.
Status steps_tile(Steps* steps, Scratch* scratch);

// Computes the results in `span`, on the thread pool.
void steps_run(const Steps* steps, Span span);

// For an epilogue, on the calling thread: computes the results that go with `rows` runs of `count` values of the host,
// which lie at their places in it. A call costs some 50 cycles a step, so give it about a thousand values or more while
// they are in L1, as whole rows if that can be done.
void steps_follow_host(const Steps* steps, float* values, int32_t rows, int32_t row_stride, int32_t count);
