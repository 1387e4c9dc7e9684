// The Generator class.
#include <sys/random.h>

#include "bindings/parser.h"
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
 * default_generator: Generator
 */

#define SEED_OF_NEW_GENERATORS 67280421310721u

// The bytes of get_state(), as PyTorch lays them out.
typedef struct {
    uint64_t seed;
    int32_t countdown, seeded; // the twist comes when a draw brings `countdown` to 0
    uint64_t next, words[TWISTER_WORDS];
    double unused_x, spare, unused_rho;
    int32_t has_spare, padding;
    float spare_float;
    uint8_t has_spare_float, more_padding[3];
} StoredState;

_Static_assert(sizeof(StoredState) == 5056, "checkpoints hold this layout");

static PyTypeObject GeneratorClass;

static RandomState *state_of(PyObject *self) { return &((Generator *)self)->state; }

static PyObject *new_generator(PyTypeObject *type, uint64_t seed) {
    Generator *generator = (Generator *)TRY(type->tp_alloc(type, 0));
    generator->device = CPU_DEVICE;
    seed_random_state(&generator->state, seed);
    return (PyObject *)generator;
}

static PyObject *construct(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *place = Py_None;
    TRY(PyArg_ParseTupleAndKeywords(args, keywords, "|O:Generator", (char *[]){"device", NULL},
                                    &place));
    Device device = CPU_DEVICE;
    if (place != Py_None && !TRY_INT(match_device(place, &device)))
        return fail(PyExc_TypeError, "Generator(): argument 'device' must be torch.device, not %s",
                    class_name(place));
    if (device.type != DEVICE_CPU)
        return fail(PyExc_RuntimeError, "Generator(): there is no generator for the device %s",
                    device_text(device).text);
    return new_generator(type, SEED_OF_NEW_GENERATORS);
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
    seed_random_state(state_of(self), seed);
    return Py_NewRef(self);
}

static PyObject *initial_seed(PyObject *self, PyObject *unused UNUSED) {
    return PyLong_FromUnsignedLongLong(state_of(self)->seed);
}

static PyObject *reseed(PyObject *self, PyObject *unused UNUSED) {
    uint64_t seed;
    TRY(fresh_seed(&seed));
    seed_random_state(state_of(self), seed);
    return initial_seed(self, NULL);
}

static PyObject *get_state(PyObject *self, PyObject *unused UNUSED) {
    OWNED Tensor *bytes = TRY(tensor_empty(INTS(sizeof(StoredState)), DTYPE_UINT8, CPU_DEVICE));
    const RandomState *state = state_of(self);
    StoredState stored = {
        .seed = state->seed,
        .countdown = state->unread + 1,
        .seeded = 1,
        .next = state->next,
        .spare = state->has_spare ? state->spare : 0,
        .has_spare = state->has_spare,
        .spare_float = state->has_spare_float ? state->spare_float : 0,
        .has_spare_float = state->has_spare_float,
    };
    for (int i = 0; i < TWISTER_WORDS; i++)
        stored.words[i] = state->words[i];
    memcpy(TRY(tensor_mutable_data(bytes)), &stored, sizeof stored);
    return Py_NewRef(bytes);
}

static bool read_stored_state(PyObject *object, StoredState *stored) {
    if (!is_tensor(object))
        return fail(PyExc_TypeError, "set_state: expected a torch.ByteTensor, but got %s",
                    class_name(object));
    Tensor *bytes = (Tensor *)object;
    if (bytes->dtype != DTYPE_UINT8 || bytes->device.type != DEVICE_CPU)
        return fail(PyExc_TypeError, "RNG state must be a torch.ByteTensor, but got %s on %s",
                    dtype_name(bytes->dtype), device_text(bytes->device).text);
    if (!bytes->contiguous)
        return fail(PyExc_RuntimeError, "RNG state must be contiguous, but has strides %s",
                    INTS_TEXT(strides_of(bytes)));
    if (bytes->numel != sizeof *stored)
        return fail(PyExc_RuntimeError, "Expected an RNG state of size %zu, but its size is %ld",
                    sizeof *stored, bytes->numel);
    memcpy(stored, TRY(tensor_data(bytes)), sizeof *stored);
    if (!stored->seeded || stored->countdown < 1 || stored->countdown > TWISTER_WORDS ||
        stored->next > (uint64_t)TWISTER_WORDS + 1 - stored->countdown)
        return fail(PyExc_RuntimeError, "Invalid mt19937 state: seeded=%d, left=%d, next=%lu",
                    stored->seeded, stored->countdown, stored->next);
    return true;
}

