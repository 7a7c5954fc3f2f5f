#include "base/pacing.h"

// Savings pay for later losses up to this, so that a stall now and then changes nothing.
#define MAX_CREDIT 10
#define MAX_DEBT 0.5
// What a worker that was woken then burns in its spin, weighed as the caller's time.
#define WAKING_COST 0.03
// Each time that all threads fail again, they are left alone for twice as long.
#define MIN_REST 10
#define MAX_REST 1000

static double credit;
static double rest = MIN_REST;
static double rest_end;
static int resting_threads;

int pacing_threads(int threads, double now) {
  return now < rest_end && resting_threads < threads ? resting_threads : threads;
}

// A caller that loses its core looks slow, and the workers helpful. So its pace counts only up to near its recent best.
static double time_alone(const JobTimes* job) {
  static struct {
    uint32_t signature;
    double best;
  } recent[256];
  __auto_type entry = &recent[job->signature >> 24];
  if (job->alone == 0) return entry->signature == job->signature ? entry->best : 0;
  entry->best =
      entry->signature == job->signature ? __builtin_fmin(job->alone, 1.05 * entry->best + 0.001) : job->alone;
  entry->signature = job->signature;
  return __builtin_fmin(job->alone, 1.2 * entry->best);
}

void pacing_report(const JobTimes* job) {
  const double now = job->end;
  const double saved = time_alone(job) - (now - job->start) - WAKING_COST * job->woken;
  credit = __builtin_fmin(credit + saved, now < rest_end ? MAX_CREDIT / 4.0 : MAX_CREDIT);
  if (credit == MAX_CREDIT) rest = MIN_REST;
  if (credit > -MAX_DEBT) return;
  credit = 0;
  resting_threads = job->threads / 2;
  rest_end = now + rest;
  rest = __builtin_fmin(2 * rest, MAX_REST);
}
