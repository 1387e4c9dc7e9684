// Convolution by oneDNN, which picks its own layouts: operands are reordered around each call.
#include "generated/cpu/convolution/with_onednn.h"

#include "cpu/convolution/job.h"
#include "cpu/onednn.h"

#ifdef HAVE_ONEDNN

enum { SOURCE, WEIGHTS, DESTINATION, TENSOR_COUNT };
typedef enum { FORWARD, BACKWARD_DATA, BACKWARD_WEIGHTS } Pass;

static const int written_tensor[] = {DESTINATION, SOURCE, WEIGHTS};
static const int roles[][TENSOR_COUNT] = {
    [FORWARD] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST},
    [BACKWARD_DATA] = {DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST},
    [BACKWARD_WEIGHTS] = {DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST},
};

// These are cache keys, so every field is 64 bits wide and there is no padding.
typedef struct {
    Convolution shape;
    int64_t pass, dtype, has_bias, channels_last;
} Problem;

typedef struct {
    Problem problem;
    int64_t tensor, channels_last;
} Reorder;

typedef enum { PLANAR, CHANNELS_LAST, ANY_LAYOUT } Order;

static dnnl_status_t make_layout(dnnl_memory_desc_t *layout, const Problem *p, int64_t tensor,
                                 Order order) {
    const Convolution *c = &p->shape;
    int ndim = 2 + (int)c->window.rank, grouped = tensor == WEIGHTS && c->groups > 1;
    dnnl_dims_t all_sizes = {c->groups}, all_strides;
    int64_t *sizes = all_sizes + grouped, *strides = all_strides + grouped;
    sizes[0] = tensor == WEIGHTS ? c->out_channels / c->groups : c->batch;
    sizes[1] = tensor == WEIGHTS  ? c->in_channels / c->groups
               : tensor == SOURCE ? c->in_channels
                                  : c->out_channels;
    for (int d = 2; d < ndim; d++) {
        const Axis *axis = &used_axes(&c->window)[d - 2];
        sizes[d] = tensor == WEIGHTS ? axis->kernel : tensor == SOURCE ? axis->input : axis->output;
    }
    dnnl_data_type_t type = onednn_dtype((DType)p->dtype);
    if (order == ANY_LAYOUT)
        return dnnl.memory_desc_create_with_tag(layout, ndim + grouped, all_sizes, type,
                                                dnnl_format_tag_any);
    format_strides((IntList){sizes, ndim},
                   order == PLANAR ? FORMAT_CONTIGUOUS : channels_last_format(ndim), strides);
    if (grouped)
        all_strides[0] = sizes[0] * strides[0];
    return dnnl.memory_desc_create_with_strides(layout, ndim + grouped, all_sizes, type,
                                                all_strides);
}

static dnnl_status_t describe_convolution(const void *problem, dnnl_primitive_attr_t attributes,
                                          dnnl_primitive_desc_t *descriptor) {
    const Problem *p = problem;
    LAYOUT(source);
    LAYOUT(weights);
    LAYOUT(bias);
    LAYOUT(destination);
    Order order = p->channels_last ? CHANNELS_LAST : ANY_LAYOUT;
    TRY_DNNL(make_layout(&source, p, SOURCE, order));
    TRY_DNNL(make_layout(&weights, p, WEIGHTS, ANY_LAYOUT));
    TRY_DNNL(make_layout(&destination, p, DESTINATION, order));
    if (p->has_bias)
        TRY_DNNL(dnnl.memory_desc_create_with_tag(&bias, 1, (dnnl_dims_t){p->shape.out_channels},
                                                  onednn_dtype((DType)p->dtype), dnnl_a));
    dnnl_dims_t strides, gaps, padding;
    for (int64_t d = 0; d < p->shape.window.rank; d++) {
        const Axis *axis = &used_axes(&p->shape.window)[d];
        strides[d] = axis->stride;
        gaps[d] = axis->dilation - 1;
        padding[d] = axis->padding;
    }
    dnnl_primitive_desc_t forward;
    TRY_DNNL(dnnl.convolution_forward_primitive_desc_create(
        p->pass == FORWARD ? descriptor : &forward, dnnl.engine, dnnl_forward_training,
        dnnl_convolution_direct, source, weights, bias, destination, strides, gaps, padding,
        padding, attributes));
    if (p->pass == FORWARD)
        return dnnl_success;
    dnnl_status_t status =
        p->pass == BACKWARD_DATA
            ? dnnl.convolution_backward_data_primitive_desc_create(
                  descriptor, dnnl.engine, dnnl_convolution_direct, source, weights, destination,
                  strides, gaps, padding, padding, forward, attributes)
            : dnnl.convolution_backward_weights_primitive_desc_create(
                  descriptor, dnnl.engine, dnnl_convolution_direct, source, weights, NULL,
                  destination, strides, gaps, padding, padding, forward, attributes);
    dnnl.primitive_desc_destroy(forward);
    return status;
}

