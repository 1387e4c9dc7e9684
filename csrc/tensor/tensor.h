// The tensor, which is also the Python object.
#pragma once

#include "core/scalar.h"
#include "core/shape.h"
#include "core/storage.h"
#include "tensor/errors.h"
#include "tensor/thread_state.h"

#define INLINE_DIMS 5

typedef struct Node Node;
typedef struct Tensor Tensor;

// Counts in-place writes. A tensor gets a shared one when its first view is made.
typedef struct {
    int64_t references, count;
} Version;

// How a view was made. Autograd can follow later writes only for an ordinary one.
typedef enum __attribute__((packed)) {
    VIEW_ORDINARY,
    VIEW_IN_NO_GRAD,
    VIEW_IN_INFERENCE,
    VIEW_ONE_OF_MANY,
    VIEW_FROM_FUNCTION,
} ViewOrigin;

struct Tensor {
    PyObject_HEAD
    PyObject *dict, *weaklist;
    int32_t holders;    // views, saved tensors and .grad fields that point here
    int32_t cache_slot; // a guess at its place in the autocast cache

    // The data.
    Storage *storage;
    int64_t offset, numel;    // in elements
    int64_t reach;            // the bytes of storage that it needs, offset included
    int64_t *sizes, *strides; // in `inline_dims` or one heap block
    int32_t ndim;
    Device device;
    DType dtype;
    bool contiguous;
    bool conj, neg; // pending operations on the stored values
    bool wrapped;   // stands for a Python number, which counts least in promotion
    bool inference;

    // The history.
    bool requires_grad; // set on leaves only; ask needs_grad()
    bool retains_grad;
    DType grad_dtype; // a leaf's choice, or DTYPE_NONE; ask grad_dtype_of()
    ViewOrigin origin;
    int32_t output_index; // among the outputs of grad_fn
    Version *version;
    int64_t own_version; // used while `version` is NULL
    Node *grad_fn;
    Node *accumulator; // borrowed: it clears this field when it dies
    Tensor *grad;
    Tensor *base;          // for a view: the tensor it shows, which is never a view itself
    uint64_t base_history; // which grad_fn the base had when this view got its own
    PyObject *grad_hooks, *accumulate_hooks; // a leaf's; other tensors' hooks are on their node

    int64_t inline_dims[2 * INLINE_DIMS];
};

// A borrowed list of tensors. In a `Tensor?[]` an item may be NULL.
typedef struct {
    Tensor *const *items;
    int64_t count;
} TensorList;

#define TENSORS(...)                                                                               \
    ((TensorList){(Tensor *const[]){__VA_ARGS__}, COUNT_OF(((Tensor *[]){__VA_ARGS__}))})

#define NO_TENSORS ((TensorList){NULL, -1})

extern PyTypeObject TensorBaseType;
extern PyTypeObject *tensor_class; // mytorch.Tensor, the class of every operator's result

static inline bool is_tensor(PyObject *object) {
    return Py_TYPE(object) == tensor_class || PyType_IsSubtype(Py_TYPE(object), &TensorBaseType);
}

static inline IntList shape_of(const Tensor *t) { return (IntList){t->sizes, t->ndim}; }
static inline IntList strides_of(const Tensor *t) { return (IntList){t->strides, t->ndim}; }
static inline bool same_shape(const Tensor *a, const Tensor *b) {
    return ints_equal(shape_of(a), shape_of(b));
}
static inline bool is_meta(const Tensor *t) { return t->device.type == DEVICE_META; }
static inline bool is_dense(const Tensor *t) {
    return t->contiguous || strides_are_dense(shape_of(t), t->strides);
}
static inline MemoryFormat format_of(const Tensor *t) {
    return suggest_format(shape_of(t), t->strides);
}

#define SHAPE_TEXT(tensor) INTS_TEXT(shape_of(tensor))

static inline bool has_format(const Tensor *t, MemoryFormat format) {
    return format_rank(format) < 0 ? t->contiguous
                                   : strides_have_format(shape_of(t), t->strides, format);
}

static inline bool needs_grad(const Tensor *t) {
    return t->requires_grad || t->grad_fn ||
           (t->base && (t->base->requires_grad || t->base->grad_fn));
}

static inline DType grad_dtype_of(const Tensor *t) {
    return t->grad_fn ? t->dtype : dtype_or(t->grad_dtype, t->dtype);
}

static inline int64_t version_of(const Tensor *t) {
    return t->version ? t->version->count : t->own_version;
}
static inline void bump_version(Tensor *t) {
    ++*(t->version ? &t->version->count : &t->own_version);
}

