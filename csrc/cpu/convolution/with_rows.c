// Channels-last convolution as one matrix product, with a row for each pixel of the whole batch.
#include "generated/cpu/convolution/with_rows.h"

#include "cpu/convolution/job.h"
#include "cpu/gemm/gemm.h"

typedef struct {
    const ConvolutionJob *job;
    char *rows;
} Gathering;

// The place of an output's tap in an image, or -1 in the padding.
static int64_t tap_position(const Window *window, int64_t output, int64_t tap) {
    int64_t position = 0, step = 1;
    for (int a = WINDOW_AXES - 1; a >= WINDOW_AXES - window->rank; a--) {
        const Axis *axis = &window->axes[a];
        int64_t at = output % axis->output * axis->stride + tap % axis->kernel * axis->dilation -
                     axis->padding;
        if (at < 0 || at >= axis->input)
            return -1;
        position += at * step;
        step *= axis->input, output /= axis->output, tap /= axis->kernel;
    }
    return position;
}

static Status gather_rows(const void *context, int64_t begin, int64_t end) {
    const Gathering *g = context;
    const Window *w = &g->job->shape->window;
    int64_t taps = WINDOW_VOLUME(w, kernel), outputs = WINDOW_VOLUME(w, output);
    int64_t bytes = g->job->shape->in_channels * dtype_size(g->job->dtype);
    for (int64_t row = begin; row < end; row++) {
        const char *image =
            (char *)g->job->input->data + row / outputs * WINDOW_VOLUME(w, input) * bytes;
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t position = tap_position(w, row % outputs, tap);
            char *to = g->rows + (row * taps + tap) * bytes;
            if (position < 0)
                memset(to, 0, bytes);
            else
                memcpy(to, image + position * bytes, bytes);
        }
    }
    return STATUS_OK;
}

static Matrix rows_of(In array, int64_t columns) {
    return array ? row_major(array->data, array->dtype, columns) : (Matrix){0};
}

// Takes a job with one group and channels-last operands: any if it is pointwise, or else an output.
ROUTINE(Status, convolve_with_rows, ConvolutionJob *job) {
    const Convolution *c = job->shape;
    int64_t pixels = c->batch * WINDOW_VOLUME(&c->window, output), width = c->out_channels;
    int64_t depth = c->in_channels * WINDOW_VOLUME(&c->window, kernel);
    Matrix patches = rows_of(job->input, depth), weights = rows_of(job->weight, depth);
    Matrix grad = rows_of(job->grad_output, width);
    SCRATCH char *rows =
        is_pointwise(&c->window) ? NULL : TRY_SCRATCH(pixels * depth, dtype_size(job->dtype));
    if (rows) {
        TRY_STATUS(parallel_for(pixels, grain_for(depth), gather_rows, &(Gathering){job, rows}));
        patches.data = rows;
    }
    if (job->output)
        TRY_STATUS(cpu_gemm(&(Gemm){pixels, width, depth, patches, transposed(weights),
                                    rows_of(job->output, width), .addend = rows_of(job->bias, 0)}));
    if (job->grad_input)
        TRY_STATUS(cpu_gemm(
            &(Gemm){pixels, depth, width, grad, weights, .c = rows_of(job->grad_input, depth)}));
    if (job->grad_weight)
        TRY_STATUS(cpu_gemm(&(Gemm){width, depth, pixels, transposed(grad), patches,
                                    .c = rows_of(job->grad_weight, depth)}));
    job->output = job->grad_input = job->grad_weight = NULL;
    return STATUS_OK;
}
