#include "cpu/threads.h"

#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

static int threads = 1;
static atomic_int background_work;

int thread_count(void) { return threads; }
void set_thread_count(int count) { threads = count; }
int available_threads(void) { return omp_get_level() ? 1 : threads; }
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

// A region waits for its slowest thread, and beside other load that thread may not be running at
// all. So each caller keeps an account of the time that its team saves over doing the parts in turn,
// and works alone for a while when that is overdrawn. The parts stay the same, and so do the bits.
typedef struct {
    int64_t saved, alone_until; // nanoseconds
    int64_t penalty;            // the next spell alone; it doubles while trying again keeps failing
} Account;

enum {
    MILLISECOND = 1000 * 1000,
    MOST_SAVED = 16 * MILLISECOND, // a team that has been useful is forgiven a hiccup
    OVERDRAFT = 2 * MILLISECOND,
    SHORTEST_PENALTY = 8 * MILLISECOND,
    LONGEST_PENALTY = 256 * MILLISECOND,
    LONG_PART = 4 * MILLISECOND, // a scheduler's time slice: longer parts are worth waiting for
};

static _Thread_local Account account;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

static void settle(int64_t saved, int64_t time) {
    account.saved = min_int(account.saved + saved, MOST_SAVED);
    if (account.saved == MOST_SAVED)
        account.penalty = 0;
    if (account.saved >= -OVERDRAFT)
        return;
    account.penalty = min_int(max_int(2 * account.penalty, SHORTEST_PENALTY), LONGEST_PENALTY);
    account.alone_until = time + account.penalty;
    account.saved = 0;
}

typedef struct {
    RangeTask task;
    const void *context;
    int64_t count, parts;
} Region;

static Status run_part(const Region *region, int64_t part) {
    int64_t share = region->count / region->parts, extra = region->count % region->parts;
    int64_t begin = part * share + min_int(part, extra);
    return region->task(region->context, begin, begin + share + (part < extra));
}

// Runs the parts from `first` on, and adds the time that they take to `work`.
static Status run_in_team(Region region, int64_t first, int size, int64_t *work) {
    int64_t failed_part = INT64_MAX, total = 0;
    Status failure = STATUS_OK;
    Message message;
#pragma omp parallel num_threads(size) firstprivate(region) reduction(+ : total)
    for (int64_t part = first + omp_get_thread_num(); part < region.parts;
         part += omp_get_num_threads()) {
        int64_t start = now();
        Status status = run_part(&region, part);
        total += now() - start;
        if (status != STATUS_OK) {
#pragma omp critical(mytorch_failure)
            if (part < failed_part) {
                failed_part = part;
                failure = status;
                message = *status_message();
            }
        }
    }
    *work += total;
    if (failure != STATUS_OK)
        *status_message() = message;
    return failure;
}

Status parallel_for(int64_t count, int64_t grain, RangeTask task, const void *context) {
    if (count <= 0)
        return STATUS_OK;
    if (count / 2 < grain || available_threads() == 1)
        return task(context, 0, count);

    Region region = {task, context, count, min_int(threads, count / max_int(grain, 1))};
    int64_t start = now(), work = 0, first = 0;
    if (start < account.alone_until) {
        Region head = {task, context, count / region.parts + (count % region.parts > 0), 1};
        TRY_STATUS(run_in_team(head, first++, 1, &work));
        if (work < LONG_PART || region.parts <= 2)
            return run_in_team(region, first, 1, &work);
    }
    // The team always has its full size: libgomp ends and restarts threads when the size changes.
    Status status = run_in_team(region, first, threads, &work);
    int64_t end = now();
    settle(work - (end - start), end);
    return status;
}

Status on_every_thread(RangeTask task, const void *context) {
    int64_t work = 0;
    return run_in_team((Region){task, context, threads, threads}, 0, available_threads(), &work);
}
