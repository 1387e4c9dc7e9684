// The Generator class.
#include "generated/bindings/generator.h"

#include <sys/random.h>

#include "bindings/generator_state.h"
#include "bindings/parser.h"
#include "cuda/philox.h"
#include "ops/random/generator.h"

/* stub
 * class Generator:
 *     def __init__(self, device: _device | builtins.str | builtins.int | None = ...) -> None: ...
 *     @property
 *     def device(self) -> _device: ...
 *     def manual_seed(self, seed: builtins.int) -> Generator: ...
 *     def seed(self) -> builtins.int: ...
 *     def initial_seed(self) -> builtins.int: ...
 *     def get_state(self) -> Tensor: ...
 *     def set_state(self, new_state: Tensor) -> Generator: ...
 *     def get_offset(self) -> builtins.int: ...
 *     def set_offset(self, offset: builtins.int) -> Generator: ...
 *     def clone_state(self) -> Generator: ...
 *     def graphsafe_get_state(self) -> Generator: ...
 *     def graphsafe_set_state(self, state: Generator) -> Generator: ...
 * default_generator: Generator
 */

#define SEED_OF_NEW_GENERATORS 67280421310721u

static PyTypeObject GeneratorClass;

static RandomState *state_of(PyObject *self) { return &((Generator *)self)->state; }

static PyObject *construct(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *place = Py_None;
    TRY(PyArg_ParseTupleAndKeywords(args, keywords, "|O:Generator", (char *[]){"device", NULL},
                                    &place));
    Device device = CPU_DEVICE;
    if (place != Py_None && !TRY_INT(match_device(place, &device)))
        return fail(PyExc_TypeError, "Generator(): argument 'device' must be torch.device, not %s",
                    class_name(place));
    int index = (int)device.index;
    if (device.type == DEVICE_CUDA)
        TRY_OK(cuda_resolve(&index));
    else if (device.type != DEVICE_CPU)
        return fail(PyExc_RuntimeError, "Generator(): there is no generator for the device %s",
                    device_text(device).text);
    device = device.type == DEVICE_CPU ? CPU_DEVICE : device;
    return (PyObject *)generator_new(type, device, SEED_OF_NEW_GENERATORS);
}

static void destroy(PyObject *self) {
    philox_release(state_of(self)->philox);
    Py_TYPE(self)->tp_free(self);
}

// A negative seed counts from 2^64.
static bool read_seed(PyObject *object, uint64_t *seed) {
    if (PyBool_Check(object) || !PyIndex_Check(object))
        return fail(PyExc_RuntimeError, "manual_seed expected a long, but got %s",
                    class_name(object));
    OWNED PyObject *number = TRY(PyNumber_Index(object));
    int overflow;
    *seed = PyLong_AsLongLongAndOverflow(number, &overflow);
    if (overflow)
        *seed = PyLong_AsUnsignedLongLong(number);
    if (!PyErr_Occurred())
        return true;
    PyErr_Clear();
    return PyErr_Format(PyExc_ValueError,
                        "Overflow when unpacking the seed %S: it must lie in [-2**63, 2**64)",
                        number);
}

static bool fresh_seed(uint64_t *seed) {
    return getentropy(seed, sizeof *seed) == 0 || PyErr_SetFromErrno(PyExc_OSError);
}

static PyObject *manual_seed(PyObject *self, PyObject *number) {
    uint64_t seed;
    TRY(read_seed(number, &seed));
    generator_seed((Generator *)self, seed);
    return Py_NewRef(self);
}

static PyObject *initial_seed(PyObject *self, PyObject *unused UNUSED) {
    const RandomState *state = state_of(self);
    return PyLong_FromUnsignedLongLong(state->philox ? state->philox->seed : state->seed);
}

static PyObject *reseed(PyObject *self, PyObject *unused UNUSED) {
    uint64_t seed;
    TRY(fresh_seed(&seed));
    generator_seed((Generator *)self, seed);
    return initial_seed(self, NULL);
}

static PyObject *get_state(PyObject *self, PyObject *unused UNUSED) {
    return (PyObject *)store_state(state_of(self));
}

static PyObject *set_state(PyObject *self, PyObject *bytes) {
    TRY(load_state(state_of(self), bytes));
    return Py_NewRef(self);
}

static Philox *philox_of(PyObject *self) {
    Philox *philox = state_of(self)->philox;
    return philox ? philox : fail(PyExc_RuntimeError, "CPU Generator does not use offset");
}

static PyObject *get_offset(PyObject *self, PyObject *unused UNUSED) {
    return PyLong_FromUnsignedLongLong(TRY(philox_of(self))->offset);
}

static PyObject *set_offset(PyObject *self, PyObject *number) {
    Philox *philox = TRY(philox_of(self));
    uint64_t offset;
    TRY(read_seed(number, &offset) && check_offset(offset));
    philox->offset = offset;
    return Py_NewRef(self);
}

static PyObject *clone_state(PyObject *self, PyObject *unused UNUSED) {
    Generator *twin = TRY(generator_new(Py_TYPE(self), ((Generator *)self)->device, 0));
    const Philox *philox = state_of(self)->philox;
    if (philox)
        *twin->state.philox = (Philox){philox->seed, philox->offset, 1};
    else
        twin->state = *state_of(self);
    return (PyObject *)twin;
}

