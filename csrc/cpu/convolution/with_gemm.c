// Convolution as matrix products: the patches of an image, laid out as columns, times the weights.
#include "generated/cpu/convolution/with_gemm.h"

#include "cpu/convolution/job.h"
#include "cpu/gemm/gemm.h"

// Patches are made for a band of output lines at a time, which should stay in the L2 cache but
// still give a product of a useful width.
enum { BAND_BYTES = 1 << 18, LEAST_COLUMNS = 128 };

// A plane is one group of one image.
typedef struct {
    const ConvolutionJob *job;
    int64_t planes, in_channels, out_channels; // of a plane
    int64_t depth;                             // of a patch
    int64_t lines, width, band;                // of the output
    bool pointwise;                            // the image is its own matrix of patches
    int64_t parts;
    char *sums; // of the weight gradient, for each part but the first
} Product;

static char *element(const Array *array, int64_t index) {
    return (char *)array->data + index * dtype_size(array->dtype);
}

static char *image_plane(const Product *p, const Array *image, int64_t plane) {
    return element(image, plane * (image->numel / p->planes));
}

static Matrix output_band(const Product *p, const Array *output, int64_t plane, int64_t line) {
    return submatrix(row_major(image_plane(p, output, plane), output->dtype, p->lines * p->width),
                     0, line * p->width);
}

static Matrix group_weights(const Product *p, const void *weights, int64_t plane) {
    return submatrix(row_major(weights, p->job->dtype, p->depth),
                     plane % p->job->shape->groups * p->out_channels, 0);
}

static Patches band_patches(const Product *p, const Array *image, int64_t plane, int64_t line,
                            void *buffer) {
    char *data = image_plane(p, image, plane);
    return (Patches){&p->job->shape->window,
                     image->dtype,
                     p->in_channels,
                     line,
                     min_int(p->band, p->lines - line),
                     data,
                     p->pointwise ? data : buffer};
}

static Matrix patch_matrix(const Product *p, const Patches *patches) {
    return row_major(patches->columns, patches->dtype, patches->lines * p->width);
}

static void *allocate_band(const Product *p) {
    return scratch_allocate(p->pointwise ? 1 : p->band * p->width,
                            p->depth * dtype_size(p->job->dtype));
}

static Status output_bands(const void *context, int64_t begin, int64_t end) {
    const Product *p = context;
    const ConvolutionJob *job = p->job;
    SCRATCH void *buffer = allocate_band(p);
    if (!buffer)
        return STATUS_RUNTIME_ERROR;
    int64_t bands = ceil_div(p->lines, p->band);
    for (int64_t i = begin; i < end; i++) {
        int64_t plane = i / bands, line = i % bands * p->band;
        Patches patches = band_patches(p, job->input, plane, line, buffer);
        if (!p->pointwise)
            cpu_gather_patches(&patches);
        Matrix bias = {job->bias ? job->bias->data : NULL, job->dtype, 1, 0};
        TRY_STATUS(cpu_gemm(
            &(Gemm){p->out_channels, patches.lines * p->width, p->depth,
                    group_weights(p, job->weight->data, plane), patch_matrix(p, &patches),
                    output_band(p, job->output, plane, line),
                    .addend = submatrix(bias, plane % job->shape->groups * p->out_channels, 0)}));
    }
    return STATUS_OK;
}

static Status input_grad_planes(const void *context, int64_t begin, int64_t end) {
    const Product *p = context;
    const ConvolutionJob *job = p->job;
    SCRATCH void *buffer = allocate_band(p);
    if (!buffer)
        return STATUS_RUNTIME_ERROR;
    for (int64_t plane = begin; plane < end; plane++) {
        if (!p->pointwise)
            memset(image_plane(p, job->grad_input, plane), 0,
                   job->grad_input->numel / p->planes * dtype_size(job->dtype));
        for (int64_t line = 0; line < p->lines; line += p->band) {
            Patches patches = band_patches(p, job->grad_input, plane, line, buffer);
            TRY_STATUS(cpu_gemm(&(Gemm){p->depth, patches.lines * p->width, p->out_channels,
                                        transposed(group_weights(p, job->weight->data, plane)),
                                        output_band(p, job->grad_output, plane, line),
                                        .c = patch_matrix(p, &patches)}));
            if (!p->pointwise)
                cpu_scatter_patches(&patches);
        }
    }
    return STATUS_OK;
}

