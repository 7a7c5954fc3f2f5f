// Finds the tap that wins each window: for MaxPoolWithArgmax, grey-scale dilation, and the gradients of maxima.
#pragma once

#include "kernels/pool/pool.h"

// Finds the maximum of x, or of x + filter, over the taps inside the image. NaN never wins. When nothing is above
// the dtype's lowest value, the first tap wins.
typedef struct {
  Window window;
  bool is_float;
  bool last_wins_ties;
  bool locates_in_filter;  // a winner is given by its index in the filter, and not in its image
  const int32_t* x;
  const int32_t* filter;  // [taps, channels], or NULL
} Contest;

// Writes each output's maximum, and unless `places` is NULL the index of its winner: -1 for a window of padding alone.
// The index counts from the start of the batch with `across_batch`, and else from the start of the image.
void find_winners(const Contest* contest, int32_t* maxima, int32_t* places, bool across_batch);

// Fills `gradient`, which has the shape of x or of the filter, with the sum of the `dy` that each element wins.
Status route_to_winners(Scratch* scratch, const Contest* contest, const Tensor* dy, const Tensor* gradient);
