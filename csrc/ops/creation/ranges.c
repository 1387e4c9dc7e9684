// Evenly spaced numbers.
#include "generated/ops/creation/ranges.h"

// How many steps lead from `start` to `end`, rounded up, or -1 if there are too many to count.
static int64_t count_steps(Scalar start, Scalar end, Scalar step) {
    if (step.kind == KIND_INTEGER) {
        __int128 span = (__int128)end.integer - start.integer;
        __int128 count = span / step.integer + (span % step.integer != 0);
        return count > INT64_MAX ? -1 : (int64_t)count;
    }
    double count = ceil((end.real - start.real) / step.real);
    return count >= 0 && count < 0x1p63 ? (int64_t)count : -1;
}

static bool check_range(const char *name, Scalar start, Scalar end, Scalar step) {
    double from = scalar_as_double(start), to = scalar_as_double(end), by = scalar_as_double(step);
    if (!(by > 0 || by < 0))
        return fail(PyExc_RuntimeError, "%s: step must be nonzero, but got %g", name, by);
    if (!isfinite(from) || !isfinite(to))
        return fail(PyExc_RuntimeError, "%s: unsupported range: %g -> %g", name, from, to);
    if (by > 0 ? to < from : to > from)
        return fail(PyExc_RuntimeError,
                    "%s: upper bound and lower bound inconsistent with step sign: from %g to "
                    "%g by %g",
                    name, from, to, by);
    return true;
}

/* op arange.to(Scalar end, *, DType? dtype=None, Device? device=None) -> Tensor
 *   The numbers from `start` up to but without `end`, `step` apart.
 *   forms: function out factory
 *   is:    arange(0, end, 1, dtype=dtype, device=device)
 */

/* op arange(Scalar start, Scalar end, Scalar step=1, *, DType? dtype=None,
 *           Device? device=None) -> Tensor
 *   forms: function out factory
 */
static Tensor *arange(Scalar start, Scalar end, Scalar step, DType dtype, Device device) {
    bool whole = (start.kind | end.kind | step.kind) < KIND_FLOATING;
    dtype = dtype_or(dtype, whole ? DTYPE_INT64 : default_dtype);
    if (dtype == DTYPE_BOOL || is_complex(dtype))
        return refuse_dtype("arange", dtype), NULL;
    TRY(check_range("arange", start, end, step));
    // Integers advance by a whole step. As in PyTorch, only int64 also counts by one.
    Scalar given[] = {start, end, step}, numbers[3];
    for (int i = 0; i < 3; i++) {
        bool integral = whole || is_integer(dtype);
        TRY(check_scalar_fits("arange", given[i], integral ? DTYPE_INT64 : DTYPE_FLOAT64));
        Scalar real = scalar_float(scalar_as_double(given[i]));
        numbers[i] = integral ? scalar_int(scalar_as_int(given[i])) : real;
        given[i] = whole || dtype == DTYPE_INT64 ? numbers[i] : real;
    }
    if (scalar_equals(numbers[2], 0))
        return fail(PyExc_ValueError, "arange: step must be nonzero, but %s is 0 as %s",
                    scalar_text(step).text, dtype_name(dtype));
    int64_t count = count_steps(given[0], given[1], given[2]);
    if (count < 0)
        return fail(PyExc_RuntimeError,
                    "arange: invalid size, possible overflow? From %s to %s by %s",
                    scalar_text(start).text, scalar_text(end).text, scalar_text(step).text);
    OWNED Tensor *result = TRY(tensor_empty(INTS(count), dtype, device_or_default(device)));
    TRY(run_progression(result, numbers[0], numbers[2], 0));
    return RETAIN(result);
}

/* op arange.by(Scalar end, *, Scalar step, DType? dtype=None, Device? device=None) -> Tensor
 *   forms: function out factory
 *   is:    arange(0, end, step, dtype=dtype, device=device)
 */

/* op range(Scalar start, Scalar end, Scalar step=1, *, DType? dtype=None, Device? device=None)
 *     -> Tensor
 *   Deprecated: arange() with `end` included, and of the default dtype.
 *   forms: function out factory
 */
static Tensor *closed_range(Scalar start, Scalar end, Scalar step, DType dtype, Device device) {
    TRY(warn(PyExc_UserWarning, "range is deprecated because, unlike Python's, it includes its "
                                "end. Use arange, which produces values in [start, end)."));
    dtype = dtype_or(dtype, default_dtype);
    if (dtype == DTYPE_BOOL || is_complex(dtype))
        return refuse_dtype("range", dtype), NULL;
    Scalar given[] = {start, end, step};
    for (int i = 0; i < 3; i++) {
        TRY(check_scalar_fits("range", given[i], is_integer(dtype) ? DTYPE_INT64 : DTYPE_FLOAT64));
        given[i] = is_integer(dtype) ? scalar_int(scalar_as_int(given[i]))
                                     : scalar_float(scalar_as_double(given[i]));
    }
    TRY(check_range("range", given[0], given[1], given[2]));
    double steps =
        (scalar_as_double(given[1]) - scalar_as_double(given[0])) / scalar_as_double(given[2]);
    if (!(steps < 0x1p62))
        return fail(PyExc_RuntimeError, "range: invalid size, possible overflow? It has %g steps",
                    steps);
    OWNED Tensor *result =
        TRY(tensor_empty(INTS((int64_t)steps + 1), dtype, device_or_default(device)));
    return run_progression(result, given[0], given[2], 0) ? RETAIN(result) : NULL;
}

