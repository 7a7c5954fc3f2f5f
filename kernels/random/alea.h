// Baagøe's Alea, the generator behind tfjs's random tensors, and what the kernels that draw from it share.
//
// It is a multiply-with-carry generator of lag 3 and base 2^32. JavaScript runs it in float64, where each step is
// exact, so a 32-bit word here is 2^32 times the fraction that tfjs draws.
#pragma once

#include "runtime/kernel.h"

// Words come in groups that are whole in both the lag and the lanes of a vector.
#define ALEA_GROUP 12
// The most words to make at a time, so that they are still in L1 when they are used.
#define ALEA_BLOCK (64 * ALEA_GROUP)

typedef struct {
  uint32_t words[3];  // the last three, oldest first
  uint32_t carry;
} Alea;

// For a kernel with the attribute `shape` and the input `seed`, a vector of UTF-16 code units that may end in a 0.
Status alea_prepare(Op* op);

// Seeds the generator with the text of the op's input.
Status alea_seed(const Op* op, Alea* alea);

// Makes the next `count` words, a multiple of ALEA_GROUP.
void alea_next_words(Alea* alea, uint32_t* words, int32_t count);
