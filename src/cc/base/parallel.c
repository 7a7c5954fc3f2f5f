// The thread pool. The calling thread takes part in every job and waits only for the workers that have joined it,
// so a worker that is asleep, not yet started or gone cannot stall a call.
#include "base/parallel.h"

// Below this, waking another core and moving the data into its cache costs more than it saves.
#define MIN_THREADED_CYCLES 40e3F
// V8 swaps in optimised code only between calls, so even one thread works in calls of this length.
#define SERIAL_CHUNK_CYCLES 1e6F

static int threads = 1;
static bool always_split;

static void run_serially(int32_t count, float item_cycles, Task* task, const void* context) {
  const float fitting = always_split ? (float)count / 3 : SERIAL_CHUNK_CYCLES / item_cycles;
  const int32_t chunk = fitting < (float)count ? max_i32(1, (int32_t)fitting) : count;
  for (int32_t begin = 0, end = 0; begin < count; begin = end) {
    end = begin + min_i32(chunk, count - begin);
    task(context, begin, end, 0);
  }
}

int parallel_threads(void) { return threads; }

#ifndef CWASM_THREADS

void parallel_for(int32_t count, float item_cycles, Task* task, const void* context) {
  run_serially(count, item_cycles, task, context);
}

void parallel_begin_op(bool split_every_job) { always_split = split_every_job; }
bool parallel_op_trapped(void) { return false; }
void parallel_abandon_job(void) {}

#else

#include <stdatomic.h>

// About a millisecond: long enough to bridge the JavaScript between two ops of a model.
#define SPINS_BEFORE_SLEEP 2000000
// A thread's share is claimed in shrinking pieces, none below this cost, so that all threads end together.
#define MIN_CHUNK_CYCLES 8e3F

// A thread starts on its own share, which keeps the same rows in the same core's cache from op to op.
typedef struct {
  _Alignas(64) _Atomic int32_t next;
  int32_t end;
} Share;

static struct {
  Task* task;
  const void* context;
  int32_t min_chunk;
  int shares;
  size_t memory_pages;
  Share share[MAX_THREADS];
} job;

// `epoch` is odd while a job is open.
static _Alignas(64) _Atomic int32_t epoch;
static _Alignas(64) _Atomic int32_t workers_inside;
static _Alignas(64) _Atomic int32_t sleepers;
// Workers belong to one crew, and leave when pool_stop has moved on to the next.
static _Atomic int32_t current_crew;
static atomic_bool trapped;

static void work_on_job(int thread) {
  for (int i = 0; i < job.shares; i++) {
    Share* share = &job.share[(thread + i) % job.shares];
    int32_t begin = atomic_load(&share->next);
    while (begin < share->end) {
      const int32_t left = share->end - begin;
      const int32_t end = begin + min_i32(left, max_i32(job.min_chunk, left / 3));
      if (!atomic_compare_exchange_weak(&share->next, &begin, end)) continue;
      job.task(job.context, begin, end, thread);
      begin = atomic_load(&share->next);
    }
  }
}

static void wake_workers(void) {
  if (atomic_load(&sleepers) > 0) __builtin_wasm_memory_atomic_notify((int*)&epoch, UINT32_MAX);
}

// Spins, since a browser's main thread may not wait.
static void close_job(void) {
  atomic_fetch_add(&epoch, 1);
  while (atomic_load(&workers_inside) > 0) continue;
}

// Where workers are started only when there is work for them, this starts them.
__attribute__((import_name("on_first_job"))) void on_first_job(void);

void parallel_for(int32_t count, float item_cycles, Task* task, const void* context) {
  if (threads == 1 || count < 2 || ((float)count * item_cycles < MIN_THREADED_CYCLES && !always_split)) {
    run_serially(count, item_cycles, task, context);
    return;
  }
  if (!job.task) on_first_job();
  job.task = task;
  job.context = context;
  job.min_chunk = always_split ? 1 : max_i32(1, (int32_t)(MIN_CHUNK_CYCLES / item_cycles));
  job.shares = min_i32(threads, count);
  job.memory_pages = __builtin_wasm_memory_size(0);
  for (int i = 0; i < job.shares; i++) {
    atomic_store(&job.share[i].next, (int32_t)((int64_t)count * i / job.shares));
    job.share[i].end = (int32_t)((int64_t)count * (i + 1) / job.shares);
  }
  atomic_fetch_add(&epoch, 1);
  wake_workers();
  work_on_job(0);
  close_job();
}

void parallel_begin_op(bool split_every_job) {
  always_split = split_every_job;
  if (atomic_load(&trapped)) atomic_store(&trapped, false);
}

bool parallel_op_trapped(void) { return atomic_load(&trapped); }

void parallel_abandon_job(void) {
  if (atomic_load(&epoch) & 1) close_job();
}

static int32_t wait_for_change(int32_t seen, int32_t spins) {
  for (int32_t i = 0; i < spins; i++) {
    const int32_t now = atomic_load(&epoch);
    if (now != seen) return now;
  }
  atomic_fetch_add(&sleepers, 1);
  __builtin_wasm_memory_atomic_wait32((int*)&epoch, seen, -1);
  atomic_fetch_sub(&sleepers, 1);
  return atomic_load(&epoch);
}

// A worker's life. It returns when the pool stops.
EXPORT(pool_work) void pool_work(int thread, int32_t crew) {
  int32_t seen = atomic_load(&epoch);
  for (int32_t spins = 0; atomic_load(&current_crew) == crew; spins = SPINS_BEFORE_SLEEP) {
    seen = wait_for_change(seen, spins);
    if (!(seen & 1)) continue;
    atomic_fetch_add(&workers_inside, 1);
    if (atomic_load(&epoch) == seen && atomic_load(&current_crew) == crew) {
      // An engine may check bounds against a size from before another thread grew the memory. This renews it.
      if (__builtin_wasm_memory_size(0) < job.memory_pages) __builtin_wasm_memory_grow(0, 0);
      work_on_job(thread);
    }
    atomic_fetch_sub(&workers_inside, 1);
  }
}

// Called by a worker whose pool_work trapped, which can only happen inside a job.
EXPORT(pool_report_trap) void pool_report_trap(void) {
  atomic_store(&trapped, true);
  atomic_fetch_sub(&workers_inside, 1);
}

// Workers are numbered from 1 to count - 1, and may start later.
EXPORT(pool_set_threads) void pool_set_threads(int count) { threads = clamp_i32(count, 1, MAX_THREADS); }

// No worker so far will join another job, however long it outlives this call. Returns the crew for new workers.
EXPORT(pool_stop) int32_t pool_stop(void) {
  threads = 1;
  const int32_t crew = atomic_fetch_add(&current_crew, 1) + 1;
  atomic_fetch_add(&epoch, 2);
  wake_workers();
  return crew;
}

#endif
