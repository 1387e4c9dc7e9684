// Convolution of sequences whose time comes first.
#include "generated/ops/nn/conv_tbc.h"

#include "ops/op.h"

static Tensor *of_rank(const char *parameter, Tensor *t, int64_t rank) {
    if (t->ndim != rank)
        return fail(PyExc_RuntimeError, "conv_tbc: %s must have %ld dims, but its shape is %s",
                    parameter, rank, SHAPE_TEXT(t));
    return RETAIN(t);
}

/* op conv_tbc(Tensor input, Tensor weight, Tensor bias, int pad=0) -> Tensor
 *   conv1d of a (time, batch, channels) input with a (width, in channels, out channels) weight.
 *   autocast:    lower
 *   let signals: permute(of_rank("input", input, 3), [1, 2, 0])
 *   let filters: permute(of_rank("weight", weight, 3), [2, 1, 0])
 *   is:          contiguous(permute(conv1d(signals, filters, of_rank("bias", bias, 1), [1], [pad]),
 *                                   [2, 0, 1]))
 */

#include "generated/ops/nn/conv_tbc.inc"
