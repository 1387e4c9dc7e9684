// Whether an operator that is called under `compile` waits on the tape, or runs at once.
//
// Running at once is always right, since touching a storage runs the tape first.
#include "ops/deferral/rehearse.h"
#include "ops/deferral/session.h"
#include "ops/deferral/tape.h"
#include "ops/dispatch/pointwise.h"
#include "ops/op.h"
#include "tensor/deferral.h"

enum {
    LONGEST_FUSABLE_TAPE = 64,
    LONGEST_TAPE = 8192,
    MOST_ORPHANS = 4, // times the largest block: inputs that only the tape keeps in memory
};

// Memory that can change without our hearing of it.
static bool is_exposed(const Storage *storage) {
    return storage->pins || !storage->resizable || storage->wrapper;
}

static bool is_plain(const Tensor *t) {
    return !t->conj && !t->neg && !is_meta(t) && !dtype_info[t->dtype].storage_only &&
           t->reach <= t->storage->nbytes;
}

static bool has_plain_arguments(const Operator *op, const Value *args) {
    for (int i = 0; i < op->n_params; i++)
        if (op->params[i].type == PARAM_OBJECT || op->params[i].type == PARAM_GENERATOR)
            return false;
    FOR_EACH_TENSOR (t, op, args, op->tensors) {
        TRY(t->wrapped || is_plain(t));
    }
    return true;
}

static bool is_worth_fusing(const Operator *op, const Value *args, Into into) {
    if (into.tensor && !into.tensor->storage->pending)
        return false;
    if (op->pointwise && op->pointwise->kernel.fault) // it must raise at its own line
        return false;
    bool large = false;
    FOR_EACH_TENSOR (t, op, args, op->tensors) {
        if (t->wrapped)
            continue;
        TRY(!is_exposed(t->storage));
        large |= t->numel >= deferral_settings.least_fused || t->storage->pending ||
                 t->device.type == DEVICE_CUDA;
    }
    return large;
}

static Stream *stream_of(const Operator *op, const Value *args) {
    FOR_EACH_TENSOR (t, op, args, op->tensors) {
        if (t->device.type == DEVICE_CUDA)
            return cuda_current_stream(t->device.index);
    }
    return NULL;
}

static bool holds_too_much(const Tape *tape) {
    int64_t orphans = 0, largest = 0;
    for (int64_t i = 0; i < tape->blocks.count; i++) {
        const Block *block = &tape->blocks.items[i];
        if (!block->storage)
            continue;
        largest = max_int(largest, block->storage->nbytes);
        orphans += block->is_input && block->storage->references == 1 ? block->storage->nbytes : 0;
    }
    return orphans > MOST_ORPHANS * largest;
}

static bool takes_more(const Tape *tape, PyObject *cache, const Stream *stream) {
    if (tape->cache != cache || (stream && tape->stream && stream != tape->stream))
        return false;
    return tape->scope == DEFER_ALL
               ? tape->steps.count < LONGEST_TAPE
               : tape->steps.count < LONGEST_FUSABLE_TAPE && !holds_too_much(tape);
}

// An argument that another tape computes, or that this one could not express.
static Storage *foreign_result(const Tape *tape, const Operator *op, const Value *args) {
    FOR_EACH_TENSOR (t, op, args, op->tensors) {
        if (!t->storage->pending)
            continue;
        int index = tape ? find_block(tape, t->storage) : -1;
        if (index < 0)
            return t->storage;
        const Block *block = &tape->blocks.items[index];
        if (!block->is_input && tape->values.items[block->root].dtype != t->dtype &&
            find_value(tape, index, t) < 0)
            return t->storage;
    }
    return NULL;
}

// Runs what is in the way, during which other threads may do anything, until nothing is.
static Tape *tape_for(const Operator *op, const Value *args) {
    Deferring scope = thread_state.deferring;
    PyObject *cache = scope == DEFER_ALL ? session_cache : deferral_settings.default_cache;
    Stream *stream = stream_of(op, args);
    for (;;) {
        Tape *tape = open_tape();
        Storage *foreign;
        if (tape && !takes_more(tape, cache, stream)) {
            TRY(run_tape(tape));
        } else if ((foreign = foreign_result(tape, op, args))) {
            TRY(settle_storage(foreign, false));
        } else {
            tape = tape ? tape : TRY(new_tape(scope, cache));
            tape->stream = stream ? stream : tape->stream;
            return tape;
        }
    }
}

// The functions below give NULL without an exception if the operator must run at once.

// A write to a whole result becomes a new result, so that the default backend's graphs are pure.
static PyObject *record_fusable(Tape *tape, const Operator *op, const Value *args, Into into) {
    OWNED Tensor *result = (Tensor *)TRY(rehearse(op, args, INTO_NEW));
    TRY(is_tensor((PyObject *)result) && result->storage->pending && !result->storage->deleter &&
        result->reach == result->storage->nbytes && is_dense(result) && is_plain(result));
    FOR_EACH_TENSOR (t, op, args, op->tensors) { // copies between devices keep their order
        TRY(same_device(t->device, result->device) || (t->wrapped || (op->pointwise && !t->ndim)));
    }
    int block = -1;
    if (into.tensor) {
        Tensor *target = into.tensor;
        block = find_block(tape, target->storage);
        TRY(op->pointwise && block >= 0 &&
            find_value(tape, block, target) == tape->blocks.items[block].root);
        TRY(result->dtype == target->dtype && same_shape(result, target) &&
            same_device(result->device, target->device) &&
            ints_equal(strides_of(result), strides_of(target)));
        target->storage->writes++;
    }
    TRY(append_step(tape, op, args, false, TENSORS(result), false, block));
    return Py_NewRef(into.tensor ? into.tensor : result);
}

