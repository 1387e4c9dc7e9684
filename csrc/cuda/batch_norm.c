// Batch normalization: one launch where the channels fill the device or the data is small, else three.
#include "generated/cuda/batch_norm.h"

#include "cuda/channels.h"
#include "cuda/kernels/batch_norm.h"

static Vector vector_of(In array) {
    return array ? (Vector){array->data, array->strides[0]} : (Vector){NULL, 0};
}

// Sets `dtype`, if it is not set, to that of the vectors, which must agree with it.
static Status agree_on(DType *dtype, In first, In second) {
    In vectors[] = {first, second};
    for (int i = 0; i < COUNT_OF(vectors); i++) {
        if (!vectors[i])
            continue;
        *dtype = dtype_or(*dtype, vectors[i]->dtype);
        if (vectors[i]->dtype != *dtype)
            return kernel_error(STATUS_RUNTIME_ERROR,
                                "mixed dtype: expected a vector of %s, not %s", dtype_name(*dtype),
                                dtype_name(vectors[i]->dtype));
    }
    return STATUS_OK;
}

static Status run(BatchNormArguments *a, Out out, In input, In grad, DType parameters,
                  bool measure) {
    int64_t channels = input->sizes[1], population = input->numel / channels;
    int64_t inner = input->contiguous ? product(input->sizes, 2, input->ndim) : 1;
    int width = PACK_WIDTH(inner > 1 ? inner : channels, out, input, grad);
    DType real = arithmetic_dtype(input->dtype);
    a->out = data_or_null(out);
    a->in = input->data;
    a->grad = data_or_null(grad);
    a->per_value = 1 / (double)population;
    a->unbiasing = (double)population / (double)(population - 1);
    a->channels = plan_channels(input->numel, channels, inner, width);
    Program program = {
        "batch_norm", "batch_norm",
        .types = {input->dtype, dtype_or(parameters, real), real, index_dtype(input->numel)},
        .numbers = {width, inner > 1, grad != NULL}};
    int64_t parts = a->channels.split.parts, blocks = split_blocks(&a->channels.split);
    if (parts == 1 || !measure) {
        a->stages = (measure ? STAGE_MEASURE : 0) | STAGE_SETTLE | (out ? STAGE_MAP : 0);
        return cuda_launch(&program, GRID(blocks), TEAM_THREADS, a);
    }

    CUDA_SCRATCH double *sums =
        TRY_CUDA_SCRATCH(channels * (2 * parts + BATCH_NORM_COEFFICIENTS), sizeof(double));
    a->sums = sums;
    a->coefficients = sums + 2 * channels * parts;
    a->settling = split_whole(channels, parts, STEPS_ADJACENT);
    a->stages = STAGE_MEASURE;
    TRY_STATUS(cuda_launch(&program, GRID(blocks), TEAM_THREADS, a));
    Program settle = program;
    settle.function = "batch_norm_settle";
    TRY_STATUS(cuda_launch(&settle, GRID(split_blocks(&a->settling)), TEAM_THREADS, a));
    a->stages = STAGE_MAP;
    return out ? cuda_launch(&program, GRID(blocks), TEAM_THREADS, a) : STATUS_OK;
}

// The parameters and running statistics share a dtype; the rest have the arithmetic type.
KERNEL(batch_norm, Out out, Out mean, Out invstd, Out updated_mean, Out updated_var, In input,
       In weight, In bias, In fixed_mean, In fixed_var, double momentum, double eps) {
    In running_mean = fixed_mean ? fixed_mean : updated_mean;
    In running_var = fixed_mean ? fixed_var : updated_var;
    DType parameters = DTYPE_NONE, real = arithmetic_dtype(input->dtype);
    TRY_STATUS(agree_on(&parameters, weight, bias));
    TRY_STATUS(agree_on(&parameters, running_mean, running_var));
    TRY_STATUS(agree_on(&real, mean, invstd));
    BatchNormArguments a = {.weight = vector_of(weight),
                            .bias = vector_of(bias),
                            .running_mean = vector_of(running_mean),
                            .running_var = vector_of(running_var),
                            .mean = vector_of(mean),
                            .invstd = vector_of(invstd),
                            .momentum = momentum,
                            .eps = eps,
                            .training = !fixed_mean};
    return run(&a, out, input, NULL, parameters, a.training);
}

KERNEL(batch_norm_backward, Out grad_input, Out grad_weight, Out grad_bias, In grad, In input,
       In weight, In mean, In invstd, bool training) {
    DType real = arithmetic_dtype(input->dtype);
    TRY_STATUS(agree_on(&real, mean, invstd));
    TRY_STATUS(agree_on(&real, grad_weight, grad_bias));
    BatchNormArguments a = {.weight = vector_of(weight),
                            .mean = vector_of(mean),
                            .invstd = vector_of(invstd),
                            .grad_weight = vector_of(grad_weight),
                            .grad_bias = vector_of(grad_bias),
                            .training = training};
    return run(&a, grad_input, input, grad, weight ? weight->dtype : real,
               training || grad_weight || grad_bias);
}
