// Quantized layers by oneDNN's int8 convolution. A linear layer is a 1x1 one, because on AVX2 its
// matmul packs the weights again at every call. It gives 32-bit sums, and we scale them.
#include "generated/cpu/quantized/with_onednn.h"

#include <stdlib.h>

#include "cpu/onednn.h"
#include "cpu/quantized/job.h"

#ifdef HAVE_ONEDNN

typedef struct LibraryCopy {
    struct LibraryCopy *next;
    dnnl_memory_desc_t layout;
    void *data;
} LibraryCopy;

enum { SOURCE, WEIGHTS, SUMS };

// With the channels last, unless oneDNN may choose.
static dnnl_status_t make_layout(dnnl_memory_desc_t *layout, const Convolution *c, int tensor,
                                 bool any) {
    int ndim = 2 + (int)c->window.rank, grouped = tensor == WEIGHTS && c->groups > 1;
    dnnl_dims_t all_sizes = {c->groups}, all_strides;
    int64_t *sizes = all_sizes + grouped, *strides = all_strides + grouped;
    int64_t parts = tensor == WEIGHTS ? c->groups : 1;
    sizes[0] = tensor == WEIGHTS ? c->out_channels / parts : c->batch;
    sizes[1] = tensor == SUMS ? c->out_channels : c->in_channels / parts;
    strides[1] = 1;
    strides[0] = sizes[1];
    for (int d = ndim - 1; d >= 2; d--) {
        const Axis *axis = &used_axes(&c->window)[d - 2];
        sizes[d] = (int64_t[]){axis->input, axis->kernel, axis->output}[tensor];
        strides[d] = strides[0];
        strides[0] *= sizes[d];
    }
    if (grouped)
        all_strides[0] = sizes[0] * strides[0];
    dnnl_data_type_t type = (dnnl_data_type_t[]){dnnl_u8, dnnl_s8, dnnl_s32}[tensor];
    return any ? dnnl.memory_desc_create_with_tag(layout, ndim + grouped, all_sizes, type,
                                                  dnnl_format_tag_any)
               : dnnl.memory_desc_create_with_strides(layout, ndim + grouped, all_sizes, type,
                                                      all_strides);
}

static dnnl_status_t describe_convolution(const void *problem, dnnl_primitive_attr_t attributes,
                                          dnnl_primitive_desc_t *descriptor) {
    const Convolution *c = problem;
    LAYOUT(source);
    LAYOUT(weights);
    LAYOUT(sums);
    TRY_DNNL(make_layout(&source, c, SOURCE, false));
    TRY_DNNL(make_layout(&weights, c, WEIGHTS, true));
    TRY_DNNL(make_layout(&sums, c, SUMS, false));
    dnnl_dims_t strides, gaps, no_padding = {0};
    for (int64_t d = 0; d < c->window.rank; d++) {
        strides[d] = used_axes(&c->window)[d].stride;
        gaps[d] = used_axes(&c->window)[d].dilation - 1;
    }
    return dnnl.convolution_forward_primitive_desc_create(
        descriptor, dnnl.engine, dnnl_forward_inference, dnnl_convolution_direct, source, weights,
        NULL, sums, strides, gaps, no_padding, no_padding, attributes);
}

static dnnl_status_t describe_reorder(const void *problem, dnnl_primitive_attr_t attributes,
                                      dnnl_primitive_desc_t *descriptor) {
    Primitive *convolution;
    if (onednn_primitive(describe_convolution, problem, sizeof(Convolution), &convolution))
        return dnnl_runtime_error;
    LAYOUT(ours);
    TRY_DNNL(make_layout(&ours, problem, WEIGHTS, false));
    return dnnl.reorder_primitive_desc_create(descriptor, ours, dnnl.engine,
                                              onednn_layout(convolution, DNNL_ARG_WEIGHTS),
                                              dnnl.engine, attributes);
}

static void release_copies(LibraryCopy **first) {
    for (LibraryCopy *copy; (copy = *first); free(copy)) {
        *first = copy->next;
        release_layout(&copy->layout);
        free(copy->data);
    }
}

// The weights as the convolution takes them, or NULL. Copies are only ever added, so threads that
// share a layer need no lock; at worst two of them add the same one.
static Status find_copy(PackedWeights *w, const Convolution *c, Primitive *convolution,
                        const void **data) {
    const_dnnl_memory_desc_t layout = onednn_layout(convolution, DNNL_ARG_WEIGHTS);
    for (LibraryCopy *old = __atomic_load_n(&w->copies, __ATOMIC_ACQUIRE); old; old = old->next) {
        if (dnnl.memory_desc_equal(old->layout, layout)) {
            *data = old->data;
            return STATUS_OK;
        }
    }
    Primitive *reorder;
    TRY_STATUS(onednn_primitive(describe_reorder, c, sizeof *c, &reorder));
    if (!reorder)
        return STATUS_OK;
    int64_t size = round_up((int64_t)dnnl.memory_desc_get_size(layout), 64);
    __attribute__((cleanup(release_copies))) LibraryCopy *fresh = calloc(1, sizeof(LibraryCopy));
    if (!fresh || !(fresh->data = aligned_alloc(64, size)))
        return out_of_memory(size);
    TRY_STATUS(onednn_status(dnnl.memory_desc_clone(&fresh->layout, layout), "copy a layout"));
    SCRATCH int8_t *plain = TRY_SCRATCH(c->out_channels, w->depth);
    cpu_unpack_weights(w, plain);
    TRY_STATUS(onednn_execute(
        reorder, (PrimitiveArgument[]){{DNNL_ARG_FROM, plain}, {DNNL_ARG_TO, fresh->data}}, 2));
    *data = fresh->data;
    while (!__atomic_compare_exchange_n(&w->copies, &fresh->next, fresh, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE)) {
    }
    fresh = NULL;
    return STATUS_OK;
}

