// A quantized linear layer or convolution: prepares the codes, and chooses who multiplies them.
#include "generated/cpu/quantized/layer.h"

#include "cpu/quantized/job.h"

// Up to here our kernel is ahead of oneDNN or near it, and spares a second copy of the weights.
enum { FEW_POSITIONS = 4 };

static Status pad_input(QuantizedJob *job, uint8_t **padded) {
    const Convolution *c = &job->layer->shape;
    const Axis *z = c->window.axes, *y = z + 1, *x = z + 2;
    if (!z->padding && !y->padding && !x->padding)
        return STATUS_OK;
    Axis *wide = job->shape.window.axes;
    int64_t size = c->batch * c->in_channels, length = x->input * c->in_channels;
    for (int d = 0; d < WINDOW_AXES; d++) {
        wide[d].input += 2 * wide[d].padding;
        wide[d].padding = 0;
        if (__builtin_mul_overflow(size, wide[d].input, &size))
            return out_of_memory(INT64_MAX);
    }
    *padded = TRY_SCRATCH(size, 1);
    memset(*padded, job->from.zero_point, size);
    for (int64_t plane = 0; plane < c->batch * z->input; plane++) {
        int64_t depth = plane / z->input * wide[0].input + plane % z->input + z->padding;
        for (int64_t j = 0; j < y->input; j++) {
            int64_t row = depth * wide[1].input + j + y->padding;
            memcpy(*padded + (row * wide[2].input + x->padding) * c->in_channels,
                   job->input + (plane * y->input + j) * length, length);
        }
    }
    job->input = *padded;
    return STATUS_OK;
}

KERNEL(quantized_layer, Out output, In input, In bias, const QuantizedLayer *layer) {
    if (output->numel == 0)
        return STATUS_OK;
    bool dynamic = input->dtype == DTYPE_FLOAT32;
    Affine from = layer->from;
    SCRATCH uint8_t *codes = dynamic ? TRY_SCRATCH(input->numel, 1) : NULL;
    if (dynamic)
        TRY_STATUS(cpu_quantize_to_span(codes, input, &from));
    QuantizedJob job = {layer,  layer->shape, dynamic ? codes : input->data,
                        output, from,         bias ? bias->data : NULL};
    SCRATCH uint8_t *padded = NULL;
    TRY_STATUS(pad_input(&job, &padded));
    bool done = false;
    if (count_positions(&job.shape) > FEW_POSITIONS)
        TRY_STATUS(cpu_quantized_with_onednn(&job, &done));
    return done ? STATUS_OK : cpu_quantized_with_panels(&job);
}
