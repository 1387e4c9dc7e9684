// What mytorch.ao computes on the CPU, on plain tensors of codes. Python keeps their scales.
#include "generated/ops/quantization/layers.h"

#include "core/params/quantized.h"
#include "ops/nn/window.h"
#include "ops/quantization/quantized_tensor.h"

static bool check_on_cpu(const char *name, const char *role, const Tensor *t, DType dtype) {
    if (t->device.type != DEVICE_CPU)
        return fail(PyExc_NotImplementedError, "%s runs on the CPU only, but its %s is on %s", name,
                    role, device_text(t->device).text);
    return t->dtype == dtype || fail(PyExc_RuntimeError, "%s: expected the %s to be %s, but got %s",
                                     name, role, dtype_name(dtype), dtype_name(t->dtype));
}

static bool read_grid(Affine *grid, double scale, int64_t zero_point, DType dtype) {
    int64_t low = dtype == DTYPE_INT8 ? -128 : 0;
    if (dtype != DTYPE_INT8 && dtype != DTYPE_UINT8)
        return refuse_dtype("quantize", dtype);
    if (zero_point < low || zero_point > low + 255)
        return fail(PyExc_RuntimeError, "zero_point %ld is outside the range from %ld to %ld",
                    zero_point, low, low + 255);
    *grid = (Affine){(float)scale, (int32_t)zero_point};
    return true;
}

// The tensor as a kernel can walk it: in any order of dimensions, or with `in_order` contiguous.
static Tensor *gathered(Tensor *t, bool in_order) {
    bool fits = !t->neg && (in_order ? t->contiguous : is_dense(t));
    return fits ? RETAIN(t) : mt_clone(t, in_order ? FORMAT_CONTIGUOUS : FORMAT_PRESERVE);
}

/* def _quantize_bytes(Tensor values, float scale, int zero_point, DType dtype) -> Tensor
 *   module: _C
 */
static Tensor *quantize_bytes(Tensor *values, double scale, int64_t zero_point, DType dtype) {
    Affine grid;
    TRY(check_on_cpu("quantize", "input", values, DTYPE_FLOAT32));
    TRY(read_grid(&grid, scale, zero_point, dtype));
    OWNED Tensor *dense = TRY(gathered(values, false));
    OWNED Tensor *codes = TRY(tensor_empty_as(dense, dtype, CPU_DEVICE, FORMAT_PRESERVE));
    return run_quantize_bytes(codes, dense, &grid) ? RETAIN(codes) : NULL;
}

/* def _dequantize_bytes(Tensor codes, float scale, int zero_point) -> Tensor
 *   module: _C
 */
static Tensor *dequantize_bytes(Tensor *codes, double scale, int64_t zero_point) {
    Affine grid;
    TRY(check_on_cpu("dequantize", "input", codes, codes->dtype));
    TRY(read_grid(&grid, scale, zero_point, codes->dtype));
    OWNED Tensor *dense = TRY(gathered(codes, false));
    OWNED Tensor *values = TRY(tensor_empty_as(dense, DTYPE_FLOAT32, CPU_DEVICE, FORMAT_PRESERVE));
    return run_dequantize_bytes(values, dense, &grid) ? RETAIN(values) : NULL;
}

/* def _dequantize_plain(object input) -> Any
 *   The values of a CPU tensor that has one 8-bit grid, or None for any other.
 *   module: _C
 */
static PyObject *dequantize_plain(PyObject *input) {
    PlainGrid grid;
    OWNED Tensor *codes = plain_codes(input, &grid);
    if (!codes || codes->device.type != DEVICE_CPU || dtype_size(codes->dtype) != 1)
        Py_RETURN_NONE;
    return (PyObject *)dequantize_bytes(codes, grid.scale, grid.zero_point);
}

/* def _spanning_grid(float least, float most, int low, int high) -> Any
 *   The scale and zero point of dynamic quantization.
 *   module: _C
 */
static PyObject *spanning_grid(double least, double most, int64_t low, int64_t high) {
    if (!isfinite((float)least) || !isfinite((float)most))
        return fail(PyExc_RuntimeError,
                    "dynamic quantization needs finite values, but they run from %g to %g", least,
                    most);
    if (low < INT16_MIN || low >= high || high > UINT16_MAX)
        return fail(PyExc_ValueError, "codes cannot run from %ld to %ld", low, high);
    int32_t zero_point;
    double scale =
        spanning_scale((float)least, (float)most, (int32_t)low, (int32_t)high, &zero_point);
    return Py_BuildValue("di", scale, zero_point);
}

static const char capsule_name[] = "mytorch.PackedWeights";

