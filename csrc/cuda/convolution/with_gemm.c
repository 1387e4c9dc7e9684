// Convolution as matrix products: the patches of some images, laid out as columns, times the
// weights. It serves every dtype and shape, in bounded memory, and always gives the same bits.
#include "generated/cuda/convolution/with_gemm.h"

#include "core/switches.h"
#include "cuda/convolution/job.h"
#include "cuda/products/product.h"
#include "cuda/staging.h"
#include "cuda/transfer.h"

typedef struct {
    const ConvolutionJob *job;
    const Window *window;
    DType wide;
    bool tf32;
    int64_t groups, filters, depth; // a group has `filters` output channels and patches of `depth`
    int64_t positions, band;        // of an image's output: in all, and at a time
    Array weights, bias;            // [groups, filters, depth] and [groups, filters, 1], if wanted
} Unfolding;

// `count` output positions from `first` on, of `images` images from `image` on.
typedef struct {
    int64_t image, images, first, count;
} Band;

// The band of the output, as [channels, images, positions].
static const Array *output_band(Array *view, const Unfolding *u, Band band) {
    const Array *output = u->job->arrays[ROLE_OUTPUT];
    int64_t strides[] = {output->strides[1], output->strides[0], output->strides[output->ndim - 1]};
    return view_into(view, output, band.image * strides[1] + band.first * strides[2],
                     INTS(output->sizes[1], band.images, band.count), strides);
}

// `images` holds the band's images only: the input, or the sum that becomes its gradient.
static Status multiply_band(const Unfolding *u, const Array *images, Band band) {
    Role written = u->job->written;
    int64_t width = band.images * band.count;
    Array part, rows, flipped;
    STAGED(columns);
    STAGED(output);
    TRY_STATUS(stage_new(&columns, INTS(u->groups, u->depth, width), u->wide, NULL));
    TRY_STATUS((written == ROLE_OUTPUT ? stage_result : stage_input)(
        &output, output_band(&part, u, band), u->wide, NULL));
    view_into(&rows, &output.array, 0, INTS(u->groups, u->filters, width), NULL);
    if (written == ROLE_INPUT) {
        TRY_STATUS(multiply_arrays(&columns.array, view_transposed(&flipped, &u->weights), &rows,
                                   NULL, 1, u->tf32));
        return scatter_patches(images, &columns.array, u->window, band.first, band.count);
    }
    TRY_STATUS(gather_patches(&columns.array, images, u->window, band.first, band.count));
    if (written == ROLE_WEIGHT)
        return multiply_arrays(&u->weights, &rows, view_transposed(&flipped, &columns.array),
                               band.image || band.first ? &u->weights : NULL, 1, u->tf32);
    TRY_STATUS(multiply_arrays(&rows, &u->weights, &columns.array, u->job->bias ? &u->bias : NULL,
                               1, u->tf32));
    return finish_result(&output, &part);
}

static Status multiply_images(const Unfolding *u, int64_t image, int64_t count) {
    const Array *input = u->job->arrays[ROLE_INPUT];
    Shape shape;
    shape_assign(&shape, array_shape(input));
    shape.sizes[0] = count;
    Array part;
    const Array *images =
        view_into(&part, input, image * input->strides[0], shape_list(&shape), input->strides);
    STAGED(sums);
    if (u->job->written == ROLE_INPUT) {
        TRY_STATUS(stage_result(&sums, &part, u->wide, part.strides));
        images = &sums.array;
        TRY_STATUS(cuda_zero(images->data, images->numel * dtype_size(u->wide)));
    }
    for (int64_t first = 0; first < u->positions; first += u->band)
        TRY_STATUS(multiply_band(
            u, images, (Band){image, count, first, min_int(u->band, u->positions - first)}));
    return finish_result(&sums, &part);
}

Status convolve_with_gemm(const ConvolutionJob *job) {
    const Convolution *c = job->shape;
    const Array *weight = job->arrays[ROLE_WEIGHT];
    DType dtype = weight->dtype;
    // TF32 holds 16-bit floats exactly.
    Unfolding u = {job,
                   &c->window,
                   is_integer(dtype) ? DTYPE_INT64 : arithmetic_dtype(dtype),
                   is_16_bit_float(dtype) || switches.convolution_tf32,
                   c->groups,
                   c->out_channels / c->groups,
                   weight->numel / c->out_channels,
                   .positions = WINDOW_VOLUME(&c->window, output)};
    STAGED(weights);
    STAGED(bias);
    TRY_STATUS(
        (job->written == ROLE_WEIGHT ? stage_result : stage_input)(&weights, weight, u.wide, NULL));
    view_into(&u.weights, &weights.array, 0, INTS(u.groups, u.filters, u.depth), NULL);
    if (job->bias) {
        TRY_STATUS(stage_input(&bias, job->bias, u.wide, NULL));
        view_into(&u.bias, &bias.array, 0, INTS(u.groups, u.filters, 1), NULL);
    }
    // A band is several whole images, or a part of one.
    int64_t room = switches.scratch_bytes / dtype_size(u.wide);
    int64_t columns = max_int(room / (u.groups * (u.depth + u.filters)), 1);
    int64_t image_size = job->arrays[ROLE_INPUT]->numel / c->batch;
    int64_t images = max_int(min_int(columns / u.positions, room / image_size), 1);
    u.band = min_int(columns, u.positions);
    for (int64_t image = 0; image < c->batch; image += images)
        TRY_STATUS(multiply_images(&u, image, min_int(images, c->batch - image)));
    return job->written == ROLE_WEIGHT ? finish_result(&weights, weight) : STATUS_OK;
}
