// Comparisons. Strings are compared through their handles.
#include "kernels/common/binary.h"

#define COMPARISON(Name, relation)                                                                     \
  BINARY_MAP(Name##_map, .f32 = wasm_f32x4_##relation, .i32 = wasm_i32x4_##relation, .compares = true, \
             .unrolled = true)                                                                         \
  BINARY_KERNEL(Name, Name##_map, REAL | STRING | COMPARED)

COMPARISON(Equal, eq)
COMPARISON(Greater, gt)
COMPARISON(GreaterEqual, ge)
COMPARISON(Less, lt)
COMPARISON(LessEqual, le)
COMPARISON(NotEqual, ne)
