// Jobs for the communication thread, and their channels, which Python holds in capsules.
// distributed/_mpi is the only caller, and answers for the addresses that it passes.
#include "generated/bindings/mpi.h"

#include "mpi/engine.h"
#include "mpi/reductions.h"

static const char CHANNEL[] = "mytorch.mpi.channel", JOB[] = "mytorch.mpi.job";
enum { SIGNAL_INTERVAL = 50000000 };

// What must last as long as MPI may touch a job's memory.
typedef struct {
    PyObject *owners;
    int64_t count, written; // the first `written` storages are results
    Storage *storages[];
} Loan;

static int64_t nanoseconds(double seconds) {
    return seconds > 0 ? (int64_t)((seconds < 1e9 ? seconds : 1e9) * 1e9) : 0;
}

static void free_channel(PyObject *capsule) { free(PyCapsule_GetPointer(capsule, CHANNEL)); }

/* def channel(int[] fields) -> Any
 *   module: mpi
 */
static PyObject *new_channel(IntList fields) {
    Channel *channel = calloc(1, sizeof *channel);
    PyObject *capsule = NULL;
    if (!channel)
        PyErr_NoMemory();
    else if (fields.count * sizeof(Word) != sizeof channel->mpi)
        set_error(PyExc_ValueError, "a channel does not have %ld fields", fields.count);
    else if ((capsule = PyCapsule_New(channel, CHANNEL, free_channel)))
        memcpy(&channel->mpi, fields.items, sizeof channel->mpi);
    if (!capsule)
        free(channel);
    return capsule;
}

static void return_storages(Loan *loan) {
    for (int64_t i = 0; i < loan->count; i++) {
        loan->storages[i]->writes += i < loan->written;
        loan->storages[i]->pins--;
        storage_release(loan->storages[i]);
    }
    loan->count = 0;
}

// A job that is running, or that left a request behind, is never freed.
static bool is_over(const Job *job) { return engine_outcome(job) != PENDING && !job->active; }

static void free_job(PyObject *capsule) {
    Job *job = PyCapsule_GetPointer(capsule, JOB);
    Loan *loan = PyCapsule_GetContext(capsule);
    if (!is_over(job))
        return;
    if (loan) {
        return_storages(loan);
        Py_XDECREF(loan->owners);
    }
    free(loan);
    free(job->scratch);
    free(job);
}

static bool lend(PyObject *capsule, PyObject *owners, TensorList written, TensorList read) {
    Loan *loan = calloc(1, sizeof *loan + (written.count + read.count) * sizeof(Storage *));
    if (!loan)
        return PyErr_NoMemory();
    PyCapsule_SetContext(capsule, loan);
    loan->owners = RETAIN(owners);
    loan->written = written.count;
    for (int64_t i = 0; i < written.count + read.count; i++) {
        Tensor *t = i < written.count ? written.items[i] : read.items[i - written.count];
        if (t->numel)
            TRY(i < written.count ? tensor_mutable_data(t) : tensor_data(t));
        t->storage->pins++;
        loan->storages[loan->count++] = storage_retain(t->storage);
    }
    return true;
}

// Each call is a function, the number of its arguments, and those.
static int64_t read_calls(IntList words, Call *calls) {
    int64_t count = 0;
    for (int64_t at = 0; at < words.count; count++) {
        int64_t arguments = at + 1 < words.count ? words.items[at + 1] : -1;
        if (arguments < 0 || arguments >= MOST_ARGUMENTS || at + 2 + arguments > words.count) {
            set_error(PyExc_ValueError, "MPI call %ld is malformed", count);
            return -1;
        }
        if (calls)
            memcpy(&calls[count], &words.items[at], (2 + arguments) * sizeof(Word));
        at += 2 + arguments;
    }
    return count;
}

/* def submit(int kind, object channel, int[] words, Tensor[] written, Tensor[] read, object owner, int nbytes, int key, int balance, str description, float timeout, bool background) -> Any
 *   Starts a job. `words` are its calls, or a message's address, peer and tag.
 *   module: mpi
 */