// References that swap_tensors must know about.
static inline Tensor *hold(Tensor *t) {
    if (t)
        t->holders++;
    return RETAIN(t);
}

static inline void let_go(Tensor **field) {
    Tensor *t = *field;
    *field = NULL;
    if (t) {
        t->holders--;
        release_link(t);
    }
}

// lifetime.c

Tensor *tensor_allocate(PyTypeObject *type); // zeroed, and not yet usable
void tensor_dealloc(PyObject *object);
int tensor_traverse(PyObject *object, visitproc visit, void *arg);
int tensor_clear(PyObject *object);
bool share_version(Tensor *to, Tensor *from);

// create.c. Sizes are checked. The data is not initialised.

// The device as tensors on it report it, or an exception if there is no such device here.
bool check_device(Device *device);
Tensor *tensor_empty(IntList sizes, DType dtype, Device device);
Tensor *tensor_empty_format(IntList sizes, DType dtype, Device device, MemoryFormat format);
Tensor *tensor_empty_strided(IntList sizes, const int64_t *strides, DType dtype, Device device);

// With FORMAT_PRESERVE or FORMAT_NONE the dimensions lie in memory in the same order as `like`'s.
Tensor *tensor_empty_as(const Tensor *like, DType dtype, Device device, MemoryFormat format);

static inline Tensor *tensor_empty_like(const Tensor *like) {
    return tensor_empty_as(like, like->dtype, like->device, FORMAT_PRESERVE);
}

// With NULL for `strides` it is contiguous. The geometry must lie within the storage.
Tensor *tensor_on_storage(Storage *storage, DType dtype, int64_t offset, IntList sizes,
                          const int64_t *strides);

// These share data and version with `self`, but no history: the dispatcher adds that.
Tensor *tensor_view(Tensor *self, int64_t offset, IntList sizes, const int64_t *strides);
Tensor *tensor_alias(Tensor *self);
Tensor *tensor_alias_as(Tensor *self, PyTypeObject *type);

Tensor *tensor_outline(const Tensor *self); // the geometry alone, on the meta device
Tensor *tensor_from_scalar(Scalar value, DType dtype);
Tensor *wrap_number(Scalar value);

// geometry.c. On failure the tensor is unchanged.

// Does not check the storage's size. With NULL for `strides` the tensor becomes contiguous.
bool tensor_set_geometry(Tensor *self, int64_t offset, IntList sizes, const int64_t *strides);
bool tensor_set_data(Tensor *self, Tensor *source); // takes its storage, geometry and dtype
bool tensor_resize(Tensor *self, IntList sizes,
                   const int64_t *strides); // grows the storage if need be
bool check_within_storage(const Tensor *self, const Storage *storage);

// A digest of shape, dtype and device, to notice that they have been replaced.
uint64_t tensor_signature(const Tensor *self);

// Whether the two may have an address in common, and whether they show the very same elements.
bool may_overlap(const Tensor *a, const Tensor *b);
bool same_elements(const Tensor *a, const Tensor *b);

// deferral.c
COLD bool run_tapes_of(Storage *storage, bool writing);

// Runs the deferred operators that must come before a read of the storage, or before a write.
// The accessors below do so. Call it before using or handing out the memory in another way.
static inline bool settle_storage(Storage *storage, bool writing) {
    return LIKELY(!storage->pending && !(writing && storage->awaited)) ||
           run_tapes_of(storage, writing);
}

// The first element, for reading or writing. Fails where there is no data to touch.
COLD void *missing_data(const Tensor *self);

static inline void *tensor_data(const Tensor *self) {
    char *data = storage_data(self->storage);
    if (UNLIKELY(!data || self->storage->pending || self->reach > self->storage->nbytes))
        return missing_data(self);
    // The offset of an empty tensor is not bounded by its storage.
    return data + (self->numel ? self->offset * dtype_size(self->dtype) : 0);
}

static inline void *tensor_mutable_data(Tensor *self) {
    if (UNLIKELY(self->storage->read_only))
        return fail(PyExc_RuntimeError,
                    "cannot write to a tensor whose memory is read-only; clone() it first");
    if (UNLIKELY(self->storage->awaited))
        TRY(run_tapes_of(self->storage, true));
    self->storage->writes++;
    return tensor_data(self);
}

// For foreign code, which may write through the pointer whenever it likes.
static inline void *tensor_exposed_data(const Tensor *self) {
    TRY(settle_storage(self->storage, true));
    return tensor_data(self);
}
