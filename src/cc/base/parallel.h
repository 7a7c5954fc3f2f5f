// Spreads a loop over the thread pool.
#pragma once

#include "base/base.h"

#define MAX_THREADS 256

// Handles the items [begin, end). `thread` is below parallel_threads(), and selects the task's own scratch.
//
// A task must not allocate, fail, call parallel_for, or touch libc's state. Its results must not depend on where
// the ranges are cut: that is what makes them bit-identical for every thread count.
typedef void Task(const void* context, int32_t begin, int32_t end, int thread);

// Runs `task` over [0, count) and returns when all is done. `item_cycles` is a rough cost of one item, from
// which small jobs stay on the calling thread.
void parallel_for(int32_t count, float item_cycles, Task* task, const void* context);

// Constant during an op.
int parallel_threads(void);

// For the runtime. With `split_every_job`, jobs are cut up however small they are.
void parallel_begin_op(bool split_every_job);

// For the runtime: whether a worker trapped since parallel_begin_op.
bool parallel_op_trapped(void);

// For the runtime: after a trap on the calling thread, waits until no worker is inside the job.
void parallel_abandon_job(void);
