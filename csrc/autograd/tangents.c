#include "autograd/tangents.h"

#include "autograd/operators.h"
#include "tensor/tuple.h"

enum { MOST_LEVELS = 16, FEWEST_TO_SWEEP = 16 };

// `shadows` maps a storage's address to a tensor that keeps it alive, and its shadow.
typedef struct {
    PyObject *shadows;
    Py_ssize_t sweep_at;
} Level;

static _Thread_local Level levels[MOST_LEVELS];
static _Thread_local int levels_entered; // the active ones are the first `tangent_levels` of these

static Level *innermost(void) { return &levels[thread_state.tangent_levels - 1]; }

bool enter_tangent_level(void) {
    if (levels_entered == MOST_LEVELS || thread_state.tangent_levels != levels_entered)
        return fail(PyExc_RuntimeError,
                    "forward-mode AD nests at most %d deep, and not inside a Function's forward or "
                    "jvp, but level %d was asked for",
                    MOST_LEVELS, levels_entered + 1);
    levels[levels_entered] = (Level){TRY(PyDict_New()), FEWEST_TO_SWEEP};
    thread_state.tangent_levels = ++levels_entered;
    return true;
}

bool exit_tangent_level(void) {
    if (!levels_entered || thread_state.tangent_levels != levels_entered)
        return fail(PyExc_RuntimeError, "there is no level of forward-mode AD to exit here");
    thread_state.tangent_levels = --levels_entered;
    Py_CLEAR(levels[levels_entered].shadows);
    return true;
}

static Tensor *shadow_of(const Level *level, const Storage *storage) {
    OWNED PyObject *key = PyLong_FromVoidPtr((void *)storage);
    if (!key)
        PyErr_Clear();
    PyObject *entry = key ? PyDict_GetItem(level->shadows, key) : NULL;
    return entry ? tensors_at((Tensors *)entry, 1) : NULL;
}

// Forgets the storages that nothing else holds.
static bool sweep(Level *level) {
    OWNED PyObject *live = TRY(PyDict_New());
    PyObject *key, *entry;
    for (Py_ssize_t at = 0; PyDict_Next(level->shadows, &at, &key, &entry);)
        if (tensors_at((Tensors *)entry, 0)->storage->references > 1)
            TRY_INT(PyDict_SetItem(live, key, entry));
    level->sweep_at = max_int(2 * PyDict_GET_SIZE(live), FEWEST_TO_SWEEP);
    Py_SETREF(level->shadows, Py_NewRef(live));
    return true;
}

static bool put_shadow(Level *level, Storage *storage, Tensor *shadow) {
    if (PyDict_GET_SIZE(level->shadows) >= level->sweep_at)
        TRY(sweep(level));
    OWNED Tensor *keeper = TRY(tensor_on_storage(storage, DTYPE_UINT8, 0, INTS(0), NULL));
    OWNED PyObject *key = TRY(PyLong_FromVoidPtr(storage));
    OWNED Tensors *entry = TRY(PACK(keeper, shadow));
    return PyDict_SetItem(level->shadows, key, (PyObject *)entry) == 0;
}

// A view that reads the bytes as another type has no tangent.
static Tensor *shadow_for(const Level *level, const Tensor *tensor) {
    Tensor *shadow = is_inexact(tensor->dtype) ? shadow_of(level, tensor->storage) : NULL;
    return shadow && real_dtype(shadow->dtype) == real_dtype(tensor->dtype) ? shadow : NULL;
}

bool has_tangent(const Tensor *tensor) { return shadow_for(innermost(), tensor); }

bool has_any_tangent(const Tensor *tensor) {
    for (int i = 0; i < thread_state.tangent_levels; i++)
        if (shadow_for(&levels[i], tensor))
            return true;
    return false;
}

static Tensor *part_of(Tensor *shadow, const Tensor *tensor) {
    bool whole = tensor->dtype == shadow->dtype && tensor->offset == 0 && !tensor->conj &&
                 !tensor->neg && same_shape(tensor, shadow) &&
                 ints_equal(strides_of(tensor), strides_of(shadow));
    return whole ? RETAIN(shadow) : replay_view(shadow, tensor, 0);
}

bool find_tangent(const Tensor *tensor, Tensor **tangent) {
    OWNED Tensor *shadow = RETAIN(shadow_for(innermost(), tensor));
    SCOPED_SET(thread_state.tangent_levels, thread_state.tangent_levels - 1);
    *tangent = shadow ? TRY(part_of(shadow, tensor)) : NULL;
    return true;
}

// A shadow that others can see, such as a graph that saved it, is copied before it is written.
static Tensor *shadow_to_write(Tensor *old, const Tensor *tensor) {
    int64_t room = tensor->storage->nbytes / dtype_size(tensor->dtype);
    if (tensor->numel == room && is_dense(tensor))
        return tensor_empty_strided(shape_of(tensor), tensor->strides, tensor->dtype,
                                    tensor->device);
    if (!old)
        return grad_filled(INTS(room), tensor->dtype, tensor->device, 0);
    if (Py_REFCNT(old) == 1 && old->storage->references == 1)
        return RETAIN(old);
    OWNED Tensor *copy = TRY(tensor_empty_like(old));
    return grad_copy_to(copy, old) ? RETAIN(copy) : NULL;
}

bool set_tangent(Tensor *tensor, Tensor *tangent) {
    Level *level = innermost();
    Tensor *old = shadow_for(level, tensor);
    SCOPED_SET(thread_state.tangent_levels, thread_state.tangent_levels - 1);
    OWNED Tensor *shadow = TRY(shadow_to_write(old, tensor));
    OWNED Tensor *part = TRY(part_of(shadow, tensor));
    TRY(tangent ? grad_copy_to(part, tangent) : grad_zero(part));
    return put_shadow(level, tensor->storage, shadow);
}

static void release_original(void *data UNUSED, int64_t nbytes UNUSED, void *original) {
    ((Storage *)original)->pins--;
    storage_release(original);
}

// Moves the tensor to a second Storage, which has the shadows of the levels that are not `dropped`.
static bool move_to_twin(Tensor *tensor, uint32_t dropped) {
    Storage *original = tensor->storage;
    TRY(settle_storage(original, true));
    Storage *twin = storage_borrow(storage_data(original), original->nbytes, original->device,
                                   release_original, original);
    if (!twin)
        return fail_status(STATUS_RUNTIME_ERROR, NULL);
    original->pins++;
    twin->read_only = original->read_only;
    tensor->storage = twin; // which has taken over the tensor's reference to the original
    for (int i = 0; i < levels_entered; i++) {
        OWNED Tensor *shadow = RETAIN(has_bit(dropped, i) ? NULL : shadow_of(&levels[i], original));
        if (shadow)
            TRY(put_shadow(&levels[i], twin, shadow));
    }
    return true;
}

bool leave_tangent(Tensor *tensor) {
    return move_to_twin(tensor, 1u << (thread_state.tangent_levels - 1));
}

bool leave_all_tangents(Tensor *tensor) {
    return !has_any_tangent(tensor) || move_to_twin(tensor, ~0u);
}
