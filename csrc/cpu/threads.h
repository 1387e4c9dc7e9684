// The OpenMP thread pool, which oneDNN shares.
#pragma once

#include "core/status.h"

// About how many cheap element operations pay for waking a thread.
#define GRAIN 16384

typedef Status (*RangeTask)(const void *context, int64_t begin, int64_t end);

// Splits 0..count evenly into at most one range per thread, none shorter than `grain`. Returns the
// failure of the lowest range. Inside another parallel_for it runs on the calling thread, and
// beside other load it may run the ranges there in turn, so they must not wait for each other.
Status parallel_for(int64_t count, int64_t grain, RangeTask task, const void *context);

// Runs the task on the calling thread and on each thread of its pool.
Status on_every_thread(RangeTask task, const void *context);

// The grain for items that each cost about `work` element operations.
static inline int64_t grain_for(int64_t work) { return ceil_div(GRAIN, max_int(work, 1)); }

void threads_init(void);
int thread_count(void);
void set_thread_count(int count);

// How many threads work started here may use: 1 inside a parallel region.
int available_threads(void);

// OpenMP keeps its count per calling thread. Call this before a library opens a region of its own.
void apply_thread_count(void);

// Bracket kernels that run without the GIL, so that fork and exit can wait for them.
void background_work_begin(void);
void background_work_end(void);
void wait_for_background_work(void);
