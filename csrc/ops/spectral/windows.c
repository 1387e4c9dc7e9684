// Windows for spectral analysis. They are computed in float64 and rounded once.
#include "generated/ops/spectral/windows.h"

static bool check_window(const char *name, int64_t length, DType dtype) {
    if (length < 0)
        return fail(PyExc_RuntimeError,
                    "%s requires non-negative window_length, got window_length=%ld", name, length);
    if (dtype && !is_floating(dtype))
        return fail(is_complex(dtype) ? PyExc_NotImplementedError : PyExc_RuntimeError,
                    "%s expects floating point dtypes, got: %s", name, dtype_name(dtype));
    return true;
}

// The places of the samples up to the middle, from -1 to 0. A periodic window is a longer one without
// its last sample.
static Tensor *places(const char *name, int64_t length, bool periodic, DType dtype, Device device) {
    TRY(check_window(name, length, dtype));
    if (length <= 1)
        return mt_zeros(INTS(length), DTYPE_FLOAT64, device);
    int64_t half = (length - !periodic) / 2 + 1;
    OWNED Tensor *steps = TRY(mt_arange_to(scalar_int(half), DTYPE_FLOAT64, device));
    OWNED Tensor *middle = TRY(wrap_number(scalar_float((double)(length - !periodic) / 2)));
    DISCARD(mt_sub_(steps, middle));
    return mt_div(steps, middle);
}

// A window of one sample is 1, whatever its shape.
static Tensor *finished(Tensor *window, int64_t length, DType dtype) {
    if (length == 1)
        DISCARD(mt_fill_(window, scalar_int(1)));
    return mt_to_dtype(window, dtype_or(dtype, default_dtype), false, false, FORMAT_NONE);
}

// The whole window from its first half.
static Tensor *mirrored(Tensor *half, int64_t length, bool periodic, DType dtype) {
    OWNED Tensor *rise = TRY(finished(half, length, dtype));
    OWNED Tensor *inner = TRY(mt_slice(rise, 0, periodic, periodic + length - rise->numel, 1));
    OWNED Tensor *fall = TRY(mt_flip(inner, INTS(0)));
    return mt_cat(TENSORS(rise, fall), 0);
}

/* op hann_window(int window_length, bool periodic=True, *, DType? dtype=None,
 *                Device? device=None) -> Tensor
 *   A raised cosine that starts at 0. `periodic` drops the end of a window one longer.
 *   forms: function factory
 *   let x: places("hann_window", window_length, periodic, dtype, device)
 *   is:    mirrored(0.5 + 0.5 * cos(M_PI * x), window_length, periodic, dtype)
 */

/* op hamming_window(int window_length, bool periodic=True, float alpha=0.54, float beta=0.46, *,
 *                   DType? dtype=None, Device? device=None) -> Tensor
 *   The window alpha - beta * cos(2 pi n / N), which by default starts at 0.08.
 *   forms: function factory
 *   let x: places("hamming_window", window_length, periodic, dtype, device)
 *   is:    mirrored(alpha + beta * cos(M_PI * x), window_length, periodic, dtype)
 */

/* op blackman_window(int window_length, bool periodic=True, *, DType? dtype=None,
 *                    Device? device=None) -> Tensor
 *   A window of three cosine terms, with lower side lobes than `hann_window`.
 *   forms: function factory
 *   let x: places("blackman_window", window_length, periodic, dtype, device)
 *   is:    mirrored(0.42 + 0.5 * cos(M_PI * x) + 0.08 * cos(2 * M_PI * x), window_length,
 *                   periodic, dtype)
 */

/* op bartlett_window(int window_length, bool periodic=True, *, DType? dtype=None,
 *                    Device? device=None) -> Tensor
 *   A triangle.
 *   forms: function factory
 */
static Tensor *bartlett_window(int64_t length, bool periodic, DType dtype, Device device) {
    TRY(check_window("bartlett_window", length, dtype));
    OWNED Tensor *window = TRY(mt_empty(INTS(length), dtype, device, FORMAT_NONE));
    int64_t base = max_int(length - !periodic, 1), turn = base / 2 + 1;
    double slope = 2 / (double)base;
    OWNED Tensor *rise = TRY(mt_slice(window, 0, 0, turn, 1));
    OWNED Tensor *fall = TRY(mt_slice(window, 0, turn, length, 1));
    TRY(run_progression(rise, scalar_float(0), scalar_float(slope), 0));
    TRY(run_progression(fall, scalar_float(0), scalar_float(-slope), base - turn));
    return finished(window, length, dtype);
}

static double magnitude(double x) { return fabs(x); }

/* op kaiser_window(int window_length, bool periodic=True, float beta=12.0, *, DType? dtype=None,
 *                  Device? device=None) -> Tensor
 *   i0(beta * sqrt(1 - x ** 2)) / i0(beta), for x from -1 to 1.
 *   forms:    function factory
 *   let x:    places("kaiser_window", window_length, periodic, dtype, device)
 *   let peak: full([], magnitude(beta), dtype=DTYPE_FLOAT64, device=device)
 *   let arc:  peak * sqrt(1 - x * x)
 *   is:       mirrored(i0e(arc) / i0e(peak) * exp(arc - peak), window_length, periodic, dtype)
 */

#include "generated/ops/spectral/windows.inc"