static PackedWeights *weights_in(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, capsule_name);
}

static void destroy_weights(PyObject *capsule) {
    cpu_release_weights(weights_in(capsule));
    PyMem_Free(weights_in(capsule));
}

static Tensor *one_per_filter(const char *name, const char *role, Tensor *t, DType dtype,
                              int64_t filters) {
    TRY(check_on_cpu(name, role, t, dtype));
    if (t->ndim != 1 || t->numel != filters)
        return fail(PyExc_RuntimeError, "%s: expected the %s to have shape [%ld], but got %s", name,
                    role, filters, SHAPE_TEXT(t));
    return gathered(t, true);
}

/* def _pack_quantized(Tensor codes, Tensor scales, Tensor zero_points, int groups) -> Any
 *   Packs int8 weights of shape [filters, kernel..., channels of a group].
 *   module: _C
 */
static PyObject *pack_quantized(Tensor *codes, Tensor *scales, Tensor *zero_points,
                                int64_t groups) {
    const char *name = "a quantized layer";
    TRY(check_on_cpu(name, "weight", codes, DTYPE_INT8));
    if (codes->ndim < 2 || codes->ndim > 2 + WINDOW_AXES || !codes->numel || groups < 1 ||
        codes->sizes[0] % groups || codes->numel / codes->sizes[0] > INT32_MAX)
        return fail(PyExc_RuntimeError, "%s of %ld groups cannot have a weight of shape %s", name,
                    groups, SHAPE_TEXT(codes));
    int64_t filters = codes->sizes[0];
    OWNED Tensor *plain = TRY(gathered(codes, true));
    OWNED Tensor *steps = TRY(one_per_filter(name, "scales", scales, DTYPE_FLOAT32, filters));
    OWNED Tensor *zeros =
        TRY(one_per_filter(name, "zero points", zero_points, DTYPE_INT32, filters));
    PackedWeights *w = PyMem_Malloc(sizeof(PackedWeights));
    if (!w)
        return PyErr_NoMemory();
    *w = (PackedWeights){
        .groups = groups, .columns = filters / groups, .depth = codes->numel / filters};
    shape_assign(&w->shape, shape_of(codes));
    OWNED PyObject *capsule = PyCapsule_New(w, capsule_name, destroy_weights);
    if (!capsule) {
        PyMem_Free(w);
        return NULL;
    }
    TRY_OK(cpu_pack_weights(w, TRY(tensor_data(plain)), TRY(tensor_data(steps)),
                            TRY(tensor_data(zeros))));
    return Py_NewRef(capsule);
}

/* def _unpack_quantized(object weights) -> Tensor
 *   module: _C
 */
static Tensor *unpack_quantized(PyObject *weights) {
    const PackedWeights *w = TRY(weights_in(weights));
    OWNED Tensor *codes = TRY(tensor_empty(shape_list(&w->shape), DTYPE_INT8, CPU_DEVICE));
    cpu_unpack_weights(w, TRY(tensor_mutable_data(codes)));
    return RETAIN(codes);
}

// The input has any leading dimensions, then those of the layer's window, and then the channels.
static Tensor *run_layer(const char *name, QuantizedLayer *layer, Tensor *input, Tensor *bias) {
    const PackedWeights *w = layer->weights;
    Convolution *c = &layer->shape;
    int rank = w->shape.ndim - 2, last = input->ndim - 1;
    c->groups = w->groups;
    c->in_channels = w->shape.sizes[rank + 1] * w->groups;
    c->out_channels = w->shape.sizes[0];
    if (last < 0 || input->sizes[last] != c->in_channels)
        return fail(PyExc_RuntimeError, "%s: expected an input with %ld %s, but got %ld", name,
                    c->in_channels, rank ? "channels" : "features", size_at(input, last));
    c->batch = product(input->sizes, 0, last - rank);
    Shape shape;
    shape_assign(&shape, shape_of(input));
    shape.sizes[last] = c->out_channels;
    for (int d = 0; d < rank; d++)
        shape.sizes[last - rank + d] = used_axes(&c->window)[d].output;
    OWNED Tensor *offsets =
        bias ? TRY(one_per_filter(name, "bias", bias, DTYPE_FLOAT32, c->out_channels)) : NULL;
    OWNED Tensor *rows = TRY(gathered(input, true));
    OWNED Tensor *output = TRY(tensor_empty(shape_list(&shape), input->dtype, CPU_DEVICE));
    return run_quantized_layer(output, rows, offsets, layer) ? RETAIN(output) : NULL;
}