static PyObject *share_stream(PyObject *self, PyObject *other) {
    if (!PyObject_TypeCheck(other, &GeneratorClass))
        return fail(PyExc_TypeError, "expected a Generator, but got %s", class_name(other));
    Philox *own = TRY(philox_of(self)), *shared = TRY(philox_of(other));
    shared->references++;
    state_of(self)->philox = shared;
    philox_release(own);
    return Py_NewRef(self);
}

static PyObject *sharing_twin(PyObject *self, PyObject *unused UNUSED) {
    OWNED PyObject *twin = TRY(clone_state(self, NULL));
    return share_stream(twin, self);
}

static PyObject *get_device(PyObject *self, void *unused UNUSED) {
    return device_object(((Generator *)self)->device);
}

static PyObject *reduce(PyObject *self, PyObject *unused UNUSED) {
    OWNED PyObject *device = TRY(get_device(self, NULL));
    OWNED PyObject *seed = TRY(initial_seed(self, NULL));
    OWNED PyObject *offset =
        TRY(state_of(self)->philox ? get_offset(self, NULL) : Py_NewRef(Py_None));
    OWNED PyObject *state = TRY(get_state(self, NULL));
    return Py_BuildValue("O(O)(OOO)", Py_TYPE(self), device, seed, offset, state);
}

// The state holds the seed and the offset too, so the separate ones are only checked.
static PyObject *restore(PyObject *self, PyObject *parts) {
    if (!PyTuple_Check(parts) || PyTuple_GET_SIZE(parts) != 3)
        return fail(PyExc_TypeError,
                    "Generator.__setstate__ takes a tuple (seed, offset, state), but got %s",
                    PyTuple_Check(parts) ? "one of another length" : class_name(parts));
    uint64_t seed;
    TRY(read_seed(PyTuple_GET_ITEM(parts, 0), &seed));
    if (PyTuple_GET_ITEM(parts, 1) != Py_None)
        TRY(philox_of(self));
    DISCARD(set_state(self, PyTuple_GET_ITEM(parts, 2)));
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"manual_seed", manual_seed, METH_O,
     "manual_seed($self, seed, /)\n--\n\n"
     "Restarts the stream from a seed, and returns self."},
    {"seed", reseed, METH_NOARGS,
     "seed($self, /)\n--\n\n"
     "Restarts the stream from an unpredictable seed, and returns that."},
    {"initial_seed", initial_seed, METH_NOARGS,
     "initial_seed($self, /)\n--\n\n"
     "The seed that the stream started from."},
    {"get_state", get_state, METH_NOARGS,
     "get_state($self, /)\n--\n\n"
     "The position in the stream, as a tensor of bytes."},
    {"set_state", set_state, METH_O,
     "set_state($self, new_state, /)\n--\n\n"
     "Moves to a position from get_state(), and returns self."},
    {"get_offset", get_offset, METH_NOARGS,
     "get_offset($self, /)\n--\n\n"
     "How far a GPU's generator is into its stream."},
    {"set_offset", set_offset, METH_O,
     "set_offset($self, offset, /)\n--\n\n"
     "Moves a GPU's generator to a multiple of 4, and returns self."},
    {"graphsafe_get_state", sharing_twin, METH_NOARGS,
     "graphsafe_get_state($self, /)\n--\n\n"
     "A generator that shares this GPU stream."},
    {"graphsafe_set_state", share_stream, METH_O,
     "graphsafe_set_state($self, state, /)\n--\n\n"
     "Shares another's GPU stream, and returns self."},
    {"clone_state", clone_state, METH_NOARGS,
     "clone_state($self, /)\n--\n\n"
     "An independent generator at the same position."},
    {"__reduce__", reduce, METH_NOARGS, NULL},
    {"__setstate__", restore, METH_O, NULL},
    {0},
};

static PyTypeObject GeneratorClass = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "mytorch._C.Generator",
    .tp_doc = "Generator(device='cpu')\n\nA stream of random numbers.",
    .tp_basicsize = sizeof(Generator),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = construct,
    .tp_dealloc = destroy,
    .tp_methods = methods,
    .tp_getset =
        (PyGetSetDef[]){{.name = "device", .get = get_device, .doc = "Where it can draw numbers."},
                        {0}},
};

/* def _gpu_generator(int index) -> Generator
 *   module: _C
 */
static PyObject *get_gpu_generator(int64_t position) {
    int index = (int)min_int(max_int(position, -1), INT32_MAX);
    TRY_OK(cuda_resolve(&index));
    return Py_NewRef(TRY(gpu_generator(index)));
}

/* def _seed_all_gpus(object seed) -> None
 *   module: _C
 */
static bool seed_gpus(PyObject *number) {
    uint64_t seed;
    TRY(read_seed(number, &seed));
    seed_all_gpus(seed);
    return true;
}

MODULE_SETUP(generator) {
    uint64_t seed;
    TRY(fresh_seed(&seed));
    seed_all_gpus(seed);
    TRY(add_type(module, &GeneratorClass));
    generator_class = &GeneratorClass;
    default_generator = TRY(generator_new(&GeneratorClass, CPU_DEVICE, seed));
    return PyModule_AddObjectRef(module, "default_generator", (PyObject *)default_generator) == 0;
}

#include "generated/bindings/generator.inc"
