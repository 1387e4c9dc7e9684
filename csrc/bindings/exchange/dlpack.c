// DLPack capsules, in both directions. utils/dlpack.py negotiates versions, copies and streams.
#include "generated/bindings/exchange/dlpack.h"

#include "bindings/exchange/dlpack_types.h"
#include "bindings/exchange/foreign.h"

static const char LEGACY[] = "dltensor", VERSIONED[] = "dltensor_versioned";

// -1 if DLPack has no such type.
static int code_of(DType dtype) {
    switch (dtype) {
    case DTYPE_BOOL: return DL_BOOL;
    case DTYPE_BFLOAT16: return DL_BFLOAT;
    case DTYPE_FLOAT8_E4M3FN: return DL_FLOAT8_E4M3FN;
    case DTYPE_FLOAT8_E5M2: return DL_FLOAT8_E5M2;
    case DTYPE_FLOAT16:
    case DTYPE_FLOAT32:
    case DTYPE_FLOAT64: return DL_FLOAT;
    default:
        if (is_integer(dtype))
            return dtype_info[dtype].is_signed ? DL_INT : DL_UINT;
        return is_complex(dtype) ? DL_COMPLEX : -1;
    }
}

// Memory on loan to a consumer. Its storage is pinned.
typedef struct Loan {
    union {
        DLLegacy legacy;
        DLVersioned versioned;
    };
    Storage *storage;
    struct Loan *next;
    int64_t dims[];
} Loan;

static Loan *returned; // given back, and waiting for a thread that holds the GIL

static int settle_loans(void *unused UNUSED) {
    Loan *loan = __atomic_exchange_n(&returned, NULL, __ATOMIC_ACQUIRE);
    while (loan) {
        Loan *next = loan->next;
        loan->storage->pins--;
        loan->storage->writes++;
        storage_release(loan->storage);
        free(loan);
        loan = next;
    }
    return 0;
}

// Any thread may call this, at any time. It does not wait for the GIL, whose holder may be waiting
// for the caller, and a driver's callback thread could not free device memory anyway.
static void give_back(Loan *loan) {
    if (!Py_IsInitialized())
        return;
    Loan *waiting = __atomic_load_n(&returned, __ATOMIC_RELAXED);
    do
        loan->next = waiting;
    while (!__atomic_compare_exchange_n(&returned, &waiting, loan, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED));
    if (PyGILState_Check()) {
        PyGILState_STATE state =
            PyGILState_Ensure(); // with subinterpreters the check always passes
        settle_loans(NULL);
        PyGILState_Release(state);
    } else if (!waiting) {
        Py_AddPendingCall(settle_loans, NULL); // if that queue is full, the next export settles
    }
}

static void delete_legacy(DLLegacy *self) { give_back(self->context); }
static void delete_versioned(DLVersioned *self) { give_back(self->context); }

// A consumer renames the capsule when it takes the loan over.
static void destroy_capsule(PyObject *capsule) {
    const char *name = PyCapsule_GetName(capsule);
    if (name && (strcmp(name, LEGACY) == 0 || strcmp(name, VERSIONED) == 0))
        give_back(PyCapsule_GetPointer(capsule, name));
}

static bool check_exportable(const Tensor *self, bool versioned) {
    if (is_meta(self))
        return fail(PyExc_BufferError, "Cannot pack tensors on meta: they have no data");
    if (code_of(self->dtype) < 0)
        return fail(PyExc_BufferError, "DLPack cannot carry %s", dtype_name(self->dtype));
    if (self->conj || self->neg)
        return fail(PyExc_BufferError,
                    "Can't export tensors with the %s bit set. Use resolve_%s() first.",
                    self->conj ? "conjugate" : "negative", self->conj ? "conj" : "neg");
    if (self->storage->read_only && !versioned)
        return fail(PyExc_BufferError, "DLPack before 1.0 cannot mark memory as read-only: ask for "
                                       "max_version=(1, 0), or export a clone()");
    return true;
}

/* def _to_dlpack(Tensor data, bool versioned=False, bool copied=False) -> Any
 *   A capsule that lends the tensor's memory. `copied` says that nobody else uses it.
 *   module: _C
 */
