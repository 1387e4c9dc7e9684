#include "generated/ops/dispatch/itemwise.h"

#include "ops/dispatch/itemwise.h"

typedef struct {
    Tensor *items[MAX_ITEM_ARRAYS];
} Conformed;

static void release_conformed(Conformed *conformed) {
    for (int i = 0; i < MAX_ITEM_ARRAYS; i++)
        Py_XDECREF(conformed->items[i]);
}

static Tensor *conform(Tensor *tensor, DType dtype) {
    if (tensor->contiguous && tensor->dtype == dtype)
        return RETAIN(tensor);
    OWNED Tensor *copy = TRY(tensor_empty(shape_of(tensor), dtype, tensor->device));
    TRY(run_copy(copy, tensor));
    return RETAIN(copy);
}

bool apply_itemwise(const Itemwise *op, Tensor *const *tensors, ItemGrid *arguments) {
    const ItemKernel *kernel = &op->kernel;
    const char *name = thread_state.primitive ? thread_state.primitive : kernel->name;
    DType arithmetic = DTYPE_FLOAT32;
    if (op->generic) {
        int leader = 0;
        while (!tensors[leader] || op->types[leader] != ITEM_ARITHMETIC)
            leader++;
        TRY(check_kind(name, tensors[leader], op->kinds));
        arithmetic = arithmetic_dtype(tensors[leader]->dtype);
    }
    int64_t items;
    if (__builtin_mul_overflow(arguments->rows, arguments->columns, &items))
        return fail(PyExc_RuntimeError, "%s: %ld x %ld items overflow", name, arguments->rows,
                    arguments->columns);
    if (items <= 0)
        return true;

    __attribute__((cleanup(release_conformed))) Conformed ready = {0};
    for (int i = 0; i < kernel->n_written + kernel->n_read; i++) {
        DType dtype = op->types[i] == ITEM_ARITHMETIC  ? arithmetic
                      : op->types[i] == ITEM_REAL_PART ? real_dtype(arithmetic)
                                                       : (DType)op->types[i];
        if (tensors[i])
            ready.items[i] = TRY(conform(tensors[i], dtype));
    }
    TRY(run_itemwise((TensorList){ready.items, kernel->n_written},
                     (TensorList){ready.items + kernel->n_written, kernel->n_read}, kernel,
                     arithmetic, arguments));
    for (int i = 0; i < kernel->n_written; i++)
        if (ready.items[i] != tensors[i])
            TRY(run_copy(tensors[i], ready.items[i]));
    return true;
}
