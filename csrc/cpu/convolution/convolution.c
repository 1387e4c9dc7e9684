// Prepares a convolution's operands and chooses its algorithm.
#include "generated/cpu/convolution/convolution.h"

#include "cpu/convolution/job.h"
#include "cpu/onednn.h"

typedef Status (*Algorithm)(ConvolutionJob *job);

enum { READ_OPERANDS = 4, OPERANDS = 7 };

// Below this many multiplications, oneDNN's calls and reorders cost more than they save.
enum { TINY_WORK = 1 << 16 };

typedef struct {
    void *blocks[OPERANDS];
    Array arrays[OPERANDS];
} Copies;

static void release_copies(Copies *copies) {
    for (int i = 0; i < OPERANDS; i++)
        scratch_release(&copies->blocks[i]);
}

static bool is_channels_last(const Array *array) {
    return strides_have_format(array_shape(array), array->strides,
                               channels_last_format(array->ndim));
}

// Runs an algorithm that finishes the job, on copies of the operands that do not suit it.
static Status run_prepared(ConvolutionJob *job, DType dtype, bool only_contiguous,
                           Algorithm algorithm) {
    const Array **slots[OPERANDS] = {&job->input,       &job->weight, &job->bias,
                                     &job->grad_output, &job->output, &job->grad_input,
                                     &job->grad_weight};
    const Array *originals[OPERANDS];
    __attribute__((cleanup(release_copies))) Copies copies;
    memset(copies.blocks, 0, sizeof copies.blocks);
    for (int i = 0; i < OPERANDS; i++) {
        const Array *array = originals[i] = *slots[i];
        if (!array || (array->dtype == dtype &&
                       (array->contiguous || (!only_contiguous && is_channels_last(array)))))
            continue;
        int64_t strides[MAX_DIMS];
        IntList sizes = array_shape(array);
        format_strides(sizes,
                       only_contiguous ? FORMAT_CONTIGUOUS : suggest_format(sizes, array->strides),
                       strides);
        copies.blocks[i] = TRY_SCRATCH(array->numel, dtype_size(dtype));
        array_init(&copies.arrays[i], copies.blocks[i], dtype, sizes, strides);
        if (i < READ_OPERANDS)
            TRY_STATUS(cpu_copy(&copies.arrays[i], array));
        *slots[i] = &copies.arrays[i];
    }
    job->dtype = dtype;
    TRY_STATUS(algorithm(job));
    for (int i = READ_OPERANDS; i < OPERANDS; i++)
        if (copies.blocks[i])
            TRY_STATUS(cpu_copy(originals[i], &copies.arrays[i]));
    return STATUS_OK;
}

static Status run_with_gemm(ConvolutionJob *job) {
    DType dtype = is_integer(job->dtype) ? DTYPE_INT64 : arithmetic_dtype(job->dtype);
    return job_is_done(job) ? STATUS_OK : run_prepared(job, dtype, true, cpu_convolve_with_gemm);
}

static Status run_fastest(ConvolutionJob *job) {
    TRY_STATUS(cpu_convolve_with_winograd(job));
    TRY_STATUS(cpu_convolve_with_onednn(job));
    return run_with_gemm(job);
}

static bool suits_depthwise(const Convolution *c) {
    enum { LEAST_CHANNELS = 4 };
    for (const Axis *axis = c->window.axes; axis < c->window.axes + WINDOW_AXES; axis++)
        if (axis->stride > 2 || axis->padding >= kernel_extent(axis) ||
            axis->dilation > axis->input)
            return false;
    return c->groups == c->in_channels && c->groups == c->out_channels &&
           c->groups >= LEAST_CHANNELS && c->window.rank <= 2;
}

// oneDNN reorders the weights for each call, which a few pixels do not repay.
static bool suits_one_product(const ConvolutionJob *job) {
    enum { MOST_PIXELS = 80 };
    const Convolution *c = job->shape;
    int64_t pixels = c->batch * WINDOW_VOLUME(&c->window, output);
    return job->output && pixels <= min_int(MOST_PIXELS, c->out_channels / 2);
}

// Each image is a product of its own, which must be wide enough, unless there is only one.
static bool suits_planar_products(const ConvolutionJob *job) {
    enum { LEAST_PIXELS = 48 };
    In image = job->output ? job->output : job->grad_input ? job->grad_input : job->input;
    return image->contiguous &&
           (job->shape->batch == 1 || WINDOW_VOLUME(&job->shape->window, output) >= LEAST_PIXELS);
}

static bool all_are_channels_last(const ConvolutionJob *job) {
    In arrays[] = {job->input,  job->weight,     job->grad_output,
                   job->output, job->grad_input, job->grad_weight};
    for (int i = 0; i < COUNT_OF(arrays); i++)
        if (arrays[i] && !is_channels_last(arrays[i]))
            return false;
    return true;
}

static Status run_job(ConvolutionJob job) {
    const Convolution *c = job.shape;
    const Array *results[] = {job.output, job.grad_input, job.grad_weight};
    double work = (double)c->batch * (double)c->in_channels * (double)c->out_channels *
                  (double)WINDOW_VOLUME(&c->window, output) *
                  (double)WINDOW_VOLUME(&c->window, kernel);
    if (work == 0) {
        for (int i = 0; i < COUNT_OF(results); i++)
            if (results[i])
                TRY_STATUS(cpu_fill(results[i], scalar_int(0)));
        return STATUS_OK;
    }
    bool floats = arithmetic_dtype(job.dtype) == DTYPE_FLOAT32;
    if (floats && suits_depthwise(c))
        return run_prepared(&job, job.dtype, false, cpu_convolve_depthwise);
    bool native =
        floats && job.dtype != DTYPE_FLOAT32 && work >= TINY_WORK && onednn_is_native(job.dtype);
    if (c->groups == 1 && (is_pointwise(&c->window) || suits_one_product(&job))) {
        if (is_floating(job.dtype) && all_are_channels_last(&job))
            return run_prepared(&job, job.dtype, false, cpu_convolve_with_rows);
        if (!native && suits_planar_products(&job))
            return run_with_gemm(&job);
    }
    // With a single input channel, oneDNN's weight gradient takes six times as long.
    if (!floats || work < TINY_WORK || c->in_channels == 1)
        return run_with_gemm(&job);
    return run_prepared(&job, native ? job.dtype : DTYPE_FLOAT32, false, run_fastest);
}

// The operands have one dtype and the shapes that `shape` describes. The results are contiguous or
// channels-last, and the others have any strides. `bias` is optional.
KERNEL(convolution, Out output, In input, In weight, In bias, const Convolution *shape) {
    if (bias && input->numel == 0) {
        Array view;
        int64_t strides[2 + WINDOW_AXES] = {0, bias->strides[0]};
        array_init(&view, bias->data, bias->dtype, array_shape(output), strides);
        return cpu_copy(output, &view);
    }
    return run_job((ConvolutionJob){shape, input->dtype, input, weight, bias, .output = output});
}

// Either gradient may be absent, and then so may the operand that only it needs.
KERNEL(convolution_backward, Out grad_input, Out grad_weight, In grad_output, In input, In weight,
       const Convolution *shape) {
    if (!grad_input && !grad_weight)
        return STATUS_OK;
    return run_job((ConvolutionJob){shape, grad_output->dtype, grad_weight ? input : NULL,
                                    grad_input ? weight : NULL, .grad_output = grad_output,
                                    .grad_input = grad_input, .grad_weight = grad_weight});
}
