// Comparisons. Strings are compared through their handles.
#include "binary.h"

#define COMPARISON(Name, relation)                                                               \
  BINARY_MAP(Name, .f32 = wasm_f32x4_##relation, .i32 = wasm_i32x4_##relation, .compares = true) \
  BINARY_KERNEL(Name, Name##_map, REAL | STRING | COMPARED)

COMPARISON(Equal, eq)
COMPARISON(Greater, gt)
COMPARISON(GreaterEqual, ge)
COMPARISON(Less, lt)
COMPARISON(LessEqual, le)
COMPARISON(NotEqual, ne)
