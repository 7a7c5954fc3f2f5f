// The memory of tensors and scratch: blocks of the heap, to which the weight cache gives way.
#pragma once

#include "base/base.h"
#include "base/status.h"

// Returns a block aligned to 16 bytes, or NULL. Drops the weight cache before it gives up.
void* block_allocate(double bytes);

// The same, but it records the error. A poisoned block is filled with garbage, its slack included.
void* block_allocate_or_fail(double bytes, bool poisoned);

// Frees a block and whatever was packed from it. NULL is allowed.
void block_release(void* block);

// Call it before a block gets other contents.
void block_reuse(void* block);
