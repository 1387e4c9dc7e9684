// Checking and changing which elements of a storage a tensor shows.
#include "tensor/tensor.h"

typedef struct {
    int64_t numel, reach;
    bool contiguous;
} Measures;

static COLD bool explain_geometry(int64_t offset, IntList sizes, const int64_t *strides) {
    if (sizes.count > MAX_DIMS)
        return fail(PyExc_RuntimeError, "a tensor can have at most %d dimensions, but got %ld",
                    MAX_DIMS, sizes.count);
    for (int64_t d = 0; d < sizes.count; d++)
        if (sizes.items[d] < 0)
            return fail(PyExc_RuntimeError,
                        "Trying to create tensor with negative dimension %ld: %s", sizes.items[d],
                        INTS_TEXT(sizes));
    if (offset < 0)
        return fail(PyExc_RuntimeError, "Tensor: invalid storage offset %ld", offset);
    for (int64_t d = 0; strides && d < sizes.count; d++)
        if (strides[d] < 0)
            return fail(PyExc_RuntimeError,
                        "Negative strides are not supported, got strides %s for sizes %s",
                        INTS_TEXT(((IntList){strides, sizes.count})), INTS_TEXT(sizes));
    return fail(PyExc_RuntimeError, "Storage size calculation overflowed with sizes=%s",
                INTS_TEXT(sizes));
}

// The sizes other than 0 must have a product that fits, so that no partial product overflows.
static inline bool measure(Measures *out, DType dtype, int64_t offset, IntList sizes,
                           const int64_t *strides) {
    int64_t count = 1, extent = 1, step;
    bool bad = sizes.count > MAX_DIMS || offset < 0, empty = false, contiguous = true;
    for (int64_t d = sizes.count - 1; d >= 0; d--) {
        int64_t size = sizes.items[d], stride = strides ? strides[d] : count;
        bad |= (size | stride) < 0;
        empty |= size == 0;
        if (size <= 1)
            continue;
        contiguous &= stride == count;
        bad |= __builtin_mul_overflow(count, size, &count);
        bad |= __builtin_mul_overflow(size - 1, stride, &step);
        bad |= __builtin_add_overflow(extent, step, &extent);
    }
    bad |= __builtin_add_overflow(extent, offset, &extent);
    bad |= __builtin_mul_overflow(extent, dtype_size(dtype), &extent) && !empty;
    *out = (Measures){empty ? 0 : count, empty ? 0 : extent, contiguous || empty};
    return LIKELY(!bad) || explain_geometry(offset, sizes, strides);
}

// `sizes` and `strides` may be the tensor's own, but not a rearrangement of them in place.
static inline bool assign(Tensor *self, const Measures *measures, int64_t offset, IntList sizes,
                          const int64_t *strides) {
    int64_t ndim = sizes.count, *stale = self->sizes;
    int64_t *dims =
        ndim <= INLINE_DIMS ? self->inline_dims : PyMem_Malloc(2 * ndim * sizeof(int64_t));
    if (UNLIKELY(!dims))
        return PyErr_NoMemory();
    self->sizes = dims;
    self->strides = dims + max_int(ndim, INLINE_DIMS);
    for (int64_t d = ndim - 1, count = 1; d >= 0; d--) {
        self->sizes[d] = sizes.items[d];
        self->strides[d] = strides ? strides[d] : count;
        count *= max_int(sizes.items[d], 1);
    }
    if (stale && stale != self->inline_dims)
        PyMem_Free(stale);
    self->ndim = (int32_t)ndim;
    self->offset = offset;
    self->numel = measures->numel;
    self->reach = measures->reach;
    self->contiguous = measures->contiguous;
    if (self->storage)
        self->storage->writes++; // a cached cast of it is out of date
    return true;
}

bool tensor_set_geometry(Tensor *self, int64_t offset, IntList sizes, const int64_t *strides) {
    Measures measures;
    return measure(&measures, self->dtype, offset, sizes, strides) &&
           assign(self, &measures, offset, sizes, strides);
}

