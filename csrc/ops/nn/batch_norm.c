// Batch and instance normalization, over all dimensions but the channels, which come second.
#include "generated/ops/nn/batch_norm.h"

enum { INPUT, WEIGHT, BIAS };

// A vector with an entry per channel, shaped to broadcast against `input`, in its arithmetic type.
static Tensor *along_channels(Tensor *vector, Tensor *input) {
    int64_t sizes[MAX_DIMS] = {input->sizes[1]};
    for (int d = 1; d < input->ndim - 1; d++)
        sizes[d] = 1;
    OWNED Tensor *wide =
        TRY(mt_to_dtype(vector, arithmetic_dtype(input->dtype), false, false, FORMAT_NONE));
    return mt_reshape(wide, (IntList){sizes, input->ndim - 1});
}

// The gradients from operators, with the batch's statistics as functions of the input again.
static Tensors *composed_grads(Tensor *grad_output, Tensor *input, Tensor *weight,
                               Tensor *used_mean, Tensor *used_invstd, bool training, double eps) {
    int64_t others[MAX_DIMS] = {0};
    for (int d = 2; d < input->ndim; d++)
        others[d - 1] = d;
    IntList dims = {others, input->ndim - 1};
    DType wide = arithmetic_dtype(input->dtype);
    OWNED Tensor *x = TRY(mt_to_dtype(input, wide, false, false, FORMAT_NONE));
    OWNED Tensor *grad = TRY(mt_to_dtype(grad_output, wide, false, false, FORMAT_NONE));
    OWNED Tensor *mean =
        TRY(training ? mt_mean(x, dims, KEEP_DIM, DTYPE_NONE) : along_channels(used_mean, x));
    OWNED Tensor *centered = TRY(mt_sub(x, mean));
    OWNED Tensor *invstd =
        TRY(training ? mt_inverse_deviation(centered, dims, eps) : along_channels(used_invstd, x));
    OWNED Tensor *normal = TRY(mt_mul(centered, invstd));
    OWNED Tensor *along = TRY(mt_mul(grad, normal));
    OWNED Tensor *grad_weight = TRY(mt_sum(along, dims, DROP_DIM, DTYPE_NONE));
    OWNED Tensor *grad_bias = TRY(mt_sum(grad, dims, DROP_DIM, DTYPE_NONE));
    OWNED Tensor *free = TRY(training ? mt_without_moments(grad, normal, dims) : RETAIN(grad));
    OWNED Tensor *grad_input = TRY(mt_mul(free, invstd));
    if (weight) {
        OWNED Tensor *gain = TRY(along_channels(weight, x));
        REPLACE(grad_input, TRY(mt_mul(grad_input, gain)));
    }
    return PACK(grad_input, grad_weight, grad_bias);
}

/* op inverse_deviation(Tensor centered, int[] dims, float eps) -> Tensor
 *   forms: none
 *   is:    rsqrt(mean(centered * centered, dims, True) + eps)
 */

/* op without_moments(Tensor values, Tensor normal, int[] dims) -> Tensor
 *   Removes what would only shift or scale `normal`, which normalization undoes.
 *   forms: none
 *   is:    values - mean(values, dims, True) - normal * mean(values * normal, dims, True)
 */

static Tensors *batch_norm_grads(Tensor *grad_output, Tensor *input, Tensor *weight, Tensor *mean,
                                 Tensor *invstd, bool training, double eps, int64_t needs) {
    if (is_recording() || input->numel == 0)
        return composed_grads(grad_output, input, weight, mean, invstd, training, eps);
    MemoryFormat format = format_of(input);
    OWNED Tensor *x = TRY(mt_contiguous(input, format));
    OWNED Tensor *grad = TRY(mt_contiguous(grad_output, format));
    OWNED Tensors *grads = TRY(tensors_new(3));
    FOR_EACH_BIT (i, needs) {
        TRY(tensors_put(grads, i,
                        i == INPUT ? tensor_empty_as(x, x->dtype, x->device, format)
                                   : tensor_empty_like(mean)));
    }
    TRY(run_batch_norm_backward(tensors_at(grads, INPUT), tensors_at(grads, WEIGHT),
                                tensors_at(grads, BIAS), grad, x, weight, mean, invstd, training));
    return RETAIN(grads);
}

/* op normalize_batch(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean,
 *                    Tensor? running_var, bool training, float momentum, float eps)
 *                    -> (Tensor output, Tensor used_mean, Tensor used_invstd)
 *   Updates the running statistics without counting a version, as modules are called many times
 *   before one backward pass. The derivative therefore reads the results, and never them.
 *   forms:    none
 *   node:     NativeBatchNormBackward0
 *   constant: used_mean, used_invstd
 *   d input, weight, bias: batch_norm_grads(grad_output, input, weight, used_mean, used_invstd,
 *       training, eps, needs)
 *   d running_mean: none
 *   d running_var:  none
 */