static PyObject *set_state(PyObject *self, PyObject *bytes) {
    StoredState stored;
    TRY(read_stored_state(bytes, &stored));
    RandomState *state = state_of(self);
    *state = (RandomState){
        .seed = stored.seed,
        .unread = stored.countdown - 1,
        .next = (int32_t)stored.next,
        .spare = stored.spare,
        .has_spare = stored.has_spare,
        .spare_float = stored.spare_float,
        .has_spare_float = stored.has_spare_float,
    };
    for (int i = 0; i < TWISTER_WORDS; i++)
        state->words[i] = (uint32_t)stored.words[i];
    return Py_NewRef(self);
}

static PyObject *refuse_offset(PyObject *self UNUSED, PyObject *offset UNUSED) {
    return fail(PyExc_RuntimeError, "CPU Generator does not use offset");
}

static PyObject *clone_state(PyObject *self, PyObject *unused UNUSED) {
    PyObject *twin = TRY(new_generator(Py_TYPE(self), 0));
    *state_of(twin) = *state_of(self);
    return twin;
}

static PyObject *get_device(PyObject *self, void *unused UNUSED) {
    return device_object(((Generator *)self)->device);
}

static PyObject *reduce(PyObject *self, PyObject *unused UNUSED) {
    OWNED PyObject *device = TRY(get_device(self, NULL));
    OWNED PyObject *state = TRY(get_state(self, NULL));
    return Py_BuildValue("O(O)(KOO)", Py_TYPE(self), device,
                         (unsigned long long)state_of(self)->seed, Py_None, state);
}

// The state holds the seed too, so the separate one is only checked.
static PyObject *restore(PyObject *self, PyObject *parts) {
    if (!PyTuple_Check(parts) || PyTuple_GET_SIZE(parts) != 3)
        return fail(PyExc_TypeError,
                    "Generator.__setstate__ takes a tuple (seed, offset, state), but got %s",
                    PyTuple_Check(parts) ? "one of another length" : class_name(parts));
    uint64_t seed;
    TRY(read_seed(PyTuple_GET_ITEM(parts, 0), &seed));
    if (PyTuple_GET_ITEM(parts, 1) != Py_None)
        return refuse_offset(self, NULL);
    DISCARD(set_state(self, PyTuple_GET_ITEM(parts, 2)));
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"manual_seed", manual_seed, METH_O, "Restarts the stream from a seed, and returns self."},
    {"seed", reseed, METH_NOARGS,
     "Restarts the stream from an unpredictable seed, and returns that."},
    {"initial_seed", initial_seed, METH_NOARGS, "The seed that the stream started from."},
    {"get_state", get_state, METH_NOARGS, "The position in the stream, as a tensor of bytes."},
    {"set_state", set_state, METH_O, "Moves to a position from get_state(), and returns self."},
    {"get_offset", refuse_offset, METH_NOARGS, "Only an accelerator's generator has an offset."},
    {"set_offset", refuse_offset, METH_O, "Only an accelerator's generator has an offset."},
    {"clone_state", clone_state, METH_NOARGS, "An independent generator at the same position."},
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
    .tp_methods = methods,
    .tp_getset = (PyGetSetDef[]){{.name = "device", .get = get_device}, {0}},
};

MODULE_SETUP(generator) {
    uint64_t seed;
    TRY(fresh_seed(&seed));
    TRY(add_type(module, &GeneratorClass));
    generator_class = &GeneratorClass;
    default_generator = (Generator *)TRY(new_generator(&GeneratorClass, seed));
    return PyModule_AddObjectRef(module, "default_generator", (PyObject *)default_generator) == 0;
}
