// mytorch.fft: the arguments of the transforms, and the helpers for their frequencies.
#include "generated/ops/spectral/fft.h"

#include "ops/spectral/spectral.h"

// The kinds of transform. TO_HALF takes real numbers to half of a spectrum, and FROM_HALF back.
enum {
    FORWARD = 0,
    INVERSE = 1,
    TO_HALF = 2,
    FROM_HALF = 4,
    INVERSE_TO_HALF = INVERSE | TO_HALF,
    INVERSE_FROM_HALF = INVERSE | FROM_HALF,
};

static Tensor *promoted(const char *name, Tensor *self, int kind) {
    DType dtype = is_inexact(self->dtype) ? self->dtype : default_dtype, part = real_dtype(dtype);
    if (kind & TO_HALF && is_complex(dtype))
        return fail(PyExc_RuntimeError, "%s expects a real input tensor, but got %s", name,
                    dtype_info[dtype].legacy_name);
    if (part != DTYPE_FLOAT32 && part != DTYPE_FLOAT64 &&
        (part != DTYPE_FLOAT16 || self->device.type == DEVICE_CPU))
        return fail(PyExc_RuntimeError, "%s: Unsupported dtype %s", name,
                    dtype_info[dtype].legacy_name);
    part = arithmetic_dtype(part);
    return mt_to_dtype(self, kind & TO_HALF ? part : complex_dtype(part), false, false,
                       FORMAT_NONE);
}

// The dimensions to transform: those given, else as many of the last as there are lengths, else all.
static bool choose_dims(const char *name, const Tensor *self, IntList lengths, IntList given,
                        Shape *dims) {
    int64_t count = given.count >= 0     ? given.count
                    : lengths.count >= 0 ? lengths.count
                                         : self->ndim;
    if (given.count < 0 && count > self->ndim)
        return fail(PyExc_RuntimeError,
                    "%s: Got shape with %ld values but input tensor only has %d dimensions.", name,
                    count, self->ndim);
    DimMask seen = 0;
    for (dims->ndim = 0; dims->ndim < count; dims->ndim++) {
        int64_t dim = given.count >= 0 ? given.items[dims->ndim] : dims->ndim - count;
        if (!self->ndim)
            return fail(PyExc_IndexError,
                        "%s: Dimension specified as %ld but tensor has no dimensions", name, dim);
        dim = TRY_INT(wrap_dim(dim, self->ndim));
        if (has_bit(seen, dim))
            return fail(PyExc_RuntimeError, "%s: FFT dims must be unique, but got %s", name,
                        INTS_TEXT(given));
        seen |= (DimMask)1 << dim;
        dims->sizes[dims->ndim] = dim;
    }
    if (lengths.count >= 0 && lengths.count != count)
        return fail(PyExc_RuntimeError,
                    "%s: When given, dim and shape arguments must have the same length, but got %s "
                    "and %s",
                    name, INTS_TEXT(given), INTS_TEXT(lengths));
    return true;
}

static bool check_points(const char *name, int64_t points) {
    return points >= 1 || fail(PyExc_RuntimeError,
                               "%s: Invalid number of data points (%ld) specified", name, points);
}

static int choose_scaling(const char *name, const char *norm, int kind) {
    static const char *const names[] = {"backward", "ortho", "forward"};
    for (int scaling = UNSCALED; scaling <= BY_COUNT; scaling++)
        if (strcmp(norm ? norm : names[0], names[scaling]) == 0)
            return kind & INVERSE ? BY_COUNT - scaling : scaling;
    set_error(PyExc_RuntimeError,
              "%s: Invalid normalization mode: \"%s\"; expected backward, ortho or forward", name,
              norm);
    return -1;
}

// The real primitives have a fixed direction. Conjugating the spectrum gives the other.
static Tensor *apply(Tensor *self, IntList dims, int64_t last_length, int scaling, int kind) {
    if (kind & TO_HALF) {
        OWNED Tensor *half = TRY(mt__fft_r2c(self, dims, scaling));
        return kind & INVERSE ? mt_conj_physical(half) : RETAIN(half);
    }
    if (kind & FROM_HALF) {
        OWNED Tensor *half = TRY(kind & INVERSE ? RETAIN(self) : mt_conj(self));
        return mt__fft_c2r(half, dims, scaling, last_length);
    }
    return dims.count ? mt__fft_c2c(self, dims, scaling, kind & INVERSE)
                      : mt_clone(self, FORMAT_PRESERVE);
}

