// A matrix product with a thread for each element of the result, for what cuBLAS does not do.
// T0 is the type of the factors, and T1 that of the result and the addend.
#include "cuda/kernels/matmul.h"
#include "cuda/kernels/prelude.cuh"

GLOBAL(multiply, MatmulArguments) {
    using Real = Arithmetic<T1>;
    const ProductDim &m = a.dims[DIM_M], &n = a.dims[DIM_N], &k = a.dims[DIM_K];
    const ProductDim &batch = a.dims[DIM_BATCH];
    Real alpha, beta;
    memcpy(&alpha, a.alpha, sizeof alpha);
    memcpy(&beta, a.beta, sizeof beta);
    FOR_EACH_ITEM (item, batch.size * m.size * n.size) {
        int64_t column = item % n.size, row = item / n.size % m.size;
        int64_t matrix = item / n.size / m.size;
        auto offset = [&](int operand) {
            return matrix * batch.strides[operand] + row * m.strides[operand] +
                   column * n.strides[operand];
        };
        const T0 *left = (const T0 *)a.data[OPERAND_A] + offset(OPERAND_A);
        const T0 *right = (const T0 *)a.data[OPERAND_B] + offset(OPERAND_B);
        Real sum = {};
        for (int64_t i = 0; i < k.size; i++)
            sum = sum + convert<Real>(left[i * k.strides[OPERAND_A]]) *
                            convert<Real>(right[i * k.strides[OPERAND_B]]);
        if (k.size)
            sum = alpha * sum;
        if (const T1 *addend = (const T1 *)a.data[OPERAND_ADDEND])
            sum = sum + beta * convert<Real>(addend[offset(OPERAND_ADDEND)]);
        ((T1 *)a.data[OPERAND_C])[offset(OPERAND_C)] = convert<T1>(sum);
    }
}