static PyObject *submit(int64_t kind, PyObject *channel, IntList words, TensorList written,
                        TensorList read, PyObject *owner, int64_t nbytes, int64_t key,
                        int64_t balance, const char *description, double timeout, bool background) {
    bool is_message = kind >= JOB_SEND;
    if (kind < 0 || kind > JOB_RECEIVE_ANY || (is_message && words.count != 3))
        return fail(PyExc_ValueError, "no job is of kind %ld with %ld words", kind, words.count);
    Channel *on = kind == JOB_BLOCKING && channel == Py_None
                      ? NULL
                      : TRY(PyCapsule_GetPointer(channel, CHANNEL));
    int64_t call_count = is_message ? 0 : TRY_INT(read_calls(words, NULL));
    OWNED PyObject *owners = TRY(PyTuple_Pack(2, channel, owner));
    Job *job = calloc(1, sizeof *job + call_count * sizeof(Call));
    if (!job)
        return PyErr_NoMemory();
    *job = (Job){.kind = kind,
                 .channel = on,
                 .ours = {.key = key, .nbytes = nbytes},
                 .balance = balance,
                 .timeout = nanoseconds(timeout),
                 .in_background = background,
                 .state = FAILED, // until it is submitted, so that the capsule frees it
                 .call_count = call_count};
    strncpy(job->ours.description, description, DESCRIPTION_BYTES - 1);
    if (is_message) {
        job->data = words.items[0];
        job->peer = words.items[1];
        job->tag = words.items[2];
    } else {
        read_calls(words, job->calls);
    }
    OWNED PyObject *capsule = PyCapsule_New(job, JOB, free_job);
    if (!capsule) {
        free(job);
        return NULL;
    }
    TRY(lend(capsule, owners, written, read));
    job->state = PENDING;
    if (engine_submit(job))
        return RETAIN(capsule);
    job->state = FAILED;
    return PyErr_SetFromErrno(PyExc_OSError);
}

/* def wait(object job, float seconds) -> int
 *   The job's outcome, which is 0 if it has none within that time.
 *   module: mpi
 */
static PyObject *wait_for_job(PyObject *capsule, double seconds) {
    Job *job = TRY(PyCapsule_GetPointer(capsule, JOB));
    int64_t left = nanoseconds(seconds), until = engine_clock() + left;
    for (; left > 0 && engine_outcome(job) == PENDING; left = until - engine_clock()) {
        TRY_INT(PyErr_CheckSignals());
        PyThreadState *paused = PyEval_SaveThread();
        engine_wait(job, min_int(left, SIGNAL_INTERVAL));
        PyEval_RestoreThread(paused);
    }
    Outcome outcome = engine_outcome(job);
    if (outcome != PENDING && !job->active)
        return_storages(PyCapsule_GetContext(capsule));
    return PyLong_FromLong(outcome);
}

/* def expire(object job, float seconds) -> None
 *   Gives the job that long from now.
 *   module: mpi
 */
static bool expire_job(PyObject *capsule, double seconds) {
    engine_set_deadline(TRY(PyCapsule_GetPointer(capsule, JOB)),
                        engine_clock() + nanoseconds(seconds));
    return true;
}

/* def report(object job) -> tuple[int, int, str, bytearray]
 *   Of a job that has ended: MPI's error code, a message's sender and description, and either the
 *   data of a message of unknown size or the descriptions from ranks that disagree.
 *   module: mpi
 */
static PyObject *report(PyObject *capsule) {
    const Job *job = TRY(PyCapsule_GetPointer(capsule, JOB));
    Outcome outcome = engine_outcome(job);
    if (outcome == PENDING)
        return fail(PyExc_RuntimeError, "the job has not ended");
    int64_t nbytes = job->kind == JOB_RECEIVE_ANY && outcome == DONE ? job->theirs.nbytes
                     : job->kind == JOB_COLLECTIVE && outcome == MISMATCHED
                         ? job->channel->mpi.size * DESCRIPTION_BYTES
                         : 0;
    const char *text = job->theirs.description;
    return Py_BuildValue("iis#N", job->error, job->theirs.sender - 1, text,
                         (Py_ssize_t)strnlen(text, DESCRIPTION_BYTES),
                         PyByteArray_FromStringAndSize(job->scratch, nbytes));
}

/* def sender(object job) -> int
 *   The rank whose message a receive has begun to take, or -1.
 *   module: mpi
 */
static PyObject *sender(PyObject *capsule) {
    const Job *job = TRY(PyCapsule_GetPointer(capsule, JOB));
    return PyLong_FromLong(ATOMIC(load_n, &job->taking) - 1);
}

/* def watch(object job) -> None
 *   module: mpi
 */
static bool watch(PyObject *capsule) {
    engine_watch(TRY(PyCapsule_GetPointer(capsule, JOB)));
    return true;
}

/* def wait_for_news(int seen, float seconds) -> int
 *   Waits until the count of watched jobs that have ended is not `seen`, and returns it.
 *   module: mpi
 */
static PyObject *wait_for_news(int64_t seen, double seconds) {
    PyThreadState *paused = PyEval_SaveThread();
    uint32_t news = engine_wait_for_news(seen, nanoseconds(seconds));
    PyEval_RestoreThread(paused);
    return PyLong_FromUnsignedLong(news);
}

/* def halt() -> None
 *   module: mpi
 */
static bool halt(void) {
    engine_halt();
    return true;
}

/* def reduction(str name) -> int
 *   The address of a function for MPI_Op_create, or 0.
 *   module: mpi
 */
static PyObject *reduction(const char *name) {
    return PyLong_FromVoidPtr((void *)find_reduction(name));
}

#include "generated/bindings/mpi.inc"
