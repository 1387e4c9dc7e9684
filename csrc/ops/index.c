// Indexing with tensors.
#include "generated/ops/index.h"

/* op index(Tensor self, Tensor?[] indices) -> Tensor
 *   forms: none
 */
static Tensor *index_tensor(Tensor *self UNUSED, TensorList indices UNUSED) {
    return fail(PyExc_NotImplementedError, "indexing with tensors is not implemented");
}

/* op index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor
 *   forms: none
 */
static Tensor *index_put(Tensor *self, TensorList indices, Tensor *values UNUSED,
                         bool accumulate UNUSED) {
    return index_tensor(self, indices);
}

#include "generated/ops/index.inc"
