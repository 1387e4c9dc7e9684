// The short-time Fourier transform and its inverse.
#include "generated/ops/spectral/stft.h"

#include "ops/spectral/spectral.h"

static bool check_framing(const char *name, const Tensor *self, int64_t n_fft, int64_t hop,
                          int64_t width, const Tensor *window) {
    if (n_fft <= 0 || hop <= 0)
        return fail(
            PyExc_RuntimeError,
            "%s: expected 0 < n_fft and hop_length > 0, but got n_fft=%ld and hop_length=%ld", name,
            n_fft, hop);
    if (width <= 0 || width > n_fft)
        return fail(PyExc_RuntimeError,
                    "%s: expected 0 < win_length <= n_fft, but got win_length=%ld and n_fft=%ld",
                    name, width, n_fft);
    if (!window)
        return warn(PyExc_UserWarning,
                    "%s: A window was not provided, so a rectangular one is used, which leaks "
                    "between frequencies. Pass a window such as hann_window(%ld), or ones(%ld).",
                    name, width, width);
    if (!ints_equal(shape_of(window), INTS(width)))
        return fail(PyExc_RuntimeError,
                    "%s: expected a 1D window tensor of size equal to win_length=%ld, but got "
                    "window with size %s",
                    name, width, SHAPE_TEXT(window));
    if (!same_device(self->device, window->device))
        return fail(
            PyExc_RuntimeError,
            "%s input and window must be on the same device but got self on %s and window on %s",
            name, device_text(self->device).text, device_text(window->device).text);
    return true;
}

static bool refuse_onesided(const char *name) {
    return fail(PyExc_RuntimeError, "%s: Cannot have onesided output if window or input is complex",
                name);
}

static Tensor *with_margins(Tensor *self, int64_t total) {
    return total ? mt_constant_pad_nd(self, INTS(total / 2, total - total / 2), scalar_int(0))
                 : RETAIN(self);
}

// The window, or a rectangular one, in the middle of a frame.
static Tensor *frame_window(Tensor *window, const Tensor *self, int64_t n_fft, int64_t width) {
    OWNED Tensor *given =
        TRY(window ? RETAIN(window) : mt_ones(INTS(width), real_dtype(self->dtype), self->device));
    return with_margins(given, n_fft - width);
}

static Tensor *centered(Tensor *self, int64_t n_fft, const char *mode) {
    OWNED Tensor *batch = TRY(mt_unsqueeze(self, 0));
    OWNED Tensor *padded = TRY(mt_pad(batch, INTS(n_fft / 2, n_fft / 2), mode, NO_SCALAR));
    return mt_squeeze(padded, INTS(0));
}

static bool check_real_result(void) {
    static bool warned;
    bool first = !warned;
    warned = true;
    return !first || warn(PyExc_UserWarning, "stft with return_complex=False is deprecated. Use "
                                             "view_as_real() on the complex result.");
}

/* op stft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None,
 *         bool center=True, str pad_mode="reflect", bool normalized=False, bool? onesided=None,
 *         bool? return_complex=None, bool? align_to_window=None) -> Tensor
 *   The spectra of overlapping frames of a signal, as ([batch,] frequency, frame).
 *   autocast: cpu=float32
 */
static Tensor *stft(Tensor *self, int64_t n_fft, OptionalInt hop_length, OptionalInt win_length,
                    Tensor *window, bool center, const char *pad_mode, bool normalized,
                    OptionalInt onesided, OptionalInt return_complex, OptionalInt align_to_window) {
    int64_t hop = int_or(hop_length, n_fft / 4), width = int_or(win_length, n_fft);
    if (!is_inexact(self->dtype) || self->ndim < 1 || self->ndim > 2)
        return fail(
            PyExc_RuntimeError,
            "stft: expected a 1D or 2D tensor of floating point or complex values, but got %s %s",
            dtype_name(self->dtype), SHAPE_TEXT(self));
    bool complex_input = is_complex(self->dtype) || (window && is_complex(window->dtype));
    bool half = int_or(onesided, !complex_input);
    if (!complex_input && !return_complex.given)
        return fail(PyExc_RuntimeError,
                    "stft requires the return_complex parameter be given for real inputs");
    if (center && align_to_window.given)
        return fail(PyExc_RuntimeError,
                    "stft align_to_window should only be set when center = false");
    TRY(!(half && complex_input) || refuse_onesided("stft"));
    TRY(check_framing("stft", self, n_fft, hop, width, window));

    OWNED Tensor *signal = TRY(center ? centered(self, n_fft, pad_mode) : RETAIN(self));
    if (n_fft > signal->sizes[signal->ndim - 1])
        return fail(PyExc_RuntimeError, "stft: expected 0 < n_fft < %ld, but got n_fft=%ld",
                    signal->sizes[signal->ndim - 1], n_fft);
    if (int_or(align_to_window, false))
        REPLACE(signal, TRY(with_margins(signal, n_fft - width)));
    OWNED Tensor *frames = TRY(mt_unfold(signal, -1, n_fft, hop));
    if (window || width < n_fft) {
        OWNED Tensor *weights = TRY(frame_window(window, self, n_fft, width));
        REPLACE(frames, TRY(mt_mul(frames, weights)));
    }
    OWNED Tensor *spectra =
        TRY((half ? mt_rfft : mt_fft)(frames, NO_INT, -1, normalized ? "ortho" : NULL));
    OWNED Tensor *result = TRY(mt_transpose(spectra, -1, -2));
    if (int_or(return_complex, true))
        return RETAIN(result);
    TRY(check_real_result());
    return mt_view_as_real(result);
}

