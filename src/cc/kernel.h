// What every kernel includes. docs/adding-a-kernel.md walks through one.
#pragma once

#include "attr.h"      // IWYU pragma: export
#include "op.h"        // IWYU pragma: export
#include "parallel.h"  // IWYU pragma: export