static Tensor *along_many(const char *name, Tensor *self, IntList lengths, IntList given,
                          const char *norm, int kind) {
    OWNED Tensor *input = TRY(promoted(name, self, kind));
    Shape dims;
    TRY(choose_dims(name, self, lengths, given, &dims));
    if (!dims.ndim && kind & (TO_HALF | FROM_HALF))
        return fail(PyExc_RuntimeError, "%s must transform at least one axis", name);
    int64_t length = 0;
    for (int i = 0; i < dims.ndim; i++) {
        bool halved = kind & FROM_HALF && i == dims.ndim - 1;
        int64_t size = self->sizes[dims.sizes[i]];
        length = lengths.count >= 0 && lengths.items[i] != -1 ? lengths.items[i]
                 : halved                                     ? 2 * (size - 1)
                                                              : size;
        TRY(check_points(name, length));
        REPLACE(input, TRY(with_length(input, dims.sizes[i], halved ? length / 2 + 1 : length)));
    }
    int scaling = TRY_INT(choose_scaling(name, norm, kind));
    OWNED Tensor *result = TRY(apply(input, shape_list(&dims), length, scaling, kind));
    if (real_dtype(self->dtype) != DTYPE_FLOAT16)
        return RETAIN(result);
    return mt_to_dtype(result, kind & FROM_HALF ? DTYPE_FLOAT16 : DTYPE_COMPLEX32, false, false,
                       FORMAT_NONE);
}

static Tensor *along_one(const char *name, Tensor *self, OptionalInt n, int64_t dim,
                         const char *norm, int kind) {
    TRY(check_points(name, int_or(n, 1)));
    return along_many(name, self, INTS(int_or(n, -1)), INTS(dim), norm, kind);
}

/* op fft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
 *   The discrete Fourier transform.
 *   module:   fft
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       along_one("fft", self, n, dim, norm, FORWARD)
 */

/* op fft2(Tensor self, int[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor
 *   fft in two dimensions.
 *   module:   fft
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       along_many("fft2", self, s, dim, norm, FORWARD)
 */

/* op fftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
 *   fft in several dimensions, by default all.
 *   module:   fft
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       along_many("fftn", self, s, dim, norm, FORWARD)
 */

/* op ifft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
 *   The inverse Fourier transform.
 *   module:   fft
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       along_one("ifft", self, n, dim, norm, INVERSE)
 */

/* op ifft2(Tensor self, int[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor
 *   ifft in two dimensions.
 *   module:   fft
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       along_many("ifft2", self, s, dim, norm, INVERSE)
 */

/* op ifftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
 *   ifft in several dimensions, by default all.
 *   module:   fft
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       along_many("ifftn", self, s, dim, norm, INVERSE)
 */

/* op rfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
 *   Half the Fourier transform of real numbers.
 *   module:   fft
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       along_one("rfft", self, n, dim, norm, TO_HALF)
 */

/* op rfft2(Tensor self, int[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor
 *   rfft in two dimensions.
 *   module:   fft
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       along_many("rfft2", self, s, dim, norm, TO_HALF)
 */

/* op rfftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
 *   rfft in several dimensions, by default all.
 *   module:   fft
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       along_many("rfftn", self, s, dim, norm, TO_HALF)
 */

/* op irfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
 *   The inverse of rfft.
 *   module:   fft
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       along_one("irfft", self, n, dim, norm, INVERSE_FROM_HALF)
 */

/* op irfft2(Tensor self, int[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor
 *   irfft in two dimensions.
 *   module:   fft
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       along_many("irfft2", self, s, dim, norm, INVERSE_FROM_HALF)
 */

/* op irfftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
 *   irfft in several dimensions, by default all.
 *   module:   fft
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       along_many("irfftn", self, s, dim, norm, INVERSE_FROM_HALF)
 */

