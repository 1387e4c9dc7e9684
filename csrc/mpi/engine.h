// The communication thread. It makes every MPI call of ours, and never takes the GIL.
// Times are in nanoseconds.
#pragma once

#include "mpi/job.h"

int64_t engine_clock(void);

// The job must stay alive until it has an outcome. False, with errno set, if no thread can start.
// Callers hold the GIL.
bool engine_submit(Job *job);

// Stops polling for good, unless the thread is stuck inside MPI.
void engine_halt(void);

void engine_set_deadline(Job *job, int64_t deadline);

Outcome engine_outcome(const Job *job);

// These two may return early, as after a signal.
Outcome engine_wait(Job *job, int64_t longest);
uint32_t engine_wait_for_news(uint32_t seen, int64_t longest); // gives a count of the news so far

// Makes news of the job's outcome, even if it has one already.
void engine_watch(Job *job);
