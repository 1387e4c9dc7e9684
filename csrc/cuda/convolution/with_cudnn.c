// A convolution, or one of its gradients, as a cuDNN graph of one operation.
#include "generated/cuda/convolution/with_cudnn.h"

#include "core/switches.h"
#include "cuda/convolution/job.h"
#include "cuda/cudnn/graph.h"
#include "cuda/kernels/channel_bias.h"

// The problem's settings.
enum { WRITTEN, STRIDES, PADDINGS = STRIDES + WINDOW_AXES, DILATIONS = PADDINGS + WINDOW_AXES };

#define FORWARD(name) CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_##name
#define BWD_DATA(name) CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_##name
#define BWD_FILTER(name) CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_##name

static const struct {
    cudnnBackendDescriptorType_t type;
    cudnnBackendAttributeName_t window, alpha, beta, arrays[ROLES];
} operations[ROLES] = {
    [ROLE_INPUT] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
                    BWD_DATA(CONV_DESC),
                    BWD_DATA(ALPHA),
                    BWD_DATA(BETA),
                    {BWD_DATA(DX), BWD_DATA(W), BWD_DATA(DY)}},
    [ROLE_WEIGHT] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                     BWD_FILTER(CONV_DESC),
                     BWD_FILTER(ALPHA),
                     BWD_FILTER(BETA),
                     {BWD_FILTER(X), BWD_FILTER(DW), BWD_FILTER(DY)}},
    [ROLE_OUTPUT] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                     FORWARD(CONV_DESC),
                     FORWARD(ALPHA),
                     FORWARD(BETA),
                     {FORWARD(X), FORWARD(W), FORWARD(Y)}},
};

// cuDNN works out the number of groups from the channels of the input and of the weight.
static void build_convolution(Graph *g, const int64_t *settings) {
    int64_t rank = g->tensors[ROLE_INPUT].ndim - 2, written = settings[WRITTEN];
    bool is_double = g->tensors[ROLE_INPUT].dtype == DTYPE_FLOAT64;
    Descriptor window = DESCRIBE(
        g, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
        ENUM_ATTRIBUTE(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
                       is_double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT),
        ENUM_ATTRIBUTE(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
                       CUDNN_CROSS_CORRELATION),
        {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, 1, &rank},
        {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, rank, settings + PADDINGS},
        {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, rank, settings + PADDINGS},
        {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, rank, settings + DILATIONS},
        {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, rank, settings + STRIDES});
    static const double doubles[] = {0, 1};
    static const float floats[] = {0, 1};
    cudnnBackendAttributeType_t real = is_double ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
    const cudnnBackendAttributeName_t *names = operations[written].arrays;
    ADD_OPERATION(
        g, operations[written].type, PART_ATTRIBUTE(operations[written].window, window),
        NODE_ATTRIBUTE(g, names[ROLE_INPUT], ROLE_INPUT),
        NODE_ATTRIBUTE(g, names[ROLE_WEIGHT], ROLE_WEIGHT),
        NODE_ATTRIBUTE(g, names[ROLE_OUTPUT], ROLE_OUTPUT),
        {operations[written].alpha, real, 1, is_double ? (const void *)&doubles[1] : &floats[1]},
        {operations[written].beta, real, 1, is_double ? (const void *)doubles : floats});
}

static bool suits_cudnn(const ConvolutionJob *job) {
    DType dtype = job->arrays[ROLE_INPUT]->dtype;
    if (!is_floating(dtype) || (dtype == DTYPE_BFLOAT16 && cuda_device()->major < 8))
        return false;
    for (Role role = 0; role < ROLES; role++)
        if (job->arrays[role]->numel > INT32_MAX)
            return false;
    // A transposed convolution's output_padding may leave room for more windows than it has.
    const Axis *axes = job->shape->window.axes;
    for (const Axis *axis = axes; axis < axes + WINDOW_AXES; axis++) {
        int64_t padded = axis->input + 2 * axis->padding, room = padded - kernel_extent(axis);
        if (room < 0 || room / axis->stride + 1 != axis->output ||
            (padded | axis->stride | axis->dilation) > INT32_MAX)
            return false;
    }
    return true;
}

// cuDNN's convolutions have at least two dimensions, so a line becomes an image of height 1.
static void add_array(CudnnProblem *problem, Role role, const Array *array) {
    const int64_t *sizes = array->sizes;
    Array image;
    if (array->ndim == 3)
        array_init(&image, array->data, array->dtype, INTS(sizes[0], sizes[1], 1, sizes[2]), NULL);
    cudnn_set_array(problem, (int)role, array->ndim == 3 ? &image : array);
}

static Status add_bias(Out output, In bias) {
    enum { THREADS = 256, PACK_BYTES = 16 };
    int32_t pack = (int32_t)(PACK_BYTES / dtype_size(output->dtype));
    if (output->numel % pack || (uintptr_t)output->data % PACK_BYTES)
        pack = 1;
    BiasArguments arguments = {output->data,
                               bias->data,
                               bias->strides[0],
                               (uint32_t)(output->numel / pack),
                               (uint32_t)output->sizes[1],
                               (uint32_t)output->strides[1]};
    return cuda_launch(&(Program){"channel_bias", "add_bias", {output->dtype}, {pack}},
                       grid_for(arguments.packs, THREADS), THREADS, &arguments);
}

Status convolve_with_cudnn(const ConvolutionJob *job, bool *done) {
    if (!suits_cudnn(job) || !cudnn_is_usable())
        return STATUS_OK;
    CudnnProblem problem = {.build = build_convolution};
    problem.key.settings[WRITTEN] = job->written;
    int64_t rank = max_int(job->shape->window.rank, 2);
    for (int64_t d = 0; d < rank; d++) {
        const Axis *axis = &job->shape->window.axes[WINDOW_AXES - rank + d];
        problem.key.settings[STRIDES + d] = axis->stride;
        problem.key.settings[PADDINGS + d] = axis->padding;
        problem.key.settings[DILATIONS + d] = axis->dilation;
    }
    for (Role role = 0; role < ROLES; role++)
        add_array(&problem, role, job->arrays[role]);
    problem.key.refused_notes = 1 << CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS |
                                1 << CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION;
    if (job->arrays[ROLE_INPUT]->dtype == DTYPE_FLOAT32 && !switches.convolution_tf32)
        problem.key.refused_notes |= 1 << CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
    // Timing may choose differently in another run, which would then not repeat this one.
    if (switches.cudnn_benchmark && !switches.deterministic)
        problem.key.timed = switches.cudnn_benchmark_limit ?: INT32_MAX;
    TRY_STATUS(cudnn_run(&problem, done));
    return *done && job->bias ? add_bias(job->arrays[ROLE_OUTPUT], job->bias) : STATUS_OK;
}
