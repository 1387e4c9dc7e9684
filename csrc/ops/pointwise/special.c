// Special functions that are made of other pointwise operators.
#include "generated/ops/pointwise/special.h"

#include <float.h>

/* op nextafter(Tensor self, Tensor other) -> Tensor
 *   The next number that the dtype can hold, in the direction of other.
 *   forms: function method inplace out
 */
static Tensor *next_after(Tensor *self, Tensor *other, Into into) {
    DType dtype = TRY(common_dtype("nextafter", TENSORS(self, other)));
    // A wider 0-d operand is rounded first, or the step would not start from a number of `dtype`.
    OWNED Tensor *from = TRY(mt_to_dtype(self, dtype, false, false, FORMAT_NONE));
    OWNED Tensor *to = TRY(mt_to_dtype(other, dtype, false, false, FORMAT_NONE));
    switch (dtype) {
    case DTYPE_FLOAT16: return mt__nextafter_into(from, to, 0x1p-10, 0x1p-24, 0x1.ffcp15, into);
    case DTYPE_BFLOAT16: return mt__nextafter_into(from, to, 0x1p-7, 0x1p-133, 0x1.fep127, into);
    case DTYPE_FLOAT32:
        return mt__nextafter_into(from, to, FLT_EPSILON, FLT_TRUE_MIN, FLT_MAX, into);
    default: return mt__nextafter_into(from, to, DBL_EPSILON, DBL_TRUE_MIN, DBL_MAX, into);
    }
}

static Tensor *floating_only(const char *name, Tensor *self) {
    if (!is_floating(self->dtype))
        return fail(PyExc_RuntimeError, "%s() only supports floating-point dtypes, but got %s",
                    name, dtype_name(self->dtype));
    return RETAIN(self);
}

/* op frexp(Tensor self) -> (Tensor mantissa, Tensor exponent)
 *   self = mantissa * 2 ** exponent, with abs(mantissa) in [0.5, 1).
 *   forms:     function method out
 *   let power: _binary_exponent(floating_only("frexp", self))
 *   is:        ldexp(self, -power), to(power, DTYPE_INT32)
 */

static DType multigamma_dtype(const char *name, DType dtype, int64_t p) {
    if (dtype == DTYPE_BOOL)
        set_error(PyExc_RuntimeError, "%s: The input tensor may not be a boolean tensor.", name);
    else if (is_complex(dtype))
        refuse_dtype(name, dtype);
    else if (p < 1)
        set_error(PyExc_RuntimeError, "%s: p has to be greater than or equal to 1, but got %ld",
                  name, p);
    else
        return is_floating(dtype) ? dtype : default_dtype;
    return DTYPE_NONE;
}

static double multigamma_constant(int64_t p) { return (double)p * (double)(p - 1) / 4 * log(M_PI); }

/* op mvlgamma(Tensor self, int p) -> Tensor
 *   The logarithm of the multivariate gamma function of dimension p.
 *   forms:      function method inplace out
 *   let dtype:  multigamma_dtype("mvlgamma", self.dtype, p)
 *   let wide:   to(self, arithmetic_dtype(dtype))
 *   let halves: arange(p, dtype=wide.dtype, device=self.device) / 2
 *   is:         to(sum(lgamma(unsqueeze(wide, -1) - halves), -1) + multigamma_constant(p), dtype)
 */

#include "generated/ops/pointwise/special.inc"
