// Brings a convolution's operands into one format, for cuDNN or else for matrix products.
#include "generated/cuda/convolution/convolution.h"

#include "cuda/convolution/job.h"
#include "cuda/staging.h"

static MemoryFormat common_format(const Array *const *arrays, int count) {
    for (int i = 0; i < count; i++)
        if (arrays[i] && !arrays[i]->contiguous &&
            suggest_format(array_shape(arrays[i]), arrays[i]->strides) != FORMAT_CONTIGUOUS)
            return channels_last_format(arrays[i]->ndim);
    return FORMAT_CONTIGUOUS;
}

static Status stage_in_format(Staged *staged, const Array *array, MemoryFormat format,
                              bool written) {
    int64_t strides[2 + WINDOW_AXES];
    format_strides(array_shape(array), format, strides);
    return (written ? stage_result : stage_input)(staged, array, array->dtype, strides);
}

static Status run_job(ConvolutionJob job, MemoryFormat format) {
    Out result = job.arrays[job.written];
    STAGED(input);
    STAGED(weight);
    STAGED(output);
    Staged *staged[ROLES] = {&input, &weight, &output};
    for (Role role = 0; role < ROLES; role++)
        if (job.arrays[role]->numel == 0)
            return cuda_fill(result, scalar_int(0));
    for (Role role = 0; role < ROLES; role++) {
        TRY_STATUS(stage_in_format(staged[role], job.arrays[role], format, role == job.written));
        job.arrays[role] = &staged[role]->array;
    }
    bool done = false;
    TRY_STATUS(convolve_with_cudnn(&job, &done));
    if (!done)
        TRY_STATUS(convolve_with_gemm(&job));
    return finish_result(staged[job.written], result);
}

KERNEL(convolution, Out output, In input, In weight, In bias, const Convolution *shape) {
    if (bias && input->numel == 0) {
        Array view;
        int64_t strides[2 + WINDOW_AXES] = {0, bias->strides[0]};
        return cuda_copy(output, view_into(&view, bias, 0, array_shape(output), strides));
    }
    ConvolutionJob job = {shape, ROLE_OUTPUT, {input, weight, output}, bias};
    return run_job(job, common_format(job.arrays, ROLES));
}

KERNEL(convolution_backward, Out grad_input, Out grad_weight, In grad_output, In input, In weight,
       const Convolution *shape) {
    if (!grad_input && !grad_weight)
        return STATUS_OK;
    const Array *deciding[] = {grad_input, grad_weight, input, weight};
    MemoryFormat format = common_format(deciding, COUNT_OF(deciding));
    STAGED(grad); // once for both
    TRY_STATUS(stage_in_format(&grad, grad_output, format, false));
    if (grad_input)
        TRY_STATUS(run_job(
            (ConvolutionJob){shape, ROLE_INPUT, .arrays = {grad_input, weight, &grad.array}},
            format));
    if (grad_weight)
        TRY_STATUS(run_job(
            (ConvolutionJob){shape, ROLE_WEIGHT, .arrays = {input, grad_weight, &grad.array}},
            format));
    return STATUS_OK;
}