bool tensor_set_data(Tensor *self, Tensor *source) {
    Measures measures = {source->numel, source->reach, source->contiguous};
    TRY(assign(self, &measures, source->offset, shape_of(source), source->strides));
    Storage *stale = self->storage;
    self->storage = storage_retain(source->storage);
    self->device = source->device;
    self->dtype = source->dtype;
    self->conj = source->conj;
    self->neg = source->neg;
    storage_release(stale);
    return true;
}

bool tensor_resize(Tensor *self, IntList sizes, const int64_t *strides) {
    Measures measures;
    TRY(measure(&measures, self->dtype, self->offset, sizes, strides));
    TRY(settle_storage(self->storage, true));
    Status status = measures.reach > self->storage->nbytes
                        ? storage_resize(self->storage, measures.reach)
                        : STATUS_OK;
    if (status != STATUS_OK)
        return fail_status(status, NULL);
    return assign(self, &measures, self->offset, sizes, strides);
}

bool check_within_storage(const Tensor *self, const Storage *storage) {
    if (self->reach <= storage->nbytes)
        return true;
    return fail(PyExc_RuntimeError,
                "setStorage: sizes %s, strides %s, storage offset %ld, and itemsize %ld requiring "
                "a storage size of %ld "
                "are out of bounds for storage of size %ld",
                SHAPE_TEXT(self), INTS_TEXT(strides_of(self)), self->offset,
                dtype_size(self->dtype), self->reach, storage->nbytes);
}

void *missing_data(const Tensor *self) {
    static _Alignas(64) char nothing[64];
    if (is_meta(self))
        return fail(PyExc_NotImplementedError, "Cannot copy out of meta tensor; no data!");
    if (self->numel == 0)
        return nothing;
    if (self->storage->pending) {
        TRY(run_tapes_of(self->storage, false));
        if (self->reach <= self->storage->nbytes)
            return (char *)storage_data(self->storage) + self->offset * dtype_size(self->dtype);
    }
    return fail(PyExc_RuntimeError,
                "a tensor of shape %s needs %ld bytes, but its storage has been resized to %ld",
                SHAPE_TEXT(self), self->reach, self->storage->nbytes);
}

uint64_t tensor_signature(const Tensor *self) {
    uint64_t digest = self->dtype | self->device.type << 8 | (uint8_t)self->device.index << 16 |
                      (uint64_t)self->ndim << 24;
    for (int d = 0; d < self->ndim; d++) {
        digest *= 0x9E3779B97F4A7C15;
        digest ^= (digest >> 32) + (uint64_t)self->sizes[d];
    }
    return digest;
}

// Addresses decide, not storages: two storages can borrow one NumPy array.
static inline uintptr_t address(const Tensor *t, int64_t byte) {
    return (uintptr_t)storage_data(t->storage) + byte;
}
static inline uintptr_t first_address(const Tensor *t) {
    return address(t, t->offset * dtype_size(t->dtype));
}

// A storage that is still without data has no address, and will share its memory with no other.
static inline bool are_apart(const Storage *a, const Storage *b) {
    return a != b && ((a->pending && !a->data) || (b->pending && !b->data));
}

bool may_overlap(const Tensor *a, const Tensor *b) {
    return first_address(a) < address(b, b->reach) && first_address(b) < address(a, a->reach) &&
           a->numel && b->numel && !is_meta(a) && same_device(a->device, b->device) &&
           !are_apart(a->storage, b->storage);
}

bool same_elements(const Tensor *a, const Tensor *b) {
    if (first_address(a) != first_address(b) || dtype_size(a->dtype) != dtype_size(b->dtype) ||
        !same_shape(a, b) || are_apart(a->storage, b->storage))
        return false;
    for (int d = 0; d < a->ndim; d++)
        if (a->sizes[d] > 1 && a->strides[d] != b->strides[d])
            return false;
    return true;
}
