// What the solver libraries need done to a stack of matrices, before and after their calls.
#include "cuda/kernels/matrix_stack.h"

#include "cuda/kernels/prelude.cuh"

GLOBAL(list_addresses, AddressArguments) {
    FOR_EACH_ITEM (i, a.count)
        a.addresses[i] = a.first + i * a.step;
}

template <class T> INLINE T conjugated(T value) {
    if constexpr (is_complex_type<T>)
        value.im = -value.im;
    return value;
}

// The leading rows and columns of each matrix, or of its adjoint.
GLOBAL(copy_corners, CornerArguments) {
    FOR_EACH_ITEM (i, a.numel) {
        int64_t row = i % a.rows, column = i / a.rows % a.columns;
        const T0 *matrix = (const T0 *)a.in + i / a.rows / a.columns * a.in_size;
        ((T0 *)a.out)[i] = a.adjoint ? conjugated(matrix[row * a.in_rows + column])
                                     : matrix[column * a.in_rows + row];
    }
}
