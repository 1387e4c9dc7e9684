// The life of tapes, and which of them must run before a storage is touched.
#include "ops/deferral/tape.h"

#include <unistd.h>

#include "tensor/deferral.h"

enum { POLL_MICROSECONDS = 100 };

static Tape *tapes; // of all threads, the newest first

bool grow_vector(void *items, int64_t *capacity, int64_t wanted, size_t size) {
    int64_t room = max_int(2 * wanted, (int64_t)(400 / size));
    void *grown = PyMem_Realloc(*(void **)items, room * size);
    if (!grown)
        return PyErr_NoMemory();
    *(void **)items = grown;
    *capacity = room;
    return true;
}

static Tape *own_tape(bool running) {
    unsigned long thread = tapes ? PyThread_get_thread_ident() : 0;
    Tape *tape = tapes;
    while (tape && (tape->thread != thread || tape->running != running))
        tape = tape->next;
    return tape;
}

Tape *open_tape(void) { return own_tape(false); }
Tape *running_tape(void) { return own_tape(true); }

int find_block(const Tape *tape, const Storage *storage) {
    if (storage->pending || storage->awaited)
        for (int i = (int)tape->blocks.count - 1; i >= 0; i--)
            if (tape->blocks.items[i].storage == storage)
                return i;
    return -1;
}

// The deleter of a promised storage. A tape does not hold its results, so that those which only
// fed other operators are known by their absence.
static void forget_results(void *data UNUSED, int64_t nbytes UNUSED, void *context) {
    Storage *storage = context;
    for (Tape *tape = tapes; tape; tape = tape->next) {
        int block = find_block(tape, storage);
        if (block >= 0)
            tape->blocks.items[block].storage = NULL;
    }
}

void watch_result(Storage *storage) {
    storage->deleter = forget_results;
    storage->context = storage;
}

// One that this thread is running is not in the way: it is the one that wants the data.
static Tape *tape_in_the_way(const Storage *storage, bool writing) {
    for (Tape *tape = tapes; tape; tape = tape->next) {
        int index = find_block(tape, storage);
        if (index < 0 || (tape->running && tape->thread == PyThread_get_thread_ident()))
            continue;
        const Block *block = &tape->blocks.items[index];
        if (writing || !block->is_input || block->is_written)
            return tape;
    }
    return NULL;
}

static bool wait_a_moment(void) {
    PyThreadState *suspended = PyEval_SaveThread();
    usleep(POLL_MICROSECONDS);
    PyEval_RestoreThread(suspended);
    return PyErr_CheckSignals() == 0;
}

static bool settle(Storage *storage, bool writing) {
    for (Tape *tape; (tape = tape_in_the_way(storage, writing));)
        TRY(tape->running ? wait_a_moment() : run_tape(tape));
    return !storage->pending || storage->data ||
           fail(PyExc_RuntimeError, "this tensor has no data, because the compiled graph that "
                                    "was to compute it has failed or is still being compiled");
}

static bool finish(void) {
    Tape *tape = open_tape();
    if (!tape)
        return true;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (run_tape(tape)) {
        PyErr_Restore(type, value, traceback);
        return true;
    }
    // Without `compile`, the tape's failure would have come first.
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return false;
}

Tape *new_tape(Deferring scope, PyObject *cache) {
    Tape *tape = PyMem_Calloc(1, sizeof(Tape));
    if (!tape)
        return (Tape *)PyErr_NoMemory();
    tape_hooks = (TapeHooks){settle, finish};
    tape->next = tapes;
    tape->thread = PyThread_get_thread_ident();
    tape->scope = scope;
    tape->cache = Py_NewRef(cache);
    return tapes = tape;
}

// A result that got no data stays pending for good, and raises when it is touched.
void discard_tape(Tape *tape) {
    Tape **link = &tapes;
    while (*link != tape)
        link = &(*link)->next;
    *link = tape->next;
    Block *end = tape->blocks.items + tape->blocks.count;
    for (Block *block = tape->blocks.items; block < end; block++) {
        if (block->is_input) {
            block->storage->awaited--;
            block->storage->pending &= !block->is_written;
        }
    }
    // Deleters may run Python code, so they come when the flags are right.
    for (Block *block = tape->blocks.items; block < end; block++)
        if (block->is_input || tape->running)
            storage_release(block->storage);
    Py_DECREF(tape->cache);
    PyMem_Free(tape->program.items);
    PyMem_Free(tape->dimensions.items);
    PyMem_Free(tape->steps.items);
    PyMem_Free(tape->values.items);
    PyMem_Free(tape->blocks.items);
    PyMem_Free(tape->numbers.items);
    PyMem_Free(tape);
}
