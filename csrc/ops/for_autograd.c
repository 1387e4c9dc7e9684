// The operators that autograd/operators.h promises.
#include "generated/ops/for_autograd.h"

#include "autograd/operators.h"

static bool succeeded(Tensor *result) {
    Py_XDECREF(result);
    return result;
}

Tensor *grad_add(Tensor *a, Tensor *b) { return mt_add(a, b); }
bool grad_add_to(Tensor *total, Tensor *term) { return succeeded(mt_add_(total, term)); }
bool grad_copy_to(Tensor *target, Tensor *source) {
    return succeeded(mt_copy_(target, source, false));
}
bool grad_zero(Tensor *target) { return succeeded(mt_zero_(target)); }
Tensor *grad_sum_to(Tensor *grad, IntList sizes) { return mt_sum_to_size(grad, sizes); }

Tensor *grad_filled(IntList sizes, DType dtype, Device device, double value) {
    return mt_full(sizes, scalar_float(value), dtype, device);
}

Tensor *grad_convert(Tensor *tensor, DType dtype, Device device) {
    if (tensor->dtype == dtype && same_device(tensor->device, device))
        return RETAIN(tensor);
    OWNED Tensor *source = TRY(is_complex(dtype) ? RETAIN(tensor) : mt_real(tensor));
    return mt_to(source, device, dtype, false, false, FORMAT_PRESERVE);
}

// Applies or lifts pending operations until they are the wanted ones.
static Tensor *with_bits(Tensor *tensor, bool conj, bool neg) {
    OWNED Tensor *conjugated = TRY(tensor->conj != conj ? mt_conj(tensor) : RETAIN(tensor));
    return tensor->neg != neg ? mt__neg_view(conjugated) : RETAIN(conjugated);
}

// Complex numbers over real storage: each is a pair of neighbours.
static Tensor *complex_window(Tensor *stored, const Tensor *view, int64_t offset) {
    int64_t sizes[MAX_DIMS + 1], strides[MAX_DIMS + 1];
    for (int d = 0; d <= view->ndim; d++) {
        sizes[d] = d < view->ndim ? view->sizes[d] : 2;
        strides[d] = d < view->ndim ? 2 * view->strides[d] : 1;
    }
    OWNED Tensor *pairs = TRY(mt_as_strided(stored, (IntList){sizes, view->ndim + 1},
                                            (IntList){strides, view->ndim + 1}, SOME_INT(offset)));
    return mt_view_as_complex(pairs);
}

Tensor *replay_view(Tensor *base, const Tensor *view, int64_t shift) {
    OWNED Tensor *stored = TRY(with_bits(base, false, false));
    if (is_complex(stored->dtype) && !is_complex(view->dtype))
        REPLACE(stored, TRY(mt_view_as_real(stored)));
    int64_t offset = (view->offset * dtype_size(view->dtype) + shift) / dtype_size(stored->dtype);
    OWNED Tensor *window =
        TRY(stored->dtype == view->dtype
                ? mt_as_strided(stored, shape_of(view), strides_of(view), SOME_INT(offset))
                : complex_window(stored, view, offset));
    return with_bits(window, view->conj, view->neg);
}