static Status weight_grad_part(const Product *p, int64_t part) {
    const ConvolutionJob *job = p->job;
    SCRATCH void *buffer = allocate_band(p);
    if (!buffer)
        return STATUS_RUNTIME_ERROR;
    int64_t bytes = job->grad_weight->numel * dtype_size(job->dtype);
    int64_t bands = ceil_div(p->lines, p->band), count = p->planes * bands;
    char *sum = memset(part ? p->sums + (part - 1) * bytes : job->grad_weight->data, 0, bytes);
    for (int64_t i = count * part / p->parts; i < count * (part + 1) / p->parts; i++) {
        int64_t plane = i / bands, line = i % bands * p->band;
        Patches patches = band_patches(p, job->input, plane, line, buffer);
        if (!p->pointwise)
            cpu_gather_patches(&patches);
        Matrix total = group_weights(p, sum, plane);
        TRY_STATUS(
            cpu_gemm(&(Gemm){p->out_channels, p->depth, patches.lines * p->width,
                             output_band(p, job->grad_output, plane, line),
                             transposed(patch_matrix(p, &patches)), total, .addend = total}));
    }
    return STATUS_OK;
}

static Status weight_grad_parts(const void *context, int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; part++)
        TRY_STATUS(weight_grad_part(context, part));
    return STATUS_OK;
}

static Status weight_grad(Product *p, int64_t grain) {
    Out grad = p->job->grad_weight;
    int64_t bytes = grad->numel * dtype_size(grad->dtype);
    int64_t count = p->planes * ceil_div(p->lines, p->band);
    p->parts = max_int(min_int(available_threads(), count / grain), 1);
    SCRATCH char *sums = p->sums = TRY_SCRATCH(p->parts - 1, bytes);
    TRY_STATUS(parallel_for(p->parts, 1, weight_grad_parts, p));
    for (int64_t part = 1; part < p->parts; part++)
        cpu_add_elements(grad->data, sums + (part - 1) * bytes, grad->dtype, grad->numel);
    return STATUS_OK;
}

// Finishes any job whose operands are contiguous, and are int64 or of an inexact arithmetic type.
ROUTINE(Status, convolve_with_gemm, ConvolutionJob *job) {
    enum { PRODUCTS_PER_OPERATION = 8 }; // of the kind that GRAIN counts
    const Convolution *c = job->shape;
    const Window *w = &c->window;
    Product p = {job, c->batch * c->groups, c->in_channels / c->groups,
                 .out_channels = c->out_channels / c->groups};
    p.depth = p.in_channels * WINDOW_VOLUME(w, kernel);
    p.lines = w->axes[0].output * w->axes[1].output;
    p.width = w->axes[2].output;
    p.pointwise = is_pointwise(w);
    int64_t columns = max_int(BAND_BYTES / dtype_size(job->dtype) / p.depth, LEAST_COLUMNS);
    int64_t bands = p.pointwise ? 1 : ceil_div(p.lines, ceil_div(columns, p.width));
    p.band = ceil_div(p.lines, bands);
    bands = ceil_div(p.lines, p.band);
    int64_t grain =
        grain_for(p.band * p.width * p.depth * ceil_div(p.out_channels, PRODUCTS_PER_OPERATION));
    if (job->output)
        TRY_STATUS(parallel_for(p.planes * bands, grain, output_bands, &p));
    if (job->grad_input)
        TRY_STATUS(parallel_for(p.planes, ceil_div(grain, bands), input_grad_planes, &p));
    if (job->grad_weight)
        TRY_STATUS(weight_grad(&p, grain));
    job->output = job->grad_input = job->grad_weight = NULL;
    return STATUS_OK;
}
