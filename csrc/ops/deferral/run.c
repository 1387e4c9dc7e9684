// Running a tape: through the graph that the cache has for it, or else step by step.
#include "generated/ops/deferral/run.h"

#include "ops/deferral/tape.h"
#include "ops/op.h"

#define FOR_EACH_IN(item, vector)                                                                  \
    for (__auto_type item = (vector).items; item < (vector).items + (vector).count; item++)

// A tensor of its own, so that the graph sees no history and counts no versions of the program's.
static Tensor *show(const Tape *tape, const TapeValue *value, Storage *storage) {
    return tensor_on_storage(storage, value->dtype, value->offset, value_sizes(tape, value),
                             value_strides(tape, value).items);
}

static Tensor *show_input(const Tape *tape, const TapeValue *value) {
    return show(tape, value, tape->blocks.items[value->block].storage);
}

static bool can_take_memory(const Tape *tape, const TapeValue *value, const Tensor *result,
                            const Storage *promised) {
    const Storage *own = result->storage;
    return Py_REFCNT((PyObject *)result) == 1 && own->references == 1 && own->resizable &&
           own->data && own->data != own->room && own->nbytes == promised->nbytes &&
           !result->offset && !result->conj && !result->neg &&
           ints_equal(strides_of(result), value_strides(tape, value));
}

static bool deliver(const Tape *tape, const Block *block, PyObject *object) {
    const TapeValue *value = &tape->values.items[block->root];
    Tensor *result = (Tensor *)object;
    if (!is_tensor(object))
        return fail(PyExc_TypeError, "the compiled graph returned %s in place of a tensor",
                    Py_TYPE(object)->tp_name);
    if (result->dtype != value->dtype || !same_device(result->device, value->device) ||
        !ints_equal(shape_of(result), value_sizes(tape, value)))
        return fail(PyExc_RuntimeError,
                    "the compiled graph returned %s %s on %s, but the program computes %s %s on %s",
                    dtype_name(result->dtype), SHAPE_TEXT(result), device_text(result->device).text,
                    dtype_name(value->dtype), INTS_TEXT(value_sizes(tape, value)),
                    device_text(value->device).text);
    Storage *promised = block->storage;
    OWNED Tensor *copy = NULL;
    TRY(settle_storage(result->storage, false));
    if (!can_take_memory(tape, value, result, promised)) {
        // Not in the storage's own room, which could not be handed over.
        const Allocator *allocator = allocators[value->device.type];
        void *data = allocator->allocate(promised->nbytes, value->device);
        Storage *fresh =
            data ? storage_borrow(data, promised->nbytes, value->device, allocator->release, NULL)
                 : NULL;
        if (!fresh) {
            if (data)
                allocator->release(data, promised->nbytes, NULL);
            return fail_status(latest_status(), NULL);
        }
        copy = show(tape, value, fresh);
        storage_release(fresh);
        DISCARD(mt_copy_(TRY(copy), result, false));
        result = copy;
    }
    Storage *own = result->storage;
    promised->data = own->data;
    promised->deleter = own->deleter;
    promised->context = own->context;
    promised->pending = false;
    own->data = own->context = NULL;
    own->deleter = NULL;
    own->nbytes = 0;
    return true;
}

static bool replay_step(const Tape *tape, const Step *step, PyObject **objects, Decoded *decoded) {
    const Operator *op = step->op;
    TRY(decode_step(tape, step, objects, decoded));
    SCOPED_SET(thread_state.inside_primitive, true);
    SCOPED_SET(thread_state.primitive, op->name);
    Into into = step->in_place ? (Into){FORM_IN_PLACE, decoded->args[op->self].tensor} : INTO_NEW;
    OWNED PyObject *result = TRY(op->body(decoded->args, into));
    for (int i = 0; i < step->n_results; i++)
        if (decoded->results[i] != NO_OPERAND)
            objects[decoded->results[i]] =
                Py_NewRef(step->gives_tuple ? PyTuple_GET_ITEM(result, i) : result);
    return true;
}

static bool is_wanted(const Tape *tape, int64_t value) {
    const Block *block = &tape->blocks.items[tape->values.items[value].block];
    return is_output(block) && block->root == value;
}

// As eager code would have run it. If a step fails, the results before it still get their data.
static bool replay(const Tape *tape) {
    __attribute__((cleanup(operands_free))) Operands operands = {0};
    __attribute__((cleanup(decoded_free))) Decoded decoded;
    memset(&decoded.listed, 0, sizeof decoded.listed);
    TRY(operands_init(&operands, tape));
    PyObject **objects = operands.at;
    for (int64_t i = 0; i < tape->numbers.count; i++)
        objects[FIRST_NUMBER - i] = (PyObject *)TRY(wrap_number(tape->numbers.items[i]));
    for (int64_t i = 0; i < tape->values.count; i++)
        if (tape->values.items[i].is_input)
            objects[i] = (PyObject *)TRY(show_input(tape, &tape->values.items[i]));

    bool done = true;
    for (int64_t s = 0, first = 0; done && s < tape->steps.count; s++) {
        done = replay_step(tape, &tape->steps.items[s], objects, &decoded);
        for (int64_t i = first; i < tape->values.count; i++) {
            if (tape->values.items[i].last_step > s)
                continue;
            first += i == first;
            if (objects[i] && !is_wanted(tape, i))
                Py_CLEAR(objects[i]);
        }
    }
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    bool delivered = true;
    FOR_EACH_IN(block, tape->blocks) {
        if (delivered && is_output(block) && block->storage->pending && objects[block->root])
            delivered = deliver(tape, block, objects[block->root]);
    }
    if (!done)
        PyErr_Restore(type, error, traceback);
    return done && delivered;
}

