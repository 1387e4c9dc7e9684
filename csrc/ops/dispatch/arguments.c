// Calls whose tensor arguments are replaced first, as autocast does.
#include "ops/dispatch/operator.h"

bool map_args(MappedArgs *mapped, const Operator *op, const Value *args, uint32_t mask,
              TensorMap map, const void *context) {
    int64_t total = 0;
    FOR_EACH_BIT (i, mask) {
        total += max_int(tensors_of(op, args, i).count, 0);
    }
    // Absent tensors stay NULL in the tuple, so the collector must not hand it to Python code.
    mapped->owner = (Tensors *)TRY(PyTuple_New(total));
    if (total)
        PyObject_GC_UnTrack(mapped->owner);
    memcpy(mapped->args, args, op->n_params * sizeof(Value));
    Tensor **next = (Tensor **)mapped->owner->ob_item;
    FOR_EACH_BIT (i, mask) {
        TensorList list = tensors_of(op, args, i);
        for (int64_t k = 0; k < list.count; k++)
            next[k] = list.items[k] ? TRY(map(list.items[k], context)) : NULL;
        if (has_bit(op->lists, i))
            mapped->args[i].tensors.items = next;
        else
            mapped->args[i].tensor = *next;
        next += max_int(list.count, 0);
    }
    return true;
}

typedef struct {
    DeviceType device;
    DType dtype;
} CastTarget;

static Tensor *cast_argument(Tensor *tensor, const void *context) {
    const CastTarget *target = context;
    return autocast_applies(tensor, target->device) ? autocast_tensor(tensor, target->dtype)
                                                    : RETAIN(tensor);
}

static DType policy_dtype(const Operator *op, const Value *args, DeviceType device) {
    if (op->autocast[device] == CAST_FLOAT32)
        return DTYPE_FLOAT32;
    DType lower = autocast_dtype(device);
    if (op->autocast[device] == CAST_PROMOTE) {
        FOR_EACH_TENSOR (t, op, args, op->tensors) {
            if (autocast_applies(t, device) && t->dtype != lower)
                return DTYPE_FLOAT32;
        }
    }
    return lower;
}

static bool names_dtype(const Operator *op, const Value *args) {
    for (int i = 0; i < op->n_params; i++)
        if (op->params[i].type == PARAM_DTYPE && args[i].dtype)
            return true;
    return false;
}

PyObject *call_with_autocast(const Operator *op, const Value *args, DeviceType device) {
    CastTarget target = {device, policy_dtype(op, args, device)};
    SCOPED_SET(thread_state.autocast_enabled, thread_state.autocast_enabled & ~(1u << device));
    if (names_dtype(op, args))
        return call_operator(op, args, INTO_NEW);
    MAPPED_ARGS(cast);
    TRY(map_args(&cast, op, args, op->tensors & ~op->written, cast_argument, &target));
    return call_operator(op, cast.args, INTO_NEW);
}