// Each half counts from its own end, so that both ends are exact. In float32 the ends and the step
// are rounded first, which gives PyTorch's bits.
static bool fill_between(Tensor *out, double start, double end) {
    int64_t count = out->numel, half = max_int(count / 2, count == 1);
    Scalar step = scalar_float(count > 1 ? (end - start) / (double)(count - 1) : 0);
    float rounded = ((float)end - (float)start) / (float)(count - 1);
    if (out->dtype == DTYPE_FLOAT32 && isfinite(rounded))
        start = (float)start, end = (float)end, step.real = rounded;
    OWNED Tensor *low = TRY(mt_slice(out, 0, 0, half, 1));
    OWNED Tensor *high = TRY(mt_slice(out, 0, half, count, 1));
    return run_progression(low, scalar_float(start), step, 0) &&
           run_progression(high, scalar_float(end), step, count - half - 1);
}

static DType spaced_dtype(const char *name, Scalar start, Scalar end, DType dtype) {
    bool complex_ends = (start.kind | end.kind) & KIND_COMPLEX;
    if (complex_ends && dtype && !is_complex(dtype)) {
        set_error(PyExc_RuntimeError,
                  "%s(): inferred dtype %s can't be safely cast to passed dtype %s", name,
                  dtype_name(complex_dtype(default_dtype)), dtype_name(dtype));
        return DTYPE_NONE;
    }
    return dtype_or(dtype, default_dtype_of(complex_ends ? KIND_COMPLEX : KIND_FLOATING));
}

/* op linspace(Scalar start, Scalar end, int steps, *, DType? dtype=None,
 *             Device? device=None) -> Tensor
 *   `steps` evenly spaced numbers from `start` to `end`, both included.
 *   forms: function out factory
 *   d:     none
 */
static Tensor *linspace(Scalar start, Scalar end, int64_t steps, DType dtype, Device device) {
    if (steps < 0)
        return fail(PyExc_RuntimeError,
                    "linspace: number of steps must be non-negative, but got %ld", steps);
    dtype = TRY(spaced_dtype("linspace", start, end, dtype));
    if (dtype == DTYPE_BOOL && steps > 1)
        return refuse_dtype("linspace", dtype), NULL;
    OWNED Tensor *result = TRY(tensor_empty(INTS(steps), dtype, device_or_default(device)));
    double from = scalar_as_double(start), to = scalar_as_double(end);
    OWNED Tensor *real = TRY(mt_real(result));
    TRY(is_integer(dtype) ? fill_between(real, trunc(from), trunc(to))
                          : fill_between(real, from, to));
    if (is_complex(dtype)) {
        OWNED Tensor *imaginary = TRY(mt_imag(result));
        TRY(fill_between(imaginary, start.imag, end.imag));
    }
    return RETAIN(result);
}

/* op logspace(Scalar start, Scalar end, int steps, float base=10.0, *, DType? dtype=None,
 *             Device? device=None) -> Tensor
 *   `base` raised to each number of linspace(start, end, steps).
 *   forms: function out factory
 *   d:     none
 */
static Tensor *logspace(Scalar start, Scalar end, int64_t steps, double base, DType dtype,
                        Device device) {
    dtype = TRY(spaced_dtype("logspace", start, end, dtype));
    if (is_integer(dtype)) {
        start = scalar_float(trunc(scalar_as_double(start)));
        end = scalar_float(trunc(scalar_as_double(end)));
    }
    DType wide = is_complex(dtype) ? DTYPE_COMPLEX128 : DTYPE_FLOAT64;
    OWNED Tensor *exponents = TRY(linspace(start, end, steps, wide, device));
    OWNED Tensor *number = TRY(wrap_number(scalar_float(base)));
    OWNED Tensor *powers = TRY(mt_pow(number, exponents));
    return mt_to_dtype(powers, dtype, false, false, FORMAT_NONE);
}

static bool read_ends(const char *name, Tensor *start, Tensor *end, Scalar *numbers) {
    if (start->ndim || end->ndim)
        return fail(
            PyExc_RuntimeError,
            "%s only supports 0-dimensional start and end tensors, but got shapes %s and %s", name,
            SHAPE_TEXT(start), SHAPE_TEXT(end));
    return read_scalar(start, &numbers[0]) && read_scalar(end, &numbers[1]);
}

/* op linspace.tensors(Operand start, Operand end, int steps, *, DType? dtype=None,
 *                     Device? device=None) -> Tensor
 *   forms: function out factory
 *   d:     none
 */
static Tensor *linspace_tensors(Tensor *start, Tensor *end, int64_t steps, DType dtype,
                                Device device) {
    Scalar ends[2];
    TRY(read_ends("linspace", start, end, ends));
    return linspace(ends[0], ends[1], steps, dtype, device);
}

/* op logspace.tensors(Operand start, Operand end, int steps, float base=10.0, *, DType? dtype=None,
 *                     Device? device=None) -> Tensor
 *   forms: function out factory
 *   d:     none
 */
static Tensor *logspace_tensors(Tensor *start, Tensor *end, int64_t steps, double base, DType dtype,
                                Device device) {
    Scalar ends[2];
    TRY(read_ends("logspace", start, end, ends));
    return logspace(ends[0], ends[1], steps, base, dtype, device);
}

#include "generated/ops/creation/ranges.inc"