// Between our layout and the convolution's. It declines where they are the same.
static dnnl_status_t describe_reorder(const void *problem, dnnl_primitive_attr_t attributes,
                                      dnnl_primitive_desc_t *descriptor) {
    const Reorder *r = problem;
    Primitive *convolution;
    if (onednn_primitive(describe_convolution, &r->problem, sizeof(Problem), &convolution))
        return dnnl_runtime_error;
    LAYOUT(ours);
    TRY_DNNL(make_layout(&ours, &r->problem, r->tensor, r->channels_last ? CHANNELS_LAST : PLANAR));
    const_dnnl_memory_desc_t theirs = onednn_layout(convolution, roles[r->problem.pass][r->tensor]);
    if (dnnl.memory_desc_equal(ours, theirs))
        return dnnl_unimplemented;
    bool outwards = r->tensor == written_tensor[r->problem.pass];
    dnnl_status_t status =
        dnnl.reorder_primitive_desc_create(descriptor, outwards ? theirs : ours, dnnl.engine,
                                           outwards ? ours : theirs, dnnl.engine, attributes);
    return status == dnnl_unimplemented ? dnnl_runtime_error : status;
}

static Status run_reorder(Primitive *reorder, void *to, const void *from) {
    return onednn_execute(reorder, (PrimitiveArgument[]){{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}},
                          2);
}

// An operand in the layout of a primitive.
typedef struct {
    void *block;
    dnnl_memory_desc_t layout;
} Reordered;

static void release_reordered(Reordered *reordered) {
    scratch_release(&reordered->block);
    release_layout(&reordered->layout);
    *reordered = (Reordered){0};
}

#define REORDERED(name) __attribute__((cleanup(release_reordered))) Reordered name = {0}

// `destination` outlives the pass, so that both gradients can share one reorder of grad_output.
static Status run_pass(const Problem *p, const Array *const *arrays, In bias,
                       Reordered *destination, Out *result) {
    Primitive *convolution, *reorders[TENSOR_COUNT];
    TRY_STATUS(onednn_primitive(describe_convolution, p, sizeof *p, &convolution));
    if (!convolution)
        return STATUS_OK;
    REORDERED(source);
    REORDERED(weights);
    Reordered *copies[TENSOR_COUNT] = {&source, &weights, destination};
    PrimitiveArgument arguments[] = {[TENSOR_COUNT] = {DNNL_ARG_BIAS, bias ? bias->data : NULL}};
    int written = written_tensor[p->pass];
    for (int t = 0; t < TENSOR_COUNT; t++) {
        Reorder key = {*p, t, !arrays[t]->contiguous};
        TRY_STATUS(onednn_primitive(describe_reorder, &key, sizeof key, &reorders[t]));
        const_dnnl_memory_desc_t layout = onednn_layout(convolution, roles[p->pass][t]);
        Reordered *copy = copies[t];
        if (reorders[t] && !(copy->layout && dnnl.memory_desc_equal(copy->layout, layout))) {
            release_reordered(copy);
            copy->block = TRY_SCRATCH((int64_t)dnnl.memory_desc_get_size(layout), 1);
            TRY_STATUS(
                onednn_status(dnnl.memory_desc_clone(&copy->layout, layout), "copy a layout"));
            if (t != written)
                TRY_STATUS(run_reorder(reorders[t], copy->block, arrays[t]->data));
        }
        arguments[t] =
            (PrimitiveArgument){roles[p->pass][t], reorders[t] ? copy->block : arrays[t]->data};
    }
    TRY_STATUS(onednn_execute(convolution, arguments, COUNT_OF(arguments)));
    *result = NULL;
    return reorders[written]
               ? run_reorder(reorders[written], arrays[written]->data, copies[written]->block)
               : STATUS_OK;
}

// oneDNN computes offsets within an image in 32 bits, and its kernels assume that every window
// touches the input.
static bool suits_onednn(const Convolution *c) {
    enum { LARGEST_STEP = 1 << 12, LARGEST_IMAGE = 1 << 28 };
    for (const Axis *axis = c->window.axes; axis < c->window.axes + WINDOW_AXES; axis++) {
        int64_t extent = kernel_extent(axis), room = axis->input + 2 * axis->padding - extent;
        if (axis->padding >= extent || axis->output != room / axis->stride + 1 ||
            axis->dilation > axis->input || max_int(axis->stride, extent) > LARGEST_STEP)
            return false;
    }
    return round_up(c->in_channels, 16) * WINDOW_VOLUME(&c->window, input) < LARGEST_IMAGE &&
           round_up(c->out_channels, 16) * WINDOW_VOLUME(&c->window, output) < LARGEST_IMAGE;
}

static Status convolve(ConvolutionJob *job) {
    if (!suits_onednn(job->shape))
        return STATUS_OK;
    In image = job->output ? job->output : job->grad_input ? job->grad_input : job->input;
    Problem p = {*job->shape, FORWARD, job->dtype, job->bias != NULL, !image->contiguous};
    REORDERED(destination);
    if (job->output)
        return run_pass(&p, (In[]){job->input, job->weight, job->output}, job->bias, &destination,
                        &job->output);
    p.pass = BACKWARD_DATA;
    if (job->grad_input)
        TRY_STATUS(run_pass(&p, (In[]){job->grad_input, job->weight, job->grad_output}, NULL,
                            &destination, &job->grad_input));
    p.pass = BACKWARD_WEIGHTS;
    if (job->grad_weight)
        TRY_STATUS(run_pass(&p, (In[]){job->input, job->grad_weight, job->grad_output}, NULL,
                            &destination, &job->grad_weight));
    return STATUS_OK;
}

#else

static Status convolve(ConvolutionJob *job UNUSED) { return STATUS_OK; }

#endif

ROUTINE(Status, convolve_with_onednn, ConvolutionJob *job) {
    return job_is_done(job) ? STATUS_OK : convolve(job);
}