/* op hfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
 *   The real Fourier transform of half a Hermitian signal.
 *   module:   fft
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       along_one("hfft", self, n, dim, norm, FROM_HALF)
 */

/* op hfft2(Tensor self, int[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor
 *   hfft in two dimensions.
 *   module: fft
 *   forms:  function out
 *   is:     along_many("hfft2", self, s, dim, norm, FROM_HALF)
 */

/* op hfftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
 *   hfft in several dimensions, by default all.
 *   module: fft
 *   forms:  function out
 *   is:     along_many("hfftn", self, s, dim, norm, FROM_HALF)
 */

/* op ihfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
 *   The inverse of hfft.
 *   module:   fft
 *   forms:    function out
 *   autocast: cpu=float32
 *   is:       along_one("ihfft", self, n, dim, norm, INVERSE_TO_HALF)
 */

/* op ihfft2(Tensor self, int[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor
 *   ihfft in two dimensions.
 *   module: fft
 *   forms:  function out
 *   is:     along_many("ihfft2", self, s, dim, norm, INVERSE_TO_HALF)
 */

/* op ihfftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
 *   ihfft in several dimensions, by default all.
 *   module: fft
 *   forms:  function out
 *   is:     along_many("ihfftn", self, s, dim, norm, INVERSE_TO_HALF)
 */

static Tensor *roll_by_half(Tensor *self, IntList dims, int64_t sign) {
    int64_t all[MAX_DIMS], shifts[MAX_DIMS];
    TRY(check_rank("fftshift", dims.count));
    int64_t count = dims.count < 0 ? self->ndim : dims.count;
    for (int64_t i = 0; i < count; i++) {
        all[i] = dims.count < 0 ? i : TRY_INT(wrap_dim(dims.items[i], self->ndim));
        shifts[i] = sign * (size_at(self, all[i]) / 2);
    }
    return mt_roll(self, (IntList){shifts, count}, (IntList){all, count});
}

/* op fftshift(Tensor self, int[1]? dim=None) -> Tensor
 *   Rolls a spectrum so that frequency 0 is in the middle.
 *   module: fft
 *   is:     roll_by_half(self, dim, 1)
 */

/* op ifftshift(Tensor self, int[1]? dim=None) -> Tensor
 *   The inverse of fftshift.
 *   module: fft
 *   is:     roll_by_half(self, dim, -1)
 */

static Tensor *frequencies(const char *name, int64_t n, double spacing, bool half, DType dtype,
                           Device device) {
    dtype = dtype_or(dtype, default_dtype);
    if (!is_inexact(dtype))
        return fail(PyExc_RuntimeError, "%s requires a floating point or complex dtype, but got %s",
                    name, dtype_name(dtype));
    if (n < 0)
        return fail(PyExc_RuntimeError, "%s: n must not be negative, but got %ld", name, n);
    OWNED Tensor *cycles =
        TRY(mt_empty(INTS(half ? n / 2 + 1 : n), real_dtype(dtype), device, FORMAT_NONE));
    Scalar zero = scalar_float(-0.0), step = scalar_float(1 / ((double)n * spacing));
    int64_t turn = half ? cycles->numel : n - n / 2;
    OWNED Tensor *lower = TRY(mt_slice(cycles, 0, 0, turn, 1));
    OWNED Tensor *upper = TRY(mt_slice(cycles, 0, turn, cycles->numel, 1));
    TRY(run_progression(lower, zero, step, 0) && run_progression(upper, zero, step, upper->numel));
    return mt_to_dtype(cycles, dtype, false, false, FORMAT_NONE);
}

/* op fftfreq(int n, float d=1.0, *, DType? dtype=None, Device? device=None) -> Tensor
 *   The frequencies of fft's result, for n samples that are d apart.
 *   module: fft
 *   forms:  function out factory
 *   is:     frequencies("fftfreq", n, d, False, dtype, device)
 */

/* op rfftfreq(int n, float d=1.0, *, DType? dtype=None, Device? device=None) -> Tensor
 *   The frequencies of rfft's result, for n samples that are d apart.
 *   module: fft
 *   forms:  function out factory
 *   is:     frequencies("rfftfreq", n, d, True, dtype, device)
 */

#include "generated/ops/spectral/fft.inc"
