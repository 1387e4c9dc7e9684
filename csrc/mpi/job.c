#include "mpi/job.h"

#include <stdlib.h>

typedef int (*AnyFunction)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

#define CALL(function, ...) ((Call){(function), COUNT_OF(((Word[]){__VA_ARGS__})), {__VA_ARGS__}})

static bool run(Job *job, Call call) {
    const Word *a = call.arguments;
    int error =
        ((AnyFunction)call.function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]);
    job->error = job->error ? job->error : error;
    return !error;
}

static void start(Job *job, Call call) {
    int slot = __builtin_ctz(~job->active);
    call.arguments[call.count] = (Word)&job->requests[slot];
    if (run(job, call))
        job->active |= 1u << slot;
}

static void poll_requests(Job *job, bool *moved) {
    FOR_EACH_BIT (slot, job->active) {
        int done = 0;
        Word status[16]; // larger than any MPI's
        run(job,
            CALL(job->channel->mpi.test, (Word)&job->requests[slot], (Word)&done, (Word)status));
        if (done) {
            job->active &= ~(1u << slot);
            *moved = true;
        }
    }
}

static Outcome step_calls(Job *job) {
    job->phase = MOVING;
    while (job->started < job->call_count && !job->error &&
           __builtin_popcount(job->active) < MOST_REQUESTS) {
        Call call = job->calls[job->started++];
        if (job->kind == JOB_BLOCKING)
            run(job, call);
        else
            start(job, call);
    }
    return job->active ? PENDING : DONE;
}

static uint64_t scramble(uint64_t key, uint64_t rank) {
    uint64_t bits = key + (rank + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

// No data moves until the ranks agree, since MPI would mix up or overrun buffers that differ.
static Outcome step_collective(Job *job) {
    const __typeof__(job->channel->mpi) *mpi = &job->channel->mpi;
    if (job->phase == QUEUED) {
        // Each rank takes away what the next one adds, if that has the same key.
        job->balance += scramble(job->ours.key, mpi->rank) -
                        scramble(job->ours.key, (mpi->rank + 1) % mpi->size);
        start(job, CALL(mpi->iallreduce, (Word)&job->balance, (Word)&job->total, 1, mpi->uint64,
                        mpi->sum, mpi->handle));
        job->phase = MEETING;
    }
    if (job->phase != MOVING && (job->active || job->error))
        return PENDING;
    if (job->phase == EXPLAINING)
        return MISMATCHED;
    if (!job->total)
        return step_calls(job);
    if (!(job->scratch = calloc(mpi->size, DESCRIPTION_BYTES)))
        return OUT_OF_MEMORY;
    start(job, CALL(mpi->iallgather, (Word)job->ours.description, DESCRIPTION_BYTES, mpi->byte,
                    (Word)job->scratch, DESCRIPTION_BYTES, mpi->byte, mpi->handle));
    job->phase = EXPLAINING;
    return PENDING;
}

static void start_message(Job *job, Word function, Word data, Word nbytes, Word peer, Word tag) {
    const Channel *channel = job->channel;
    start(job, CALL(function, data, nbytes, channel->mpi.byte, peer, tag, channel->mpi.handle));
}

static Outcome step_send(Job *job) {
    Channel *channel = job->channel;
    Envelope *ours = &job->ours;
    if (job->phase == QUEUED) {
        ours->sender = (int32_t)channel->mpi.rank + 1;
        ours->data_tag = (int32_t)(channel->mpi.first_data_tag +
                                   channel->messages_sent++ % channel->mpi.data_tags);
        start_message(job, channel->mpi.isend, (Word)ours, sizeof *ours, job->peer, job->tag);
        start_message(job, channel->mpi.isend, job->data, ours->nbytes, job->peer, ours->data_tag);
        job->phase = MOVING;
    }
    return job->active ? PENDING : DONE;
}

static Outcome step_receive(Job *job) {
    Word irecv = job->channel->mpi.irecv;
    Envelope *theirs = &job->theirs;
    if (job->phase == QUEUED) {
        start_message(job, irecv, (Word)theirs, sizeof *theirs, job->peer, job->tag);
        job->phase = MEETING;
    }
    if (job->active || job->error)
        return PENDING;
    if (!theirs->sender)
        return EXPIRED;
    bool fits = job->kind == JOB_RECEIVE && theirs->key == job->ours.key &&
                theirs->nbytes == job->ours.nbytes;
    if (job->phase == MOVING)
        return fits || job->kind == JOB_RECEIVE_ANY ? DONE : MISMATCHED;
    ATOMIC(store_n, &job->taking, theirs->sender);
    // A message that does not fit is taken all the same, which frees its sender.
    if (!fits && !(job->scratch = malloc(theirs->nbytes + 1)))
        return OUT_OF_MEMORY;
    start_message(job, irecv, fits ? job->data : (Word)job->scratch, theirs->nbytes,
                  theirs->sender - 1, theirs->data_tag);
    job->phase = MOVING;
    return PENDING;
}

static Outcome step(Job *job) {
    switch (job->kind) {
    case JOB_COLLECTIVE: return step_collective(job);
    case JOB_SEND: return step_send(job);
    case JOB_RECEIVE:
    case JOB_RECEIVE_ANY: return step_receive(job);
    default: return step_calls(job);
    }
}

// Only a receive can be withdrawn, so that it does not take a later one's message.
static Outcome expire(Job *job) {
    if (job->kind < JOB_RECEIVE || job->phase != MEETING)
        return EXPIRED;
    if (!job->cancelled)
        run(job, CALL(job->channel->mpi.cancel, (Word)&job->requests[0]));
    job->cancelled = true;
    return PENDING;
}

Outcome job_advance(Job *job, int64_t now, bool *moved) {
    bool ordered = job_keeps_order(job);
    if (ordered && job->channel->broken)
        return BLOCKED;
    if (job->phase == QUEUED) {
        *moved = true;
        if (job->timeout)
            __sync_bool_compare_and_swap(&job->deadline, 0, now + job->timeout);
    }
    poll_requests(job, moved);
    Outcome outcome = step(job);
    int64_t deadline = ATOMIC(load_n, &job->deadline);
    if (outcome == PENDING && deadline && now > deadline)
        outcome = expire(job);
    if (job->error)
        outcome = FAILED;
    if (ordered && outcome != PENDING && outcome != DONE && outcome != MISMATCHED)
        job->channel->broken = true;
    return outcome;
}
