#include "generated/ops/random/generator.h"

#include <float.h>

#include "ops/random/generator.h"

Generator *default_generator;

Tensor *draw_into(Tensor *self, Distribution distribution, Generator *generator) {
    OWNED Tensor *parts = TRY(is_complex(self->dtype) ? mt_view_as_real(self) : RETAIN(self));
    TRY(run_draw(parts, distribution, stream_of(generator)));
    return RETAIN(self);
}

double largest_float(DType dtype) {
    switch (real_dtype(dtype)) {
    case DTYPE_FLOAT16: return 65504;
    case DTYPE_BFLOAT16: return 0x1.FEp127;
    case DTYPE_FLOAT32: return FLT_MAX;
    default: return DBL_MAX;
    }
}
