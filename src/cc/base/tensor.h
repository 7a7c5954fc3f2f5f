// Dtypes, shapes and tensors.
#pragma once

#include "base/base.h"
#include "base/status.h"

#define MAX_RANK 16

// One bit each, so that a set of dtypes is a mask. A BOOL is a byte that is 0 or 1. A C64 is two interleaved floats.
// A STRING is an int32 handle to text that the shim holds; handle 0 is the empty string.
typedef enum { ABSENT = 0, F32 = 1, I32 = 2, BOOL = 4, C64 = 8, STRING = 16 } DType;

typedef struct {
  int32_t rank;
  int32_t dims[MAX_RANK];
} Shape;

// `data` is aligned to 16 bytes. Up to 16 bytes past its end may be read, so a loop's last vector needs no care
// when it loads. Nothing past the end may be written.
typedef struct {
  void* data;
  DType dtype;
  DType stored_dtype;  // for the runtime: what an input's buffer holds, which a cast on another backend leaves behind
  int32_t alias;       // for the runtime: the input whose buffer an output shares, or -1
  int32_t size;        // in elements
  Shape shape;
} Tensor;

static inline int32_t dtype_width(DType dtype) { return dtype == BOOL ? 1 : dtype == C64 ? 8 : 4; }

const char* dtype_name(DType dtype);

// The dtype that tfjs computes in when the two meet: bool < int32 < float32 < complex64.
DType dtype_upcast(DType a, DType b);

// SHAPE(2, n) is the shape [2, n]. A scalar's is (Shape){0}.
#define SHAPE(...) ((Shape){sizeof((int32_t[]){__VA_ARGS__}) / sizeof(int32_t), {__VA_ARGS__}})

// The product of dims[begin, end), saturated at INT32_MAX: a part of an empty shape can be that large.
int32_t shape_product(const Shape* shape, int32_t begin, int32_t end);

// Appends an axis, and fails past MAX_RANK or when `length` is negative or does not fit an int32.
Status shape_append(Shape* shape, int64_t length);

// Appends from->dims[begin, end).
Status shape_extend(Shape* shape, const Shape* from, int32_t begin, int32_t end);

bool shape_equal(const Shape* a, const Shape* b);

// "[2,3]", for messages. The last four results stay valid.
const char* shape_text(const Shape* shape);
