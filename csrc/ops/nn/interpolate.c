// The arguments of nn.functional.interpolate.
#include "generated/ops/nn/interpolate.h"

#include "core/params/resample.h"
#include "ops/op.h"

#define MODES "nearest|nearest-exact|linear|bilinear|trilinear|bicubic|lanczos|area"

enum { MODE_AREA = 7 };

static const struct {
    Filter filter;
    int ndim; // the only rank that it takes, or 0
} modes[] = {
    {FILTER_NEAREST, 0}, {FILTER_NEAREST_EXACT, 0}, {FILTER_LINEAR, 3},  {FILTER_LINEAR, 4},
    {FILTER_LINEAR, 5},  {FILTER_CUBIC, 4},         {FILTER_LANCZOS, 4}, {FILTER_NEAREST, 0},
};

typedef struct {
    int64_t sizes[RESAMPLE_AXES];
    double steps[RESAMPLE_AXES]; // 0 where the sizes decide
} Target;

static bool check_mode(const Tensor *self, int mode, const char *text, PyObject *align_corners,
                       bool antialias) {
    Filter filter = modes[mode].filter;
    if (filter < FILTER_LINEAR && align_corners)
        return fail(PyExc_ValueError,
                    "interpolate: align_corners option can only be set with the interpolating "
                    "modes, and not with '%s'",
                    text);
    if (antialias && (modes[mode].ndim != 4 || self->ndim != 4))
        return fail(
            PyExc_ValueError,
            "interpolate: Anti-alias option is restricted to bilinear, bicubic, and lanczos "
            "modes and requires a 4-D tensor as input, but got '%s' and shape %s",
            text, SHAPE_TEXT(self));
    if (self->ndim < 3 || self->ndim > 2 + RESAMPLE_AXES)
        return fail(PyExc_NotImplementedError,
                    "interpolate: Only 3D, 4D and 5D input Tensors supported (got %dD)",
                    self->ndim);
    if (modes[mode].ndim && modes[mode].ndim != self->ndim)
        return fail(PyExc_NotImplementedError,
                    "interpolate: Got %dD input, but %s mode needs %dD input", self->ndim, text,
                    modes[mode].ndim);
    if (filter == FILTER_LANCZOS && !antialias)
        return fail(PyExc_ValueError, "interpolate: Lanczos mode requires antialias=True");
    if (filter == FILTER_LANCZOS && align_corners && TRY_INT(PyObject_IsTrue(align_corners)))
        return fail(PyExc_ValueError,
                    "interpolate: Lanczos mode does not support align_corners=True");
    return filter < FILTER_LINEAR || (self->dtype == DTYPE_UINT8 && self->ndim == 4) ||
           check_kind("interpolate", self, KIND_FLOATING);
}

static bool read_target(IntList source, PyObject *size, PyObject *factor, bool recompute,
                        Target *target) {
    if (!size == !factor)
        return fail(PyExc_ValueError, "interpolate: %s size or scale_factor should be defined",
                    size ? "only one of" : "either");
    if (size && recompute)
        return fail(PyExc_ValueError,
                    "interpolate: recompute_scale_factor is not meaningful with an explicit size");
    PyObject *given = size ? size : factor;
    bool many = PyList_Check(given) || PyTuple_Check(given);
    OWNED PyObject *items = many ? TRY(PySequence_Tuple(given)) : NULL;
    if (many && PyTuple_GET_SIZE(items) != source.count)
        return fail(
            PyExc_ValueError,
            "interpolate: Input and output must have the same number of spatial dimensions, "
            "but the input has %s and %s has %ld numbers",
            INTS_TEXT(source), size ? "size" : "scale_factor", PyTuple_GET_SIZE(items));
    for (int64_t d = 0; d < source.count; d++) {
        PyObject *item = many ? PyTuple_GET_ITEM(items, d) : given;
        if (size) {
            target->sizes[d] = PyNumber_AsSsize_t(item, PyExc_RuntimeError);
            TRY(!PyErr_Occurred());
            continue;
        }
        double scale = PyFloat_AsDouble(item), length = scale * (double)source.items[d];
        TRY(!PyErr_Occurred());
        if (!(fabs(length) < 0x1p63))
            return fail(
                PyExc_RuntimeError,
                "interpolate: the size %ld times the scale_factor %g cannot be converted to "
                "type int64_t without overflow",
                source.items[d], scale);
        target->sizes[d] = (int64_t)length;
        target->steps[d] = recompute ? 0 : 1 / scale;
    }
    return true;
}