// Adds up frames that start `hop` apart, and keeps the samples from `start` to `end`.
static Tensor *overlap_add(Tensor *frames, int64_t hop, int64_t total, int64_t start, int64_t end) {
    Shape shape;
    shape_assign(&shape, (IntList){frames->sizes, frames->ndim - 1});
    shape.sizes[shape.ndim - 1] = total;
    OWNED Tensor *sum = TRY(mt_unfold_backward(frames, shape_list(&shape), shape.ndim - 1,
                                               frames->sizes[shape.ndim], hop));
    return mt_slice(sum, -1, start, end, 1);
}

// Where the windows add up to nothing, the signal is lost. Looking makes a GPU wait.
static bool check_envelope(Tensor *envelope) {
    if (is_meta(envelope))
        return true;
    OWNED Tensor *sizes = TRY(mt_abs(envelope));
    OWNED Tensor *lowest = TRY(mt_min(sizes));
    Scalar value;
    TRY(read_scalar(lowest, &value));
    return !(scalar_as_double(value) < 1e-11) ||
           fail(PyExc_RuntimeError,
                "istft: window overlap add min: %g. The windows must cover every sample.",
                scalar_as_double(value));
}

static bool check_spectra(const Tensor *self) {
    if (!is_complex(self->dtype))
        return fail(PyExc_RuntimeError,
                    "istft requires a complex-valued input tensor matching the output from stft "
                    "with return_complex=True, but got %s",
                    dtype_name(self->dtype));
    if (self->ndim < 2 || self->ndim > 3 || !self->numel)
        return fail(self->ndim < 2 ? PyExc_IndexError : PyExc_RuntimeError,
                    "istft: expected a tensor of shape ([batch,] frequency, frame) that is not "
                    "empty, but got %s",
                    SHAPE_TEXT(self));
    return true;
}

/* op istft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None,
 *          bool center=True, bool normalized=False, bool? onesided=None, int? length=None,
 *          bool return_complex=False) -> Tensor
 *   The signal whose stft is nearest to self.
 */
static Tensor *istft(Tensor *self, int64_t n_fft, OptionalInt hop_length, OptionalInt win_length,
                     Tensor *window, bool center, bool normalized, OptionalInt onesided,
                     OptionalInt length, bool return_complex) {
    int64_t hop = int_or(hop_length, n_fft / 4), width = int_or(win_length, n_fft);
    TRY(check_spectra(self));
    int64_t bins = self->sizes[self->ndim - 2], count = self->sizes[self->ndim - 1];
    bool half = int_or(onesided, bins != n_fft);
    if (bins != (half ? n_fft / 2 + 1 : n_fft))
        return fail(PyExc_RuntimeError,
                    "istft: expected the frequency dimension of the input to match %s, but got %ld "
                    "with n_fft=%ld",
                    half ? "n_fft / 2 + 1 when onesided=True" : "n_fft when onesided=False", bins,
                    n_fft);
    if (hop > width)
        return fail(PyExc_RuntimeError,
                    "istft: expected 0 < hop_length <= win_length, but got %ld and %ld", hop,
                    width);
    TRY(!(half && return_complex) || refuse_onesided("istft"));
    if (window && is_complex(window->dtype) && !return_complex)
        return fail(PyExc_RuntimeError,
                    "istft: Complex windows are incompatible with return_complex=False");
    TRY(check_framing("istft", self, n_fft, hop, width, window));

    OWNED Tensor *spectra = TRY(mt_transpose(self, -1, -2));
    OWNED Tensor *frames = TRY((return_complex ? mt_ifft : mt_irfft)(spectra, SOME_INT(n_fft), -1,
                                                                     normalized ? "ortho" : NULL));
    int64_t total = n_fft + hop * (count - 1), start = center ? n_fft / 2 : 0;
    int64_t wanted = int_or(length, total - 2 * start);
    if (wanted <= 0)
        return fail(PyExc_RuntimeError, "istft: expected a positive length, but it is %ld", wanted);
    int64_t end = start + min_int(wanted, total - start);

    OWNED Tensor *weights = TRY(frame_window(window, self, n_fft, width));
    OWNED Tensor *weighted = TRY(mt_mul(frames, weights));
    OWNED Tensor *signal = TRY(overlap_add(weighted, hop, total, start, end));
    OWNED Tensor *squared = TRY(mt_mul(weights, weights));
    OWNED Tensor *repeated = TRY(mt_expand(squared, INTS(count, n_fft)));
    OWNED Tensor *envelope = TRY(overlap_add(repeated, hop, total, start, end));
    TRY(check_envelope(envelope));
    OWNED Tensor *result = TRY(mt_div(signal, envelope));
    if (wanted > end - start)
        TRY(warn(PyExc_UserWarning,
                 "istft: The length of signal is shorter than the length parameter (%ld < %ld), so "
                 "zeros follow it.",
                 end - start, wanted));
    return with_length(result, result->ndim - 1, wanted);
}

#include "generated/ops/spectral/stft.inc"
