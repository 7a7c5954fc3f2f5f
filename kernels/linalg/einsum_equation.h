// Reads an Einsum equation, and checks it against the operands' shapes.
#pragma once

#include <string.h>

#include "runtime/op.h"

// Labels are printable ASCII characters. The MAX_RANK codes below those stand for the axes under an ellipsis, and
// lower ones are free for the kernel's own axes.
#define LABEL_CODES 128
// The kernel adds up to two axes.
#define MAX_LABELS (MAX_RANK + 2)

// The labels of a tensor's axes, as text. None occurs twice.
typedef struct {
  char text[MAX_LABELS + 1];
} Labels;

typedef struct {
  Labels inputs[2];  // without the axes of length 1 that broadcast
  Labels output;
  int32_t lengths[LABEL_CODES];  // by label
} Equation;

// For an op of one or two inputs; it refuses others.
Status read_equation(const Op* op, Equation* equation);

static inline bool has_label(const Labels* labels, char label) { return strchr(labels->text, label) != NULL; }

static inline void append_label(Labels* labels, char label) {
  char* end = strchr(labels->text, 0);
  end[0] = label;
  end[1] = 0;
}
