// The memory of tensors and scratch: blocks of the heap, to which the weight cache and programs give way.
#pragma once

#include "base/base.h"
#include "base/status.h"

// Returns a block aligned to 16 bytes, or NULL. Before it gives up, it drops the weight cache, and then the programs
// that are not running.
void* block_allocate(double bytes);

// The same, but it records the error. A poisoned block is filled with garbage, its slack included.
void* block_allocate_or_fail(double bytes, bool poisoned);

// Frees a block and whatever was packed from it. NULL is allowed.
void block_release(void* block);

// Call it before a block gets other contents.
void block_reuse(void* block);