// A view needs no data, so it is made at once. The tape notes it only for the graph's reader.
static PyObject *record_view(Tape *tape, const Operator *op, const Value *args) {
    const Tensor *self = args[op->self].tensor;
    TRY(op->tensors == 1u << op->self && !self->wrapped && !is_exposed(self->storage));
    OWNED PyObject *result = TRY(rehearse(op, args, INTO_NEW));
    Tensor *views[MAX_RESULTS];
    int64_t count;
    TRY(!rehearsed_launches && list_results(result, views, &count));
    for (int64_t i = 0; i < count; i++)
        TRY(views[i] && views[i]->storage == self->storage);
    TRY(append_step(tape, op, args, false, (TensorList){views, count}, PyTuple_CheckExact(result),
                    -1));
    return Py_NewRef(result);
}

// The tape reads exposed memory from a copy, taken now.
static Tensor *protect(Tensor *t, const void *context UNUSED) {
    if (t->wrapped || !is_exposed(t->storage))
        return RETAIN(t);
    OWNED Tensor *copy = TRY(tensor_empty_strided(shape_of(t), t->strides, t->dtype, t->device));
    if (t->numel)
        TRY_OK(allocators[t->device.type]->move(TRY(tensor_mutable_data(copy)), TRY(tensor_data(t)),
                                                copy->reach, t->device));
    return RETAIN(copy);
}

// Checks that the writes which the rehearsal saw can wait, or with `mark`, notes them.
static bool visit_writes(Tape *tape, const Operator *op, const Value *args, const Value *stand_ins,
                         bool mark) {
    FOR_EACH_BIT (i, op->tensors) {
        TensorList real = tensors_of(op, args, i), made = tensors_of(op, stand_ins, i);
        for (int64_t k = 0; k < real.count; k++) {
            if (!real.items[k] || real.items[k]->wrapped || !made.items[k]->storage->writes)
                continue;
            Storage *storage = real.items[k]->storage;
            int block = find_block(tape, storage);
            if (mark) {
                tape->blocks.items[block].is_written = storage->pending = true;
                storage->writes++;
            } else if (is_exposed(storage) || storage->read_only ||
                       storage->awaited > (block >= 0)) {
                return false;
            }
        }
    }
    return true;
}

static PyObject *record_any(Tape *tape, const Operator *op, const Value *args, Into into) {
    if (op->view)
        return record_view(tape, op, args);
    __attribute__((cleanup(rehearsal_free))) Rehearsal rehearsal;
    rehearsal.stand_ins.owner = NULL;
    rehearsal.result = NULL;
    TRY(rehearse_on_stand_ins(&rehearsal, op, args, into));
    TRY(visit_writes(tape, op, args, rehearsal.stand_ins.args, false));
    Tensor *results[MAX_RESULTS];
    int64_t count = 0;
    if (!rehearsal.returns_self)
        list_results(rehearsal.result, results, &count);
    MAPPED_ARGS(safe);
    TRY(map_args(&safe, op, args, op->tensors, protect, NULL));
    TRY(append_step(tape, op, safe.args, into.tensor != NULL, (TensorList){results, count},
                    PyTuple_CheckExact(rehearsal.result), -1));
    visit_writes(tape, op, args, rehearsal.stand_ins.args, true);
    return Py_NewRef(rehearsal.returns_self ? args[op->self].object : rehearsal.result);
}

static PyObject *record(const Operator *op, const Value *args, Into into) {
    Tape *tape = TRY(tape_for(op, args));
    // Finalizers are the only Python code that could run, and let another thread at the tape.
    bool collecting = PyGC_Disable();
    PyObject *result = tape->scope == DEFER_ALL ? record_any(tape, op, args, into)
                                                : record_fusable(tape, op, args, into);
    if (collecting)
        PyGC_Enable();
    return result;
}

static COLD PyObject *call_special(const Operator *op, const Value *args, Into into, int traits) {
    if (traits & TRAIT_BARRIER)
        TRY(finish_deferred());
    PyObject *session = current_session;
    if (session && (traits & TRAIT_ARRAY)) {
        OWNED PyObject *array =
            TRY(PyObject_CallMethod(session, "array", "Oi", args[0].object, (int)args[1].integer));
        if (array != Py_None)
            return Py_NewRef(array);
    }
    if (traits & TRAIT_DISALLOWED)
        TRY(announce_break(op->name));
    OWNED PyObject *result;
    {
        SCOPED_SET(thread_state.deferring, DEFER_NOTHING);
        result = op->body(args, into);
    }
    return result && session && (traits & TRAIT_READS)
               ? PyObject_CallMethod(session, "read", "sO", op->name, result)
               : RETAIN(result);
}

static inline bool may_wait(const Operator *op, const Value *args, Into into, int traits) {
    const ThreadState *state = &thread_state;
    if (op->plain || op->composite || into.form == FORM_OUT || state->tangent_levels)
        return false;
    if (state->deferring == DEFER_FUSABLE &&
        !((op->pointwise || (traits & TRAIT_FUSABLE)) && is_worth_fusing(op, args, into)))
        return false;
    return has_plain_arguments(op, args);
}

PyObject *defer_body(const Operator *op, const Value *args, Into into) {
    int traits = traits_of(op);
    if (UNLIKELY(traits & ~TRAIT_FUSABLE))
        return call_special(op, args, into, traits);
    if (may_wait(op, args, into, traits)) {
        PyObject *result = record(op, args, into);
        if (result || PyErr_Occurred())
            return result;
    }
    return op->body(args, into); // whose inner operators may wait
}