// All that a graph depends on, but for sizes, strides and the values of numbers.
static PyObject *program_key(const Tape *tape) {
    int64_t count =
        1 + tape->program.count + tape->values.count + tape->blocks.count + tape->numbers.count;
    PyObject *key = TRY(PyBytes_FromStringAndSize(NULL, count * (int64_t)sizeof(int64_t)));
    int64_t *word = (int64_t *)(void *)PyBytes_AS_STRING(key);
    *word++ = default_dtype; // in which integers are compared with a float
    memcpy(word, tape->program.items, tape->program.count * sizeof(int64_t));
    word += tape->program.count;
    FOR_EACH_IN(value, tape->values) {
        *word++ = value->dtype | value->device.type << 8 | (uint8_t)value->device.index << 16 |
                  value->ndim << 24 | (int64_t)value->block << 32;
    }
    FOR_EACH_IN(block, tape->blocks) { *word++ = is_output(block); }
    FOR_EACH_IN(number, tape->numbers) { // Python would take 0.0 and -0.0 for the same
        bool minus = number->kind >= KIND_FLOATING && number->real == 0 && signbit(number->real);
        bool turned = number->kind == KIND_COMPLEX && signbit(number->imag);
        *word++ = number->kind | minus << 8 | turned << 9 | number->above_int64 << 10;
    }
    return key;
}

// The same for tapes that call the same operators in the same order.
static uint64_t outline_of(const Tape *tape) {
    uint64_t digest = 0;
    FOR_EACH_IN(step, tape->steps) { digest = (digest + (uintptr_t)step->op) * 0x9E3779B97F4A7C15; }
    return digest >> 8;
}

static PyObject *gather_inputs(const Tape *tape) {
    OWNED PyObject *inputs = TRY(PyList_New(0));
    FOR_EACH_IN(value, tape->values) {
        OWNED Tensor *input = value->is_input ? TRY(show_input(tape, value)) : NULL;
        if (input)
            TRY_INT(PyList_Append(inputs, (PyObject *)input));
    }
    return Py_NewRef(inputs);
}

static PyObject *gather_numbers(const Tape *tape) {
    OWNED PyObject *numbers = TRY(PyTuple_New(tape->numbers.count));
    for (int64_t i = 0; i < tape->numbers.count; i++)
        PyTuple_SET_ITEM(numbers, i, TRY(scalar_to_python(tape->numbers.items[i])));
    return Py_NewRef(numbers);
}

static bool deliver_all(const Tape *tape, PyObject *results, int64_t count) {
    if (!PyList_CheckExact(results) || PyList_GET_SIZE(results) != count)
        return fail(PyExc_RuntimeError, "the compiled graph must return %ld tensor(s)", count);
    Py_ssize_t next = 0;
    FOR_EACH_IN(block, tape->blocks) {
        if (is_output(block))
            TRY(deliver(tape, block, PyList_GET_ITEM(results, next++)));
    }
    return true;
}

// `*started` tells whether the graph may have written to its inputs.
static bool run_compiled(const Tape *tape, int64_t n_outputs, bool *started) {
    OWNED PyObject *program = TRY(program_key(tape));
    OWNED PyObject *dimensions = TRY(PyBytes_FromStringAndSize(
        (const char *)tape->dimensions.items, tape->dimensions.count * (int64_t)sizeof(int64_t)));
    OWNED PyObject *inputs = TRY(gather_inputs(tape));
    OWNED PyObject *numbers = TRY(gather_numbers(tape));
    OWNED PyObject *graph = TRY(PyObject_CallMethod(tape->cache, "find", "KOOOO", outline_of(tape),
                                                    program, dimensions, inputs, numbers));
    *started = true;
    if (graph == Py_None)
        return replay(tape);
    OWNED PyObject *results = TRY(PyObject_CallFunctionObjArgs(graph, inputs, numbers, NULL));
    return deliver_all(tape, results, n_outputs);
}

static bool compute(const Tape *tape) {
    int64_t n_outputs = 0;
    bool writes = false, started = false;
    FOR_EACH_IN(block, tape->blocks) {
        n_outputs += is_output(block);
        writes |= block->is_input && block->is_written;
    }
    if (!tape->steps.count || (tape->scope == DEFER_FUSABLE && !n_outputs))
        return true;
    if (tape->scope == DEFER_FUSABLE && tape->steps.count == 1)
        return replay(tape);
    if (run_compiled(tape, n_outputs, &started))
        return true;
    if (started && writes)
        return false;
    // The program may outlive a backend's failure or Ctrl-C, and hold on to the results.
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    replay(tape);
    PyErr_Restore(type, error, traceback);
    return false;
}

bool run_tape(Tape *tape) {
    tape->running = true;
    tape->thread = PyThread_get_thread_ident();
    FOR_EACH_IN(block, tape->blocks) {
        if (is_output(block))
            storage_retain(block->storage);
    }
    // The modes have had their effect when the operators were called.
    ThreadState *state = &thread_state, outer = *state;
    CudaThread *cuda = &cuda_thread;
    int device = tape->stream ? tape->stream->device : 0;
    SCOPED_SET(cuda->streams[device], tape->stream ? tape->stream : cuda->streams[device]);
    *state = (ThreadState){.grad_disabled = true, .observed = outer.observed};
    bool done = compute(tape);
    outer.observed = state->observed;
    Py_XDECREF(state->function_modes); // a backend that failed may have left its own
    *state = outer;
    discard_tape(tape);
    return done;
}
