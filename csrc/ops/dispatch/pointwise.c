#include "generated/ops/dispatch/pointwise.h"

#include "cpu/threads.h"
#include "ops/dispatch/kernel_log.h"
#include "ops/dispatch/pointwise.h"

static inline bool find_common_dtype(const Pointwise *op, Tensor *const *inputs, DType *common) {
    Tensor *promoted[MAX_OPERANDS];
    promoted[0] = inputs[0];
    int count = 0;
    for (int i = 0; i < op->kernel.n_inputs; i++) {
        if (!has_bit(op->kernel.masks, i))
            promoted[count++] = inputs[i];
        else if (inputs[i]->dtype != DTYPE_BOOL)
            return fail(PyExc_RuntimeError,
                        "%s: expected the mask or condition to be a boolean tensor, but got %s",
                        op->name, dtype_name(inputs[i]->dtype));
    }
    DType dtype = TRY(common_dtype(op->name, (TensorList){promoted, count}));
    if (op->to_floating && !is_inexact(dtype))
        dtype = default_dtype;
    *common = dtype;
    return LIKELY((op->kinds & dtype_kind(dtype)) &&
                  (op->any_dtype || !dtype_info[dtype].storage_only)) ||
           refuse_dtype(op->name, dtype);
}

static inline bool has_one_value(const Tensor *t) {
    return t->reach == (t->offset + 1) * dtype_size(t->dtype);
}

// The result lies in memory as the inputs do, so that channels_last survives.
static const int64_t *result_strides(TensorList inputs, IntList sizes, int64_t *strides) {
    bool contiguous = true;
    for (int i = 0; i < inputs.count; i++)
        contiguous &= inputs.items[i]->contiguous;
    if (contiguous || sizes.count == 1)
        return NULL;
    int64_t aligned[MAX_OPERANDS][MAX_DIMS];
    const int64_t *examples[MAX_OPERANDS];
    for (int i = 0; i < inputs.count; i++) {
        const Tensor *input = inputs.items[i];
        for (int64_t d = 0, own = input->ndim - sizes.count; d < sizes.count; d++, own++)
            aligned[i][d] =
                own >= 0 && input->sizes[own] == sizes.items[d] ? input->strides[own] : 0;
        examples[i] = aligned[i];
    }
    strides_like(sizes, (int)inputs.count, examples, strides);
    return strides;
}

enum { FLAT_SPREAD_BYTES = 1024 };

// Small contiguous work needs no plan. An operand with one value, such as the gradient of a sum,
// is spread over a buffer.
static inline bool is_flat(const PointwiseKernel *kernel, TensorList inputs, const Tensor *out,
                           DType common) {
    if (out->numel >= GRAIN || out->storage->pending || !out->contiguous ||
        out->device.type != DEVICE_CPU || common != arithmetic_dtype(common) || kernel->fault ||
        out->dtype != pointwise_result_dtype(kernel, common))
        return false;
    for (int i = 0; i < inputs.count; i++) {
        const Tensor *input = inputs.items[i];
        bool ready = input->contiguous && input->numel == out->numel &&
                     (input->dtype == common || has_bit(kernel->masks, i));
        bool spreads = has_one_value(input) && out->numel * dtype_size(common) <= FLAT_SPREAD_BYTES;
        if (input->device.type != DEVICE_CPU || !(ready || spreads))
            return false;
    }
    return true;
}

static inline bool run_flat(const PointwiseKernel *kernel, TensorList inputs, Tensor *out,
                            DType common, const Scalar *scalars) {
    _Alignas(64) char spread[MAX_OPERANDS][FLAT_SPREAD_BYTES];
    const void *data[MAX_OPERANDS];
    for (int i = 0; i < inputs.count; i++) {
        const Tensor *input = inputs.items[i];
        DType wanted = has_bit(kernel->masks, i) ? DTYPE_BOOL : common;
        data[i] = TRY(tensor_data(input));
        if (input->numel != out->numel || input->dtype != wanted || !input->contiguous) {
            _Alignas(16) char value[16];
            scalar_store(value, wanted, scalar_load(data[i], input->dtype));
            cpu_cast_strided(spread[i], wanted, dtype_size(wanted), value, wanted, 0, out->numel);
            data[i] = spread[i];
        }
    }
    cpu_pointwise_flat(kernel, common, out->numel, TRY(tensor_mutable_data(out)), data, scalars);
    return true;
}

static inline bool compute(const Pointwise *op, TensorList inputs, Tensor *out, DType common,
                           const Scalar *scalars) {
    if (is_flat(&op->kernel, inputs, out, common))
        return run_flat(&op->kernel, inputs, out, common, scalars);
    if (UNLIKELY(is_meta(out)))
        TRY(log_pointwise(&op->kernel, out, inputs, common, scalars));
    return run_pointwise(out, inputs, &op->kernel, common, scalars);
}

// Whether the result must be complete before the target is touched.
static bool needs_detour(const Pointwise *op, TensorList inputs, Tensor *target, IntList sizes,
                         DType dtype, DType common) {
    bool resized = !ints_equal(sizes, shape_of(target));
    bool rounds_twice = target->dtype != dtype && dtype != arithmetic_dtype(dtype) &&
                        dtype_size(target->dtype) > dtype_size(dtype);
    if ((op->kernel.fault && !is_inexact(common)) || rounds_twice)
        return true;
    for (int i = 0; i < inputs.count; i++) {
        Tensor *input = inputs.items[i];
        if (resized
                ? input->storage == target->storage
                : input != target && may_overlap(input, target) && !same_elements(input, target))
            return true;
    }
    return false;
}

Tensor *apply_pointwise(const Pointwise *op, Tensor *const *tensors, const Scalar *scalars,
                        Into into) {
    TensorList inputs = {tensors, op->kernel.n_inputs};
    DType common;
    TRY(find_common_dtype(op, tensors, &common));
    if (op->check)
        TRY(op->check(op->name, tensors, scalars, common));
    Shape shape;
    TRY(broadcast_shape(op->name, inputs, &shape));
    IntList sizes = shape_list(&shape);
    DType dtype = pointwise_result_dtype(&op->kernel, common);
    Device device = common_device(inputs);
    int64_t room[MAX_DIMS];
    const int64_t *strides = result_strides(inputs, sizes, room);

    if (into.tensor && !needs_detour(op, inputs, into.tensor, sizes, dtype, common)) {
        TRY(prepare_target(op->name, into, sizes, strides, dtype, device));
        TRY(compute(op, inputs, into.tensor, common, scalars));
        return RETAIN(into.tensor);
    }
    OWNED Tensor *result = TRY(tensor_empty_strided(sizes, strides, dtype, device));
    TRY(compute(op, inputs, result, common, scalars));
    if (!into.tensor)
        return RETAIN(result);
    TRY(prepare_target(op->name, into, sizes, strides, dtype, device));
    return mt_copy_(into.tensor, result, false);
}
