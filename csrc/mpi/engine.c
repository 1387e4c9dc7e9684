#include "mpi/engine.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { OUTCOME_BITS = 0xFF, AWAITED = 0x100, WATCHED = 0x200 }; // in a job's `state`

// MPI moves data only while it is polled, and does not say whether it has. So the thread polls
// without rest after anything has happened, and then sleeps for a share of the silence so far.
enum {
    SECOND = 1000000000,
    EAGER_TIME = 150000,
    EAGER_TIME_PER_BYTE = 2,
    MOST_EAGER_BYTES = 1 << 24,
    LARGE_BYTES = 1 << 16,
    SLOW_POLL = 20000, // a poll of a large transfer that takes this long has copied something
    SHARE_OF_SILENCE = 8,
    SHORTEST_SLEEP = 20000,
    LONGEST_SLEEP = 1000000,
    BACKGROUND_SLEEP = 25000000,
    WAITER_SPIN = 150000,
};

static struct {
    bool running;
    // Atomic.
    Job *submitted; // the newest first
    uint32_t asleep, news, halting, halted;
} engine;

int64_t engine_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static void sleep_while(uint32_t *word, uint32_t value, int64_t longest) {
    struct timespec limit = {longest / SECOND, longest % SECOND};
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &limit, NULL, 0);
}

static void wake(uint32_t *word) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

static void wake_engine(void) {
    if (ATOMIC(exchange_n, &engine.asleep, 0))
        wake(&engine.asleep);
}

static void make_news(void) {
    ATOMIC(fetch_add, &engine.news, 1);
    wake(&engine.news);
}

// The job may be freed as soon as its state has changed.
static void conclude(Job *job, Outcome outcome) {
    uint32_t *state = &job->state;
    uint32_t flags = ATOMIC(fetch_or, state, outcome);
    if (flags & AWAITED)
        wake(state);
    if (flags & WATCHED)
        make_news();
}

static void append_submitted(Job **list) {
    while (*list)
        list = &(*list)->next;
    for (Job *job = ATOMIC(exchange_n, &engine.submitted, NULL), *older; job; job = older) {
        older = job->next;
        job->next = *list;
        *list = job;
    }
}

typedef struct {
    Job *jobs; // the oldest first
    uint64_t pass;
    int64_t eager_until, longest_sleep;
} Loop;

static Outcome advance(Loop *loop, Job *job) {
    bool moved = false;
    int64_t before = engine_clock();
    Outcome outcome = job_advance(job, before, &moved);
    int64_t after = engine_clock(), nbytes = max_int(job->ours.nbytes, job->theirs.nbytes);
    bool transfers = outcome == PENDING && job->phase == MOVING && nbytes >= LARGE_BYTES;
    if (moved || (transfers && after - before > SLOW_POLL)) {
        int64_t expected = transfers ? min_int(nbytes, MOST_EAGER_BYTES) * EAGER_TIME_PER_BYTE : 0;
        loop->eager_until = after + EAGER_TIME + expected;
    }
    return outcome;
}

static void advance_all(Loop *loop) {
    loop->pass++;
    loop->longest_sleep = 3600LL * SECOND;
    for (Job **link = &loop->jobs, *job; (job = *link);) {
        bool ordered = job_keeps_order(job);
        bool has_turn = !ordered || job->channel->busy_in_pass != loop->pass;
        Outcome outcome = has_turn ? advance(loop, job) : PENDING;
        if (outcome != PENDING) {
            *link = job->next;
            conclude(job, outcome);
            continue;
        }
        if (ordered)
            job->channel->busy_in_pass = loop->pass;
        loop->longest_sleep =
            min_int(loop->longest_sleep, job->in_background ? BACKGROUND_SLEEP : LONGEST_SLEEP);
        link = &job->next;
    }
}

static void rest(const Loop *loop) {
    int64_t silence = engine_clock() - loop->eager_until, time = loop->longest_sleep;
    if (silence < 0) {
        sched_yield();
        return;
    }
    if (time == LONGEST_SLEEP)
        time = min_int(time, SHORTEST_SLEEP + silence / SHARE_OF_SILENCE);
    ATOMIC(store_n, &engine.asleep, 1);
    if (!ATOMIC(load_n, &engine.submitted) && !ATOMIC(load_n, &engine.halting))
        sleep_while(&engine.asleep, 1, time);
    ATOMIC(store_n, &engine.asleep, 0);
}

static void *communicate(void *unused UNUSED) {
    pthread_setname_np(pthread_self(), "mytorch-mpi");
    prctl(PR_SET_TIMERSLACK, 5000UL); // the usual 50 us are longer than our first sleeps
    for (Loop loop = {0}; !ATOMIC(load_n, &engine.halting);) {
        if (ATOMIC(load_n, &engine.submitted))
            append_submitted(&loop.jobs);
        advance_all(&loop);
        rest(&loop);
    }
    ATOMIC(store_n, &engine.halted, 1);
    wake(&engine.halted);
    return NULL;
}

static void forget_in_child(void) {
    engine.running = false;
    engine.submitted = NULL;
}

static bool start_thread(void) {
    static bool registered;
    if (!registered)
        registered = pthread_atfork(NULL, NULL, forget_in_child) == 0;
    // Signals are for Python's threads, and not for this one or those that MPI starts from it.
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread, NULL, communicate, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error)
        pthread_detach(thread);
    errno = error;
    return engine.running = !error;
}

bool engine_submit(Job *job) {
    if (!engine.running && !start_thread())
        return false;
    do
        job->next = ATOMIC(load_n, &engine.submitted);
    while (!__sync_bool_compare_and_swap(&engine.submitted, job->next, job));
    wake_engine();
    return true;
}

void engine_halt(void) {
    ATOMIC(store_n, &engine.halting, 1);
    wake_engine();
    if (engine.running)
        sleep_while(&engine.halted, 0, SECOND);
}

void engine_set_deadline(Job *job, int64_t deadline) { ATOMIC(store_n, &job->deadline, deadline); }

Outcome engine_outcome(const Job *job) { return ATOMIC(load_n, &job->state) & OUTCOME_BITS; }

Outcome engine_wait(Job *job, int64_t longest) {
    // Most small operations end sooner than a sleeping thread would wake.
    int64_t until = engine_clock() + min_int(longest, WAITER_SPIN);
    while (!(ATOMIC(load_n, &job->state) & (OUTCOME_BITS | AWAITED)) && engine_clock() < until)
        sched_yield();
    uint32_t state = ATOMIC(fetch_or, &job->state, AWAITED) | AWAITED;
    if (!(state & OUTCOME_BITS))
        sleep_while(&job->state, state, longest);
    return engine_outcome(job);
}

uint32_t engine_wait_for_news(uint32_t seen, int64_t longest) {
    sleep_while(&engine.news, seen, longest);
    return ATOMIC(load_n, &engine.news);
}

void engine_watch(Job *job) {
    if (ATOMIC(fetch_or, &job->state, WATCHED) & OUTCOME_BITS)
        make_news();
}