static Tensor *run_linear(QuantizedLayer *layer, Tensor *input, Tensor *bias, DType dtype) {
    const char *name = "quantized linear";
    TRY(check_on_cpu(name, "input", input, dtype));
    if (layer->weights->shape.ndim != 2)
        return fail(PyExc_RuntimeError, "%s: the weight must have 2 dimensions, not %d", name,
                    layer->weights->shape.ndim);
    const Axis point = {1, 1, 1, 1, 0, 1};
    layer->shape.window = (Window){2, {point, point, point}};
    return run_layer(name, layer, input, bias);
}

/* def _quantized_linear(object weights, Tensor codes, Tensor? bias, bool relu, float scale,
 *                       int zero_point, float output_scale, int output_zero_point) -> Tensor
 *   module: _C
 */
static Tensor *quantized_linear(PyObject *weights, Tensor *codes, Tensor *bias, bool relu,
                                double scale, int64_t zero_point, double output_scale,
                                int64_t output_zero_point) {
    QuantizedLayer layer = {.weights = TRY(weights_in(weights)), .relu = relu};
    TRY(read_grid(&layer.from, scale, zero_point, DTYPE_UINT8));
    TRY(read_grid(&layer.to, output_scale, output_zero_point, DTYPE_UINT8));
    return run_linear(&layer, codes, bias, DTYPE_UINT8);
}

/* def _linear_on_grid(object weights, object input, Tensor? bias, bool relu, object grid) -> Any
 *   The same between quantized tensors, or None unless the input has one grid, of the same dtype.
 *   module: _C
 */
static PyObject *linear_on_grid(PyObject *weights, PyObject *input, Tensor *bias, bool relu,
                                PyObject *grid) {
    PlainGrid from, to;
    OWNED Tensor *codes = plain_codes(input, &from);
    if (!codes || !is_plain_grid(grid, &to) || from.dtype != to.dtype)
        Py_RETURN_NONE;
    OWNED Tensor *result = TRY(quantized_linear(weights, codes, bias, relu, from.scale,
                                                from.zero_point, to.scale, to.zero_point));
    return on_grid(result, grid);
}

/* def _dynamic_linear(object weights, Tensor input, Tensor? bias, bool relu) -> Tensor
 *   module: _C
 */
static Tensor *dynamic_linear(PyObject *weights, Tensor *input, Tensor *bias, bool relu) {
    QuantizedLayer layer = {.weights = TRY(weights_in(weights)), .relu = relu};
    return run_linear(&layer, input, bias, DTYPE_FLOAT32);
}

/* def _quantized_convolution(object weights, Tensor codes, Tensor? bias, bool relu, float scale,
 *                            int zero_point, float output_scale, int output_zero_point,
 *                            int[] stride, int[] padding, int[] dilation) -> Tensor
 *   The channels are the last dimension of the codes and of the result.
 *   module: _C
 */
static Tensor *quantized_convolution(PyObject *weights, Tensor *codes, Tensor *bias, bool relu,
                                     double scale, int64_t zero_point, double output_scale,
                                     int64_t output_zero_point, IntList stride, IntList padding,
                                     IntList dilation) {
    const char *name = "quantized convolution";
    QuantizedLayer layer = {.weights = TRY(weights_in(weights)), .relu = relu};
    TRY(check_on_cpu(name, "input", codes, DTYPE_UINT8));
    TRY(read_grid(&layer.from, scale, zero_point, DTYPE_UINT8));
    TRY(read_grid(&layer.to, output_scale, output_zero_point, DTYPE_UINT8));
    const Shape *weight = &layer.weights->shape;
    if (codes->ndim != weight->ndim || weight->ndim < 3)
        return fail(PyExc_RuntimeError,
                    "%s: got a %d-dimensional input for a %d-dimensional weight", name, codes->ndim,
                    weight->ndim);
    int rank = weight->ndim - 2;
    Window *window = &layer.shape.window;
    TRY(window_init(window, name, (IntList){codes->sizes + 1, rank},
                    (WindowOptions){{weight->sizes + 1, rank}, stride, padding, dilation}));
    for (Axis *axis = window->axes; axis < window->axes + WINDOW_AXES; axis++)
        if (!axis->input || (axis->output = window_positions(axis)) <= 0)
            return fail(PyExc_RuntimeError,
                        "%s: Kernel size can't be greater than actual input size: the input has "
                        "size %s and padding %s, the kernel size %s",
                        name, INTS_TEXT(WINDOW_LIST(window, input)),
                        INTS_TEXT(WINDOW_LIST(window, padding)),
                        INTS_TEXT(WINDOW_LIST(window, kernel)));
    return run_layer(name, &layer, codes, bias);
}

#include "generated/ops/quantization/layers.inc"
