// The thread pool. The calling thread takes part in every job and waits only for the workers that have joined it,
// so a worker that is asleep or not yet started cannot stall a call.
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

#include "base/pacing.h"

// About 0.15 ms: long enough to bridge the JavaScript between two ops, and short when the core is needed elsewhere.
#define SPINS_BEFORE_SLEEP 300000
// A job this long loses little to workers that are short of cores, so it always has them all.
#define ALWAYS_THREADED_CYCLES 2e7F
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
static _Atomic int32_t caller_sleeps;
static _Alignas(64) _Atomic int32_t sleeps[MAX_THREADS];
// The workers from this number on stay out of jobs.
static _Atomic int32_t active_threads;
// A browser's main thread may not.
static bool caller_may_sleep;
// Workers belong to one crew, and leave when pool_stop has moved on to the next.
static _Atomic int32_t current_crew;
static atomic_bool trapped;

// Returns how many items this thread did.
static int32_t work_on_job(int thread) {
  int32_t done = 0;
  for (int i = 0; i < job.shares; i++) {
    Share* share = &job.share[(thread + i) % job.shares];
    int32_t begin = atomic_load(&share->next);
    while (begin < share->end) {
      const int32_t left = share->end - begin;
      const int32_t end = begin + min_i32(left, max_i32(job.min_chunk, left / 3));
      if (!atomic_compare_exchange_weak(&share->next, &begin, end)) continue;
      job.task(job.context, begin, end, thread);
      done += end - begin;
      begin = atomic_load(&share->next);
    }
  }
  return done;
}

// Returns how many slept.
static int wake_workers(int below) {
  int woken = 0;
  for (int thread = 1; thread < below; thread++) {
    if (!atomic_load(&sleeps[thread]) || !atomic_exchange(&sleeps[thread], 0)) continue;
    __builtin_wasm_memory_atomic_notify((int*)&sleeps[thread], UINT32_MAX);
    woken++;
  }
  return woken;
}

// A worker that takes long has lost its core, perhaps to this very spin.
static void close_job(void) {
  atomic_fetch_add(&epoch, 1);
  for (int32_t spins = 0, inside; (inside = atomic_load(&workers_inside)) > 0;) {
    if (!caller_may_sleep || ++spins < SPINS_BEFORE_SLEEP) continue;
    atomic_store(&caller_sleeps, 1);
    __builtin_wasm_memory_atomic_wait32((int*)&workers_inside, inside, -1);
    atomic_store(&caller_sleeps, 0);
  }
}

static void leave_job(void) {
  atomic_fetch_sub(&workers_inside, 1);
  if (atomic_load(&caller_sleeps)) __builtin_wasm_memory_atomic_notify((int*)&workers_inside, 1);
}

// Where workers are started only when there is work for them, this starts them.
__attribute__((import_name("on_first_job"))) void on_first_job(void);
__attribute__((import_name("milliseconds"))) double milliseconds(void);

static void open_job(int32_t count, float item_cycles, Task* task, const void* context, int active) {
  job.task = task;
  job.context = context;
  job.min_chunk = always_split ? 1 : max_i32(1, (int32_t)(MIN_CHUNK_CYCLES / item_cycles));
  job.shares = min_i32(active, count);
  job.memory_pages = __builtin_wasm_memory_size(0);
  for (int i = 0; i < job.shares; i++) {
    atomic_store(&job.share[i].next, (int32_t)((int64_t)count * i / job.shares));
    job.share[i].end = (int32_t)((int64_t)count * (i + 1) / job.shares);
  }
  atomic_store(&active_threads, active);
  atomic_fetch_add(&epoch, 1);
}

void parallel_for(int32_t count, float item_cycles, Task* task, const void* context) {
  const float cycles = always_split ? ALWAYS_THREADED_CYCLES : (float)count * item_cycles;
  if (threads == 1 || count < 2 || cycles < MIN_THREADED_CYCLES) return run_serially(count, item_cycles, task, context);
  if (!job.task) on_first_job();
  const double start = milliseconds();
  const int active = cycles < ALWAYS_THREADED_CYCLES ? pacing_threads(threads, start) : threads;
  if (active == 1) return run_serially(count, item_cycles, task, context);

  open_job(count, item_cycles, task, context, active);
  const int woken = wake_workers(job.shares);
  const double opened = woken ? milliseconds() : start;
  const int32_t own = work_on_job(0);
  const double worked = milliseconds() - opened;
  close_job();
  const uint32_t signature = ((uintptr_t)task * 65599U + count * 257U + (uint32_t)(uint64_t)cycles) * 0x9e3779b1U;
  const double alone = own > count / (4 * job.shares) ? worked * count / own : 0;
  pacing_report(&(JobTimes){signature, active, woken, start, milliseconds(), alone});
}

void parallel_begin_op(bool split_every_job) {
  always_split = split_every_job;
  if (atomic_load(&trapped)) atomic_store(&trapped, false);
}

bool parallel_op_trapped(void) { return atomic_load(&trapped); }

void parallel_abandon_job(void) {
  if (atomic_load(&epoch) & 1) close_job();
}

static int32_t wait_for_change(int thread, int32_t seen, int32_t spins) {
  for (int32_t i = 0; i < spins; i++) {
    const int32_t now = atomic_load(&epoch);
    if (now != seen) return now;
  }
  atomic_store(&sleeps[thread], 1);
  if (atomic_load(&epoch) == seen) __builtin_wasm_memory_atomic_wait32((int*)&sleeps[thread], 1, -1);
  // The flag is left for the caller to clear: a worker of an earlier crew must not clear that of its successor.
  return atomic_load(&epoch);
}

// A worker's life. It returns when the pool stops.
EXPORT(pool_work) void pool_work(int thread, int32_t crew) {
  int32_t seen = atomic_load(&epoch);
  for (int32_t spins = 0; atomic_load(&current_crew) == crew;) {
    seen = wait_for_change(thread, seen, spins);
    spins = thread < atomic_load(&active_threads) ? SPINS_BEFORE_SLEEP : 0;
    if (!(seen & 1) || !spins) continue;
    atomic_fetch_add(&workers_inside, 1);
    if (atomic_load(&epoch) == seen && atomic_load(&current_crew) == crew) {
      // An engine may check bounds against a size from before another thread grew the memory. This renews it.
      if (__builtin_wasm_memory_size(0) < job.memory_pages) __builtin_wasm_memory_grow(0, 0);
      work_on_job(thread);
    }
    leave_job();
  }
}

// Called by a worker whose pool_work trapped, which can only happen inside a job.
EXPORT(pool_report_trap) void pool_report_trap(void) {
  atomic_store(&trapped, true);
  leave_job();
}

// Workers are numbered from 1 to count - 1, and may start later.
EXPORT(pool_set_threads) void pool_set_threads(int count, bool may_sleep) {
  threads = clamp_i32(count, 1, MAX_THREADS);
  caller_may_sleep = may_sleep;
}

// No worker so far will join another job, however long it outlives this call. Returns the crew for new workers.
EXPORT(pool_stop) int32_t pool_stop(void) {
  threads = 1;
  const int32_t crew = atomic_fetch_add(&current_crew, 1) + 1;
  atomic_fetch_add(&epoch, 2);
  wake_workers(MAX_THREADS);
  return crew;
}

#endif