static PyObject *to_dlpack(Tensor *self, bool versioned, bool copied) {
    settle_loans(NULL);
    TRY(check_exportable(self, versioned));
    void *data = self->numel ? TRY(tensor_exposed_data(self)) : NULL;
    Loan *loan = malloc(sizeof(Loan) + 2 * sizeof(int64_t) * self->ndim);
    if (!loan)
        return PyErr_NoMemory();
    bool on_gpu = self->device.type == DEVICE_CUDA;
    DLTensor shown = {.data = data,
                      .device_type = on_gpu ? DL_CUDA : DL_CPU,
                      .device_id = on_gpu ? self->device.index : 0,
                      .ndim = self->ndim,
                      .code = (uint8_t)code_of(self->dtype),
                      .bits = (uint8_t)(8 * dtype_size(self->dtype)),
                      .lanes = 1,
                      .shape = loan->dims,
                      .strides = loan->dims + self->ndim};
    copy_ints(shown.shape, self->sizes, self->ndim);
    copy_ints(shown.strides, self->strides, self->ndim);
    uint64_t flags = (self->storage->read_only ? DL_READ_ONLY : 0) | (copied ? DL_IS_COPIED : 0);
    if (versioned)
        loan->versioned = (DLVersioned){DL_MAJOR, DL_MINOR, loan, delete_versioned, flags, shown};
    else
        loan->legacy = (DLLegacy){shown, loan, delete_legacy};
    loan->storage = storage_retain(self->storage);
    loan->storage->pins++;
    PyObject *capsule = PyCapsule_New(loan, versioned ? VERSIONED : LEGACY, destroy_capsule);
    if (!capsule)
        give_back(loan);
    return capsule;
}

// A producer's deleter may run Python code, and a tensor may die while an exception is set.
#define CALL_DELETER(managed)                                                                      \
    do {                                                                                           \
        PyObject *type, *value, *traceback;                                                        \
        PyErr_Fetch(&type, &value, &traceback);                                                    \
        if ((managed)->deleter)                                                                    \
            (managed)->deleter(managed);                                                           \
        PyErr_Restore(type, value, traceback);                                                     \
    } while (0)

static void release_legacy(void *data UNUSED, int64_t nbytes UNUSED, void *managed) {
    CALL_DELETER((DLLegacy *)managed);
}

static void release_versioned(void *data UNUSED, int64_t nbytes UNUSED, void *managed) {
    CALL_DELETER((DLVersioned *)managed);
}

static bool describe(const DLTensor *given, ForeignArray *array) {
    *array = (ForeignArray){.data = given->data ? (char *)given->data + given->byte_offset : NULL,
                            .device = CPU_DEVICE,
                            .sizes = {given->shape, given->ndim},
                            .strides = given->strides};
    for (int dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++)
        if (code_of(dtype) == given->code && 8 * dtype_size(dtype) == given->bits)
            array->dtype = dtype;
    if (!array->dtype || given->lanes != 1)
        return fail(PyExc_BufferError, "from_dlpack: Unsupported type: code %d, %d bits, %d lanes",
                    given->code, given->bits, given->lanes);
    if (given->ndim < 0 || (given->ndim && !given->shape))
        return fail(PyExc_BufferError, "from_dlpack: no shape for %d dimensions", given->ndim);
    bool on_gpu = given->device_type == DL_CUDA || given->device_type == DL_CUDA_MANAGED;
    if (on_gpu && given->device_id >= 0 && given->device_id <= INT8_MAX)
        array->device = (Device){DEVICE_CUDA, (int8_t)given->device_id};
    else if (given->device_type != DL_CPU && given->device_type != DL_CUDA_HOST)
        return fail(PyExc_BufferError, "from_dlpack: Unsupported device: type %d, index %d",
                    given->device_type, given->device_id);
    return true;
}

/* def _from_dlpack(object capsule, bool may_copy=True) -> Tensor
 *   Takes over the memory that a capsule lends.
 *   module: _C
 */
static Tensor *from_dlpack(PyObject *capsule, bool may_copy) {
    ForeignArray array;
    if (PyCapsule_IsValid(capsule, LEGACY)) {
        DLLegacy *managed = PyCapsule_GetPointer(capsule, LEGACY);
        TRY(describe(&managed->tensor, &array));
        TRY_INT(PyCapsule_SetName(capsule, "used_dltensor"));
        return tensor_from_foreign(&array, may_copy, release_legacy, managed);
    }
    if (!PyCapsule_IsValid(capsule, VERSIONED))
        return (Tensor *)PyErr_Format(
            PyExc_RuntimeError,
            "from_dlpack received an invalid capsule, %.80R. It takes an object that has "
            "__dlpack__, or a DLPack capsule, which can be consumed only once.",
            capsule);
    DLVersioned *managed = PyCapsule_GetPointer(capsule, VERSIONED);
    if (managed->major != DL_MAJOR)
        return fail(PyExc_BufferError, "from_dlpack: the capsule has version %u.%u, not %d.x",
                    managed->major, managed->minor, DL_MAJOR);
    TRY(describe(&managed->tensor, &array));
    array.read_only = managed->flags & DL_READ_ONLY;
    TRY_INT(PyCapsule_SetName(capsule, "used_dltensor_versioned"));
    return tensor_from_foreign(&array, may_copy, release_versioned, managed);
}

/* def _is_read_only(Tensor tensor) -> bool
 *   module: _C
 */
static PyObject *is_read_only(Tensor *self) { return PyBool_FromLong(self->storage->read_only); }

#include "generated/bindings/exchange/dlpack.inc"
