// Garbage for memory that a kernel should write, or should leave alone, so that tests see when it does otherwise.
#pragma once

#include "base/base.h"
#include "base/status.h"

void poison(void* memory, size_t bytes);

// Fails if the slack of a block that was poisoned has been written.
Status poison_check_slack(const void* block);
