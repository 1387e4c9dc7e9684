// A job is one operation for the communication thread: a few MPI calls, polled until they end.
//
// Nothing here knows an MPI's binary interface. Functions, handles and constants come from mpi4py
// as words. On x86-64 and aarch64 an int, a handle and a pointer each take one register or one
// 8-byte stack slot, so a single function type serves every call.
#pragma once

#include "core/common.h"

typedef int64_t Word;

// For what two threads use at once.
#define ATOMIC(operation, ...) __atomic_##operation(__VA_ARGS__, __ATOMIC_SEQ_CST)

enum {
    MOST_ARGUMENTS = 10,
    MOST_REQUESTS = 4, // that one job has in flight
    DESCRIPTION_BYTES = 200,
};

// A communicator. Python gives the fields of `mpi` in this order.
typedef struct {
    struct {
        Word test, cancel, iallreduce, iallgather, isend, irecv;
        Word byte, uint64, sum;
        Word handle, rank, size;
        Word first_data_tag, data_tags; // a message's data follows its envelope, under one of these
    } mpi;
    uint32_t messages_sent;
    uint64_t busy_in_pass; // its collectives run one after another
    bool broken;           // a collective was left half done, so no other can follow
} Channel;

typedef struct {
    Word function, count, arguments[MOST_ARGUMENTS];
} Call;

// What a rank believes that an operation is.
typedef struct {
    uint64_t key;
    int64_t nbytes;
    int32_t sender, data_tag; // `sender` counts from 1, so that 0 means that nothing came
    char description[DESCRIPTION_BYTES];
} Envelope;

typedef enum {
    JOB_BLOCKING,   // calls that return when they are done
    JOB_UNCHECKED,  // calls that start a request
    JOB_COLLECTIVE, // the same, after the ranks have compared keys
    JOB_SEND,
    JOB_RECEIVE,
    JOB_RECEIVE_ANY, // of whatever size, into `scratch`
} JobKind;

typedef enum { PENDING, DONE, EXPIRED, MISMATCHED, FAILED, BLOCKED, OUT_OF_MEMORY } Outcome;
typedef enum { QUEUED, MEETING, EXPLAINING, MOVING } Phase;

typedef struct Job {
    JobKind kind;
    Channel *channel; // NULL for a blocking job that keeps no order
    Envelope ours, theirs;
    uint64_t balance, total; // the ranks agree if their balances add up to zero
    Word data, peer, tag;    // of a message
    int64_t timeout;         // in nanoseconds from its turn, or 0
    bool in_background;      // may wait for many milliseconds to be noticed

    // Atomic.
    int64_t deadline; // or 0
    uint32_t state;   // the outcome, and the engine's flags
    int32_t taking;   // `theirs.sender`, once a receive has read the envelope

    // The thread's own, until there is an outcome.
    struct Job *next;
    Phase phase;
    Word requests[MOST_REQUESTS];
    uint32_t active; // a bit for each request. If any outlasts the job, MPI may yet use its memory
    bool cancelled;
    int error;
    char *scratch; // a message's data, or the descriptions of all ranks
    int64_t started, call_count;
    Call calls[];
} Job;

// Does what can be done without waiting, and sets `moved` if that was anything.
Outcome job_advance(Job *job, int64_t now, bool *moved);

static inline bool job_keeps_order(const Job *job) { return job->channel && job->kind < JOB_SEND; }