static Tensor *average_areas(Tensor *self, IntList sizes) {
    OWNED PyObject *tuple = TRY(PyTuple_New(sizes.count));
    for (int64_t d = 0; d < sizes.count; d++)
        PyTuple_SET_ITEM(tuple, d, TRY(PyLong_FromLong(sizes.items[d])));
    return sizes.count == 1   ? mt_adaptive_avg_pool1d(self, tuple)
           : sizes.count == 2 ? mt_adaptive_avg_pool2d(self, tuple)
                              : mt_adaptive_avg_pool3d(self, tuple);
}

/* op _resample_complex(Tensor self, int[] source, int[] target, float[] steps, int filter) -> Tensor
 *   forms: none
 *   is:    complex(_resample(real(self), source, target, steps, filter, False, False, False),
 *                  _resample(imag(self), source, target, steps, filter, False, False, False))
 */

/* op _resample_precisely(Tensor self, int[] source, int[] target, float[] steps, int filter,
 *                        bool align_corners, bool antialias) -> Tensor
 *   forms:    none
 *   autocast: cuda=float32
 *   is:       _resample(self, source, target, steps, filter, align_corners, antialias, False)
 */

static PyObject *unless_none(PyObject *object) { return object == Py_None ? NULL : object; }

/* op interpolate(Tensor self, object size=None, object scale_factor=None, str mode="nearest",
 *       object align_corners=None, object recompute_scale_factor=None, object antialias=False)
 *       -> Tensor
 *   Resizes the dimensions after batch and channel, to `size` or by `scale_factor`. The modes are
 *   nearest, nearest-exact, linear, bilinear, trilinear, bicubic, lanczos and area.
 *   module: nn
 */
static Tensor *interpolate(Tensor *self, PyObject *size, PyObject *scale_factor, const char *text,
                           PyObject *align_corners, PyObject *recompute, PyObject *antialias) {
    int mode = TRY_INT(choose("interpolate", "mode", text, MODES, PyExc_NotImplementedError));
    bool smooth = TRY_INT(PyObject_IsTrue(antialias));
    bool aligned = unless_none(align_corners) && TRY_INT(PyObject_IsTrue(align_corners));
    TRY(check_mode(self, mode, text, unless_none(align_corners), smooth));
    IntList source = {self->sizes + 2, self->ndim - 2};
    Target target = {0};
    TRY(read_target(source, unless_none(size), unless_none(scale_factor),
                    unless_none(recompute) && TRY_INT(PyObject_IsTrue(recompute)), &target));
    IntList sizes = {target.sizes, source.count};
    if (mode == MODE_AREA)
        return average_areas(self, sizes);

    Filter filter = modes[mode].filter;
    for (int64_t d = 0; d < source.count; d++) {
        int64_t in = source.items[d], out = target.sizes[d];
        if (in <= 0 || out <= 0 || self->sizes[1] == 0)
            return fail(PyExc_RuntimeError,
                        "interpolate: Input and output sizes should be greater than 0, but the "
                        "input is %s and the output size %s",
                        SHAPE_TEXT(self), INTS_TEXT(sizes));
        // PyTorch's images ignore a factor close to 1 or 2.
        bool whole = filter == FILTER_NEAREST && source.count == 2 && (out == in || out - in == in);
        if (aligned)
            target.steps[d] = out > 1 ? (double)(in - 1) / (double)(out - 1) : 0;
        else if (whole || target.steps[d] == 0)
            target.steps[d] = (double)in / (double)out;
    }
    FloatList steps = {target.steps, source.count};
    if (is_complex(self->dtype))
        return mt__resample_complex(self, source, sizes, steps, filter);
    if (filter == FILTER_LANCZOS) // the one filter that is not on PyTorch's cast list
        return mt__resample(self, source, sizes, steps, filter, aligned, smooth, false);
    return mt__resample_precisely(self, source, sizes, steps, filter, aligned, smooth);
}

#include "generated/ops/nn/interpolate.inc"