static Tensors *normalize_batch(Tensor *input, Tensor *weight, Tensor *bias, Tensor *running_mean,
                                Tensor *running_var, bool training, double momentum, double eps) {
    MemoryFormat format = format_of(input);
    OWNED Tensor *x = TRY(mt_contiguous(input, format));
    OWNED Tensor *output = TRY(tensor_empty_as(x, x->dtype, x->device, format));
    OWNED Tensor *mean =
        TRY(tensor_empty(INTS(x->sizes[1]), arithmetic_dtype(x->dtype), x->device));
    OWNED Tensor *invstd = TRY(tensor_empty_like(mean));
    if (x->numel == 0)
        TRY(run_fill(mean, scalar_int(0)) && run_fill(invstd, scalar_int(0)));
    else if (training)
        TRY(run_batch_norm(output, mean, invstd, running_mean, running_var, x, weight, bias, NULL,
                           NULL, momentum, eps));
    else
        TRY(run_batch_norm(output, mean, invstd, NULL, NULL, x, weight, bias, running_mean,
                           running_var, momentum, eps));
    return PACK(output, mean, invstd);
}

// The vectors all have the input's dtype, or all float32 beside a 16-bit input.
static bool check_arguments(const char *name, Tensor *input, Tensor *weight, Tensor *bias,
                            Tensor *running_mean, Tensor *running_var, bool training) {
    static const char *const names[] = {"running_mean", "running_var", "weight", "bias"};
    Tensor *vectors[] = {running_mean, running_var, weight, bias};
    if (input->ndim < 2)
        return fail(PyExc_RuntimeError, "%s: expected at least 2 dimensions, but got shape %s",
                    name, SHAPE_TEXT(input));
    TRY(check_kind(name, input, KIND_FLOATING));
    DType dtype = DTYPE_NONE;
    for (int i = 0; i < COUNT_OF(vectors); i++) {
        Tensor *vector = vectors[i];
        if (!vector && i < 2 && !training)
            return fail(PyExc_RuntimeError, "%s: %s must be defined in evaluation mode", name,
                        names[i]);
        if (!vector)
            continue;
        if (vector->ndim != 1 || vector->numel != input->sizes[1])
            return fail(PyExc_RuntimeError,
                        "%s: %s should contain %ld elements not %ld, in one dimension: its shape "
                        "is %s and the input's %s",
                        name, names[i], input->sizes[1], vector->numel, SHAPE_TEXT(vector),
                        SHAPE_TEXT(input));
        dtype = dtype_or(dtype, vector->dtype == arithmetic_dtype(input->dtype) ? vector->dtype
                                                                                : input->dtype);
        if (vector->dtype != dtype)
            return fail(PyExc_RuntimeError, "%s: mixed dtype: expected %s to be %s, but it is %s",
                        name, names[i], dtype_name(dtype), dtype_name(vector->dtype));
        if (i < 2 && needs_grad(vector) && is_recording())
            return fail(PyExc_RuntimeError,
                        "%s is not differentiable with respect to argument '%s'. This input cannot "
                        "have requires_grad True.",
                        name, names[i]);
    }
    if (!running_mean != !running_var)
        return fail(PyExc_ValueError,
                    "%s: running_mean and running_var must either both be None or neither be None",
                    name);
    return true;
}

/* op batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean,
 *               Tensor? running_var, bool training, float momentum, float eps,
 *               bool cudnn_enabled) -> Tensor
 *   nn.functional.batch_norm with its arguments in another order.
 */
static Tensor *batch_norm(Tensor *input, Tensor *weight, Tensor *bias, Tensor *running_mean,
                          Tensor *running_var, bool training, double momentum, double eps,
                          bool cudnn_enabled UNUSED) {
    if (input->ndim == 1 && input->numel == 0) // an empty list made into a tensor
        return mt_clone(input, FORMAT_PRESERVE);
    TRY(check_arguments("batch_norm", input, weight, bias, running_mean, running_var, training));
    OWNED Tensors *results = TRY(mt_normalize_batch(input, weight, bias, running_mean, running_var,
                                                    training, momentum, eps));
    return RETAIN(tensors_at(results, 0));
}

/* op native_batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean,
 *       Tensor? running_var, bool training, float momentum, float eps) -> Tensor[]
 *   batch_norm, and the batch's mean and inverse deviation, which are empty in evaluation.
 *   forms: function out
 */
static Tensors *native_batch_norm(Tensor *input, Tensor *weight, Tensor *bias, Tensor *running_mean,
                                  Tensor *running_var, bool training, double momentum, double eps) {
    const char *name = "native_batch_norm";
    TRY(check_arguments(name, input, weight, bias, running_mean, running_var, training));
    if (training && input->numel == 0)
        return fail(PyExc_RuntimeError,
                    "%s: input tensor must have at least one element, but got input_sizes = %s",
                    name, SHAPE_TEXT(input));
    OWNED Tensors *found = TRY(mt_normalize_batch(input, weight, bias, running_mean, running_var,
                                                  training, momentum, eps));
    DType dtype = (weight ? weight : bias ? bias : running_mean ? running_mean : input)->dtype;
    if (input->device.type == DEVICE_CUDA)
        dtype = arithmetic_dtype(dtype);
    OWNED Tensors *results = TRY(PACK(tensors_at(found, 0), NULL, NULL));
    for (int i = 1; i < 3; i++)
        TRY(tensors_put(results, i,
                        training
                            ? mt_to_dtype(tensors_at(found, i), dtype, false, true, FORMAT_NONE)
                            : tensor_empty(INTS(0), dtype, input->device)));
    return RETAIN(results);
}

