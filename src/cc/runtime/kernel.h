// What every kernel includes. docs/adding-a-kernel.md walks through one.
#pragma once

#include "base/parallel.h"  // IWYU pragma: export
#include "runtime/attr.h"   // IWYU pragma: export
#include "runtime/op.h"     // IWYU pragma: export
