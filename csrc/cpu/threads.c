#include "cpu/threads.h"

#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

static int threads = 1;
static atomic_int background_work;

int thread_count(void) { return threads; }
void set_thread_count(int count) { threads = count; }
int available_threads(void) { return omp_in_parallel() ? 1 : threads; }
void apply_thread_count(void) { omp_set_num_threads(available_threads()); }

void background_work_begin(void) { background_work++; }
void background_work_end(void) { background_work--; }

void wait_for_background_work(void) {
    while (background_work)
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

// Python forks with the GIL held, so no new kernel starts. The pool's threads do not exist in the
// child, and libgomp would wait for them for ever: end them now, and both sides start new ones.
static void before_fork(void) {
    wait_for_background_work();
#ifndef KMP_VERSION_MAJOR // LLVM's runtime handles fork itself, and aborts in the child after this
    omp_pause_resource_all(omp_pause_hard);
#endif
}

void threads_init(void) {
    threads = omp_get_max_threads();
    pthread_atfork(before_fork, NULL, NULL);
}

Status parallel_for(int64_t count, int64_t grain, RangeTask task, const void *context) {
    if (count <= 0)
        return STATUS_OK;
    if (count / 2 < grain || available_threads() == 1)
        return task(context, 0, count);

    int64_t most = count / max_int(grain, 1), failed_part = INT64_MAX;
    Status failure = STATUS_OK;
    Message message;
    // The team always has its full size: libgomp ends and restarts threads when the size changes.
#pragma omp parallel num_threads(threads)
    {
        int64_t parts = min_int(omp_get_num_threads(), most), part = omp_get_thread_num();
        int64_t share = count / parts, extra = count % parts;
        int64_t begin = part * share + min_int(part, extra);
        Status status =
            part < parts ? task(context, begin, begin + share + (part < extra)) : STATUS_OK;
        if (status != STATUS_OK) {
#pragma omp critical(mytorch_failure)
            if (part < failed_part) {
                failed_part = part;
                failure = status;
                message = *status_message();
            }
        }
    }
    if (failure != STATUS_OK)
        *status_message() = message;
    return failure;
}