/* op batch_norm.nn(Tensor input, Tensor? running_mean, Tensor? running_var, Tensor? weight=None,
 *                  Tensor? bias=None, bool training=False, float momentum=0.1,
 *                  float eps=1e-05) -> Tensor
 *   Normalizes each channel by the running statistics, or in training by the batch's, towards
 *   which the running ones then move.
 *   module: nn
 */
static Tensor *batch_norm_nn(Tensor *input, Tensor *running_mean, Tensor *running_var,
                             Tensor *weight, Tensor *bias, bool training, double momentum,
                             double eps) {
    if (training && input->ndim >= 2 && input->numel && input->numel == input->sizes[1])
        return fail(PyExc_ValueError,
                    "Expected more than 1 value per channel when training, got input size "
                    "torch.Size(%s)",
                    SHAPE_TEXT(input));
    if (eps < 0 || (training && eps == 0))
        return fail(PyExc_ValueError, "batch_norm eps must be %s, but got %g",
                    training ? "positive during training" : "non-negative", eps);
    return mt_batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps,
                         true);
}

// A copy of a vector for each image of the batch, end to end. Absent stays absent.
static bool for_each_image(Tensor **copies, Tensor *vector, int64_t batch) {
    if (!vector)
        return true;
    OWNED Tensor *rows = TRY(mt_expand(vector, INTS(batch, vector->numel)));
    OWNED Tensor *dense = TRY(mt_clone(rows, FORMAT_CONTIGUOUS));
    return (*copies = mt_view(dense, INTS(dense->numel)));
}

static bool store_average(Tensor *vector, Tensor *copies, int64_t batch) {
    SCOPED_SET(thread_state.inside_primitive, true);
    OWNED Tensor *rows = TRY(mt_view(copies, INTS(batch, vector->numel)));
    OWNED Tensor *mean = TRY(mt_mean(rows, INTS(0), DROP_DIM, DTYPE_NONE));
    DISCARD(mt_copy_(vector, mean, false));
    return true;
}

/* op instance_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean,
 *                  Tensor? running_var, bool use_input_stats, float momentum, float eps,
 *                  bool cudnn_enabled) -> Tensor
 *   nn.functional.instance_norm with its arguments in another order.
 */
static Tensor *instance_norm(Tensor *input, Tensor *weight, Tensor *bias, Tensor *running_mean,
                             Tensor *running_var, bool use_input_stats, double momentum, double eps,
                             bool cudnn_enabled UNUSED) {
    TRY(check_arguments("instance_norm", input, weight, bias, running_mean, running_var,
                        use_input_stats));
    // The images become the channels of a batch of one.
    int64_t batch = input->sizes[0];
    OWNED Tensor *gains = NULL;
    OWNED Tensor *shifts = NULL;
    OWNED Tensor *means = NULL;
    OWNED Tensor *variances = NULL;
    TRY(for_each_image(&gains, weight, batch) && for_each_image(&shifts, bias, batch) &&
        for_each_image(&means, running_mean, batch) &&
        for_each_image(&variances, running_var, batch));
    OWNED Tensor *dense = TRY(mt_contiguous(input, FORMAT_CONTIGUOUS));
    OWNED Tensor *planes = TRY(
        mt_view(dense, INTS(1, batch * input->sizes[1], product(input->sizes, 2, input->ndim))));
    OWNED Tensors *results = TRY(mt_normalize_batch(planes, gains, shifts, means, variances,
                                                    use_input_stats, momentum, eps));
    if (means && use_input_stats && input->numel)
        TRY(store_average(running_mean, means, batch) &&
            store_average(running_var, variances, batch));
    return mt_view(tensors_at(results, 0), shape_of(input));
}

/* op instance_norm.nn(Tensor input, Tensor? running_mean=None, Tensor? running_var=None,
 *                     Tensor? weight=None, Tensor? bias=None, bool use_input_stats=True,
 *                     float momentum=0.1, float eps=1e-05) -> Tensor
 *   Normalizes each channel of each image by its own statistics, or by the running ones.
 *   module: nn
 */
static Tensor *instance_norm_nn(Tensor *input, Tensor *running_mean, Tensor *running_var,
                                Tensor *weight, Tensor *bias, bool use_input_stats, double momentum,
                                double eps) {
    if (use_input_stats && product(input->sizes, 2, input->ndim) == 1)
        return fail(PyExc_ValueError,
                    "Expected more than 1 spatial element when training, got input size "
                    "torch.Size(%s)",
                    SHAPE_TEXT(input));
    return mt_instance_norm(input, weight, bias, running_mean, running_var, use_input_stats,
                            momentum, eps, true);
}

#include "generated/ops/nn/batch_norm.inc"
