// New tensors and views.
#include "cuda/context.h"
#include "tensor/tensor.h"

bool check_device(Device *device) {
    if (LIKELY(device->type == DEVICE_CPU || device->type == DEVICE_META)) {
        device->index = -1;
        return true;
    }
    if (device->type == DEVICE_CUDA) {
        int index = (int)device->index;
        Status status = cuda_resolve(&index);
        if (UNLIKELY(status != STATUS_OK))
            return fail_status(status, device_text(*device).text);
        device->index = (int8_t)index;
        return true;
    }
    return fail(PyExc_NotImplementedError, "device '%s' is not supported by mytorch",
                device_text(*device).text);
}

// A tensor that lacks only its storage.
static inline Tensor *describe(PyTypeObject *type, DType dtype, Device device, int64_t offset,
                               IntList sizes, const int64_t *strides) {
    Tensor *self = TRY(tensor_allocate(type));
    self->dtype = dtype;
    self->device = device;
    self->inference = thread_state.inference;
    if (LIKELY(tensor_set_geometry(self, offset, sizes, strides)))
        return self;
    Py_DECREF(self);
    return NULL;
}

Tensor *tensor_empty_strided(IntList sizes, const int64_t *strides, DType dtype, Device device) {
    TRY(check_device(&device));
    Tensor *self = TRY(describe(tensor_class, dtype, device, 0, sizes, strides));
    self->storage = UNLIKELY(thread_state.rehearsing) ? storage_promise(self->reach, device)
                                                      : storage_new(self->reach, device);
    if (LIKELY(self->storage))
        return self;
    Py_DECREF(self);
    return fail_status(latest_status(), NULL);
}

Tensor *tensor_empty(IntList sizes, DType dtype, Device device) {
    return tensor_empty_strided(sizes, NULL, dtype, device);
}

Tensor *tensor_empty_format(IntList sizes, DType dtype, Device device, MemoryFormat format) {
    int rank = format_rank(format);
    if (rank < 0)
        return tensor_empty(sizes, dtype, device);
    if (sizes.count != rank)
        return fail(PyExc_RuntimeError,
                    "required rank %d tensor to use channels_last%s format, but the shape is %s",
                    rank, rank == 5 ? "_3d" : "", INTS_TEXT(sizes));
    int64_t strides[MAX_DIMS];
    format_strides(sizes, format, strides);
    return tensor_empty_strided(sizes, strides, dtype, device);
}

Tensor *tensor_empty_as(const Tensor *like, DType dtype, Device device, MemoryFormat format) {
    if (format != FORMAT_NONE && format != FORMAT_PRESERVE)
        return tensor_empty_format(shape_of(like), dtype, device, format);
    if (is_dense(like))
        return tensor_empty_strided(shape_of(like), like->strides, dtype, device);
    int64_t strides[MAX_DIMS];
    strides_like(shape_of(like), 1, (const int64_t *[]){like->strides}, strides);
    return tensor_empty_strided(shape_of(like), strides, dtype, device);
}

static inline Tensor *place(PyTypeObject *type, Storage *storage, DType dtype, int64_t offset,
                            IntList sizes, const int64_t *strides) {
    Tensor *self = TRY(describe(type, dtype, storage->device, offset, sizes, strides));
    self->storage = storage_retain(storage);
    return self;
}

Tensor *tensor_on_storage(Storage *storage, DType dtype, int64_t offset, IntList sizes,
                          const int64_t *strides) {
    OWNED Tensor *self = TRY(place(tensor_class, storage, dtype, offset, sizes, strides));
    TRY(check_within_storage(self, storage));
    return RETAIN(self);
}

static Tensor *view_as(PyTypeObject *type, Tensor *self, int64_t offset, IntList sizes,
                       const int64_t *strides) {
    OWNED Tensor *view = TRY(place(type, self->storage, self->dtype, offset, sizes, strides));
    if (view->reach > self->reach)
        TRY(check_within_storage(view, self->storage));
    TRY(share_version(view, self));
    view->conj = self->conj;
    view->neg = self->neg;
    view->inference = self->inference;
    return RETAIN(view);
}

Tensor *tensor_view(Tensor *self, int64_t offset, IntList sizes, const int64_t *strides) {
    return view_as(tensor_class, self, offset, sizes, strides);
}

Tensor *tensor_alias_as(Tensor *self, PyTypeObject *type) {
    return view_as(type, self, self->offset, shape_of(self), self->strides);
}

Tensor *tensor_alias(Tensor *self) { return tensor_alias_as(self, tensor_class); }

Tensor *tensor_outline(const Tensor *self) {
    // One storage for each device, which it remembers for home_of(): the GPUs, the CPU, meta.
    static struct {
        Storage *storage;
        Device device;
    } homes[CUDA_MAX_DEVICES + 2];
    int home =
        self->device.type == DEVICE_CUDA ? self->device.index : CUDA_MAX_DEVICES + is_meta(self);
    Storage *endless = homes[home].storage;
    if (!endless) {
        if (!(endless = homes[home].storage = storage_new(INT64_MAX, META_DEVICE)))
            return fail_status(STATUS_RUNTIME_ERROR, NULL);
        homes[home].device = self->device;
        endless->context = &homes[home].device;
    }
    Tensor *outline =
        TRY(place(tensor_class, endless, self->dtype, self->offset, shape_of(self), self->strides));
    outline->conj = self->conj;
    outline->neg = self->neg;
    return outline;
}

Tensor *tensor_from_scalar(Scalar value, DType dtype) {
    SCOPED_SET(thread_state.rehearsing, false);
    Tensor *self = TRY(tensor_empty(EMPTY_INTS, dtype, CPU_DEVICE));
    scalar_store(storage_data(self->storage), dtype, value);
    return self;
}

Tensor *wrap_number(Scalar value) {
    DType dtype = value.kind == KIND_FLOATING  ? DTYPE_FLOAT64
                  : value.kind == KIND_COMPLEX ? DTYPE_COMPLEX128
                  : value.kind == KIND_BOOL    ? DTYPE_BOOL
                  : value.above_int64          ? DTYPE_UINT64
                                               : DTYPE_INT64;
    Tensor *self = TRY(tensor_from_scalar(value, dtype));
    self->wrapped = true;
    self->inference = false;
    return self;
}