// The part of the job that has the shape `c`, from the output position `first` on.
static Status run_part(const QuantizedJob *job, const Convolution *c, const uint8_t *input,
                       int64_t first, bool *done) {
    Primitive *convolution;
    const void *weights = NULL;
    TRY_STATUS(onednn_primitive(describe_convolution, c, sizeof *c, &convolution));
    if (convolution)
        TRY_STATUS(find_copy(job->layer->weights, c, convolution, &weights));
    if (!(*done = weights))
        return STATUS_OK;
    int64_t n_codes = c->batch * c->in_channels * WINDOW_VOLUME(&c->window, input);
    int64_t positions = count_positions(c), n_sums = positions * c->out_channels;
    int passes = cpu_may_saturate(input, n_codes, c->in_channels / c->groups) ? 2 : 1;
    SCRATCH uint8_t *parts = passes == 2 ? TRY_SCRATCH(n_codes, 2) : NULL;
    if (parts)
        cpu_split_excess(parts, parts + n_codes, input, n_codes);
    SCRATCH int32_t *sums = TRY_SCRATCH(passes * n_sums, sizeof(int32_t));
    for (int pass = 0; pass < passes; pass++) {
        PrimitiveArgument arguments[] = {{DNNL_ARG_SRC, parts ? parts + pass * n_codes : input},
                                         {DNNL_ARG_WEIGHTS, weights},
                                         {DNNL_ARG_DST, sums + pass * n_sums}};
        TRY_STATUS(onednn_execute(convolution, arguments, COUNT_OF(arguments)));
    }
    return cpu_scale_sums(job, sums, parts ? sums + n_sums : NULL, first, positions);
}

// oneDNN computes offsets within an image in 32 bits.
static bool suits_onednn(const Convolution *c) {
    enum { LARGEST_STEP = 1 << 12, LARGEST_IMAGE = 1 << 28 };
    for (const Axis *axis = c->window.axes; axis < c->window.axes + WINDOW_AXES; axis++)
        if (max_int(axis->stride, max_int(axis->dilation, kernel_extent(axis))) > LARGEST_STEP)
            return false;
    return round_up(c->in_channels, 16) * WINDOW_VOLUME(&c->window, input) < LARGEST_IMAGE &&
           round_up(c->out_channels, 16) * WINDOW_VOLUME(&c->window, output) < LARGEST_IMAGE;
}

// Images go a few at a time, so that their sums are still in the cache when they are scaled.
static Status convolve(const QuantizedJob *job, bool *done) {
    enum { SUMS_AT_ONCE = 1 << 17, ROWS_AT_ONCE = 256 };
    Convolution part = job->shape;
    if (!onednn_available() || !suits_onednn(&part))
        return STATUS_OK;
    int64_t inputs = WINDOW_VOLUME(&part.window, input);
    int64_t outputs = WINDOW_VOLUME(&part.window, output);
    int64_t step = inputs == 1 ? ROWS_AT_ONCE : ceil_div(SUMS_AT_ONCE, outputs * part.out_channels);
    for (int64_t first = 0; first < job->shape.batch; first += step) {
        part.batch = min_int(step, job->shape.batch - first);
        if (inputs == 1) { // rows become one line of pixels, along which the kernels are blocked
            part.window.axes[WINDOW_AXES - 1] = (Axis){part.batch, part.batch, 1, 1, 0, 1};
            part.batch = 1;
        }
        const uint8_t *input = job->input + first * inputs * part.in_channels;
        TRY_STATUS(run_part(job, &part, input, first * outputs, done));
        if (!*done)
            break;
    }
    return STATUS_OK;
}

#else

static Status convolve(const QuantizedJob *job UNUSED, bool *done) {
    *done = false;
    return STATUS_OK;
}

static void release_copies(struct LibraryCopy **first UNUSED) {}

#endif

// `done` stays false if the library is absent, or has no fast way to compute this layer.
ROUTINE(Status, quantized_with_onednn, const QuantizedJob *job, bool *done) {
    return convolve(job, done);
}

ROUTINE(void, release_library_copies, PackedWeights *w) { release_copies(&w->copies); }
