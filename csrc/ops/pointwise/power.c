// Powers. The usual exponents have loops of their own.
#include "generated/ops/pointwise/power.h"

static Tensor *power_of_number(Tensor *self, Tensor *exponent, Scalar number, Into into) {
    DType dtype = TRY(common_dtype("pow", TENSORS(self, exponent)));
    if (!is_inexact(dtype) && scalar_as_double(number) < 0)
        return fail(PyExc_RuntimeError,
                    "Integers to negative integer powers are not allowed, but pow got %s",
                    scalar_text(number).text);
    TRY(!is_integer(dtype) || check_scalar_fits("pow", number, dtype));
    if (dtype == self->dtype && scalar_equals(number, 2))
        return mt_mul_into(self, self, into);
    if (dtype == self->dtype && is_inexact(dtype)) {
        if (scalar_equals(number, 3))
            return mt__cube_into(self, into);
        if (scalar_equals(number, 0.5))
            return mt_sqrt_into(self, into);
        if (scalar_equals(number, -0.5))
            return mt_rsqrt_into(self, into);
        if (scalar_equals(number, -1))
            return mt_reciprocal_into(self, into);
        if (scalar_equals(number, 1) && !into.tensor)
            return mt_clone(self, FORMAT_PRESERVE);
    }
    return mt__pow_into(self, exponent, into);
}

// exponent * self ** (exponent - 1), for an exponent that is a Python number.
static Tensor *gradient_for_number(Tensor *grad, Tensor *self, Tensor *exponent) {
    Scalar number;
    TRY(read_scalar(exponent, &number));
    if (scalar_equals(number, 0))
        return mt_zeros_like(grad, DTYPE_NONE, NO_DEVICE, FORMAT_NONE);
    OWNED Tensor *lowered = TRY(wrap_number(scalar_sub(number, scalar_float(1))));
    OWNED Tensor *power = TRY(scalar_equals(number, 2) ? RETAIN(self) : mt_pow(self, lowered));
    OWNED Tensor *slope = TRY(mt_mul(power, exponent));
    OWNED Tensor *turned = TRY(mt_conj(slope));
    return mt_mul(grad, turned);
}

static bool is_number(const Tensor *operand) { return operand->wrapped; }

/* op pow(Operand self, Operand exponent) -> Tensor
 *   Each base to the power of its exponent. Either may be a number.
 *   forms:      function method inplace out
 *   slot:       power
 *   autocast:   cuda=float32
 *   let base:   to(self, grad.dtype)
 *   let lift:   to(exponent, grad.dtype)
 *   let zero:   exponent == 0
 *   let flat:   (base == 0) & (lift.real >= 0) & isreal(lift)
 *   d self:     gradient_for_number(grad, self, exponent) if is_number(exponent) else
 *               where(zero, 0, grad * conj(lift * self ** where(zero, 0, lift - 1)))
 *   d exponent: grad * conj(where(flat, 0, result * log(base)))
 */
static Tensor *power(Tensor *self, Tensor *exponent, Into into) {
    Scalar number;
    if (!exponent->wrapped)
        return mt__pow_into(self, exponent, into);
    TRY(read_scalar(exponent, &number));
    return power_of_number(self, exponent, number, into);
}

/* op square(Tensor self) -> Tensor
 *   Each element times itself.
 *   forms: function method inplace inplace_function out
 *   is:    self ** 2
 */

/* op float_power(Operand self, Operand exponent) -> Tensor
 *   The power, computed in float64 or complex128.
 *   forms: function method inplace out
 */
static Tensor *float_power(Tensor *self, Tensor *exponent, Into into) {
    DType wide =
        is_complex(self->dtype) || is_complex(exponent->dtype) ? DTYPE_COMPLEX128 : DTYPE_FLOAT64;
    if (into.tensor && into.tensor->dtype != wide)
        return fail(
            PyExc_RuntimeError,
            "the %s given to float_power has dtype %s but the operation's result requires dtype %s",
            into.form == FORM_OUT ? "output" : "base", dtype_info[into.tensor->dtype].legacy_name,
            dtype_info[wide].legacy_name);
    OWNED Tensor *base = TRY(mt_to_dtype(self, wide, false, false, FORMAT_NONE));
    OWNED Tensor *lift = TRY(mt_to_dtype(exponent, wide, false, false, FORMAT_NONE));
    return mt_pow_into(base, lift, into);
}

#include "generated/ops/pointwise/power.inc"
