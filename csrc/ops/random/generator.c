#include "generated/ops/random/generator.h"

#include <float.h>

#include "cuda/philox.h"
#include "ops/random/generator.h"

Generator *default_generator;
static Generator *gpu_generators[CUDA_MAX_DEVICES];
static uint64_t gpu_seed; // of those that are still to be made

void generator_seed(Generator *generator, uint64_t seed) {
    Philox *philox = generator->state.philox;
    if (philox)
        philox->seed = seed, philox->offset = 0;
    else
        seed_random_state(&generator->state, seed);
}

Generator *generator_new(PyTypeObject *type, Device device, uint64_t seed) {
    Generator *generator = (Generator *)TRY(type->tp_alloc(type, 0));
    generator->device = device;
    if (device.type == DEVICE_CUDA && !(generator->state.philox = philox_new())) {
        Py_DECREF(generator);
        return (Generator *)PyErr_NoMemory();
    }
    generator_seed(generator, seed);
    return generator;
}

Generator *gpu_generator(int index) {
    if (!gpu_generators[index])
        gpu_generators[index] = generator_new(Py_TYPE(default_generator),
                                              (Device){DEVICE_CUDA, (int8_t)index}, gpu_seed);
    return gpu_generators[index];
}

void seed_all_gpus(uint64_t seed) {
    gpu_seed = seed;
    for (int i = 0; i < CUDA_MAX_DEVICES; i++)
        if (gpu_generators[i])
            generator_seed(gpu_generators[i], seed);
}

RandomState *stream_for(const Tensor *target, Generator *generator) {
    DeviceType type = target->device.type;
    if (!generator)
        generator =
            type == DEVICE_CUDA ? TRY(gpu_generator(target->device.index)) : default_generator;
    if (generator->device.type != type && type != DEVICE_META)
        return fail(PyExc_RuntimeError, "Expected a '%s' device type for generator but found '%s'",
                    device_type_names[type], device_type_names[generator->device.type]);
    return &generator->state;
}

bool check_values(Tensor *values, double low, double high, const char *rule) {
    if (values->numel == 0 || is_meta(values))
        return true;
    if (values->device.type == DEVICE_CUDA)
        return run_check_range(values, low, high, rule);
    OWNED Tensors *extremes = TRY(mt_aminmax(values, NO_INT, DROP_DIM));
    for (int i = 0; i < 2; i++) {
        Scalar extreme;
        TRY(read_scalar(tensors_at(extremes, i), &extreme));
        double value = scalar_as_double(extreme);
        if (!(value >= low && value <= high))
            return fail(PyExc_RuntimeError, "%s, but found %g", rule, value);
    }
    return true;
}

Tensor *draw_into(Tensor *self, Distribution distribution, Generator *generator) {
    OWNED Tensor *parts = TRY(is_complex(self->dtype) ? mt_view_as_real(self) : RETAIN(self));
    TRY(run_draw(parts, distribution, TRY(stream_for(self, generator))));
    return RETAIN(self);
}

double largest_float(DType dtype) {
    switch (real_dtype(dtype)) {
    case DTYPE_FLOAT16: return 65504;
    case DTYPE_BFLOAT16: return 0x1.FEp127;
    case DTYPE_FLOAT32: return FLT_MAX;
    default: return DBL_MAX;
    }
}
