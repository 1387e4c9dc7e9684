// Fused optimizer steps. `states` lists the first state of every parameter, then the second, and so
// on. With `found_inf` set they change nothing; otherwise `grad_scale` first divides the gradients.
#include "generated/ops/training/optimizers.h"

#include "ops/training/many.h"

typedef struct {
    TensorList params, grads, states, counters;
} Lists;

// Each is optional, and one float32. A tensor for the learning rate spares a GPU the wait.
typedef struct {
    Tensor *grad_scale, *found_inf, *lr;
} Controls;

static bool check_matches(const char *name, const char *role, TensorList tensors,
                          TensorList params) {
    for (int64_t i = 0; i < tensors.count; i++) {
        const Tensor *tensor = tensors.items[i], *param = params.items[i % params.count];
        if (tensor->dtype != param->dtype || !same_shape(tensor, param))
            return fail(PyExc_RuntimeError,
                        "%s: a parameter is %s of shape %s, but its %s is %s of shape %s", name,
                        dtype_name(param->dtype), SHAPE_TEXT(param), role,
                        dtype_name(tensor->dtype), SHAPE_TEXT(tensor));
    }
    return true;
}

static bool check_lists(const char *name, Lists lists, const OptimizerStep *step) {
    TensorList params = lists.params, grads = lists.grads, states = lists.states,
               counters = lists.counters;
    if (grads.count != params.count || states.count != step->n_states * params.count ||
        counters.count != (step->rule != UPDATE_SGD) * params.count)
        return fail(PyExc_RuntimeError,
                    "%s: got %ld parameters, but %ld gradients, %ld states and %ld step counts",
                    name, params.count, grads.count, states.count, counters.count);
    for (int64_t i = 0; i < params.count; i++)
        TRY(check_kind(name, params.items[i], KINDS_INEXACT));
    for (int64_t i = 0; i < counters.count; i++)
        TRY(check_single(name, "a step count", counters.items[i], counters.items[i]->dtype));
    return check_matches(name, "gradient", grads, params) &&
           check_matches(name, "state", states, params);
}

static bool update(Lists lists, Controls controls, const OptimizerStep *step) {
    OWNED Tensors *params = TRY(packed_like(lists.params, NO_TENSORS));
    OWNED Tensors *grads = TRY(packed_like(lists.grads, tensors_list(params)));
    OWNED Tensors *states = TRY(packed_like(lists.states, tensors_list(params)));
    if (controls.grad_scale) {
        OWNED Tensor *inverse = TRY(mt_reciprocal(controls.grad_scale));
        TRY(run_unscale(tensors_list(grads), inverse, NULL, controls.found_inf));
        TRY(write_back(lists.grads, grads));
        for (int64_t i = 0; i < lists.grads.count; i++)
            bump_version(lists.grads.items[i]);
    }
    TRY(run_optimizer_step(tensors_list(params), tensors_list(grads), tensors_list(states),
                           lists.counters, controls.found_inf, controls.lr, step));
    return write_back(lists.params, params) && write_back(lists.states, states);
}

static void free_counts(double **counts) { PyMem_Free(*counts); }

// Without `fused` or `capturable`, the counters of parameters on a GPU stay on the CPU.
static bool update_with_host_counters(Lists lists, Controls controls, OptimizerStep step) {
    Scalar value;
    if (controls.found_inf) {
        TRY(read_scalar(controls.found_inf, &value));
        if (value.real != 0)
            return true;
    }
    TensorList counters = lists.counters;
    __attribute__((cleanup(free_counts))) double *counts = PyMem_New(double, counters.count);
    TRY(counts || PyErr_NoMemory());
    for (int64_t i = 0; i < counters.count; i++) {
        TRY(read_scalar(counters.items[i], &value));
        counts[i] = scalar_as_double(value) + 1;
    }
    step.counts = counts;
    lists.counters.count = 0;
    TRY(update(lists, controls, &step));
    for (int64_t i = 0; i < counters.count; i++)
        TRY(run_fill(counters.items[i], scalar_float(counts[i])));
    return true;
}

static bool update_on_one_device(Lists lists, Controls controls, const OptimizerStep *step) {
    bool apart = lists.counters.count && lists.counters.items[0]->device.type == DEVICE_CPU &&
                 lists.params.items[0]->device.type == DEVICE_CUDA;
    return apart ? update_with_host_counters(lists, controls, *step)
                 : update(lists, controls, step);
}

// The entries of `list` that belong to parameters on `device`.
static Tensors *share_of(TensorList list, TensorList params, Device device) {
    int64_t count = 0;
    for (int64_t i = 0; i < list.count; i++)
        count += same_device(params.items[i % params.count]->device, device);
    OWNED Tensors *share = TRY(tensors_new(count));
    for (int64_t i = 0, next = 0; i < list.count; i++)
        if (same_device(params.items[i % params.count]->device, device))
            TRY(tensors_put(share, next++, RETAIN(list.items[i])));
    return RETAIN(share);
}

static bool update_share(Lists lists, Controls controls, const OptimizerStep *step, Device device) {
    OWNED Tensors *params = TRY(share_of(lists.params, lists.params, device));
    OWNED Tensors *grads = TRY(share_of(lists.grads, lists.params, device));
    OWNED Tensors *states = TRY(share_of(lists.states, lists.params, device));
    OWNED Tensors *counters = TRY(share_of(lists.counters, lists.params, device));
    Tensor **given[] = {&controls.grad_scale, &controls.found_inf, &controls.lr};
    OWNED Tensors *moved = TRY(tensors_new(COUNT_OF(given)));
    for (int i = 0; i < COUNT_OF(given); i++) {
        if (*given[i]) {
            TRY(tensors_put(moved, i,
                            mt_to(*given[i], device, DTYPE_NONE, false, false, FORMAT_NONE)));
            *given[i] = tensors_at(moved, i);
        }
    }
    return update_on_one_device((Lists){tensors_list(params), tensors_list(grads),
                                        tensors_list(states), tensors_list(counters)},
                                controls, step);
}

// Whether the parameter at `position` is the first one on its device.
static bool opens_device(TensorList params, int64_t position) {
    for (int64_t i = position - 1; i >= 0; i--)
        if (same_device(params.items[i]->device, params.items[position]->device))
            return false;
    return true;
}

static PyObject *take_step(const char *name, Lists lists, Controls controls,
                           const OptimizerStep *step) {
    TRY(check_lists(name, lists, step));
    TRY(check_single(name, "grad_scale", controls.grad_scale, DTYPE_FLOAT32));
    TRY(check_single(name, "found_inf", controls.found_inf, DTYPE_FLOAT32));
    TRY(check_single(name, "lr", controls.lr, DTYPE_FLOAT32));
    bool spread = false;
    for (int64_t i = 1; i < lists.params.count; i++)
        spread |= opens_device(lists.params, i);
    if (!spread)
        TRY(update_on_one_device(lists, controls, step));
    for (int64_t i = 0; spread && i < lists.params.count; i++)
        if (opens_device(lists.params, i))
            TRY(update_share(lists, controls, step, lists.params.items[i]->device));
    Py_RETURN_NONE;
}

/* op _sgd_step_(Tensor![] params, Tensor[] grads, Tensor![] states, Tensor? grad_scale,
 *               Tensor? found_inf, Tensor? device_lr, float lr, float weight_decay, bool maximize, float momentum,
 *               float dampening, bool nesterov, bool first_step) -> object
 *   module: _C
 *   d:      none
 */
static PyObject *sgd_step(TensorList params, TensorList grads, TensorList states,
                          Tensor *grad_scale, Tensor *found_inf, Tensor *device_lr, double lr,
                          double weight_decay, bool maximize, double momentum, double dampening,
                          bool nesterov, bool first_step) {
    OptimizerStep step = {UPDATE_SGD,           momentum != 0,        lr,
                          weight_decay,         .momentum = momentum, .dampening = dampening,
                          .maximize = maximize, .nesterov = nesterov, .first_step = first_step};
    return take_step("SGD", (Lists){params, grads, states, {0}},
                     (Controls){grad_scale, found_inf, device_lr}, &step);
}

/* op _adam_step_(Tensor![] params, Tensor[] grads, Tensor![] states, Tensor![] steps,
 *                Tensor? grad_scale, Tensor? found_inf, Tensor? device_lr, float lr, float weight_decay,
 *                bool maximize, float beta1, float beta2, float eps, bool amsgrad,
 *                bool decoupled) -> object
 *   module: _C
 *   d:      none
 */
static PyObject *adam_step(TensorList params, TensorList grads, TensorList states, TensorList steps,
                           Tensor *grad_scale, Tensor *found_inf, Tensor *device_lr, double lr,
                           double weight_decay, bool maximize, double beta1, double beta2,
                           double eps, bool amsgrad, bool decoupled) {
    OptimizerStep step = {UPDATE_ADAM,
                          2 + amsgrad,
                          lr,
                          weight_decay,
                          eps,
                          .beta1 = beta1,
                          .beta2 = beta2,
                          .maximize = maximize,
                          .decoupled = decoupled};
    return take_step("Adam", (Lists){params, grads, states, steps},
                     (Controls){grad_scale, found_inf, device_lr}, &step);
}

/* op _adagrad_step_(Tensor![] params, Tensor[] grads, Tensor![] states, Tensor![] steps,
 *                   Tensor? grad_scale, Tensor? found_inf, Tensor? device_lr, float lr, float weight_decay,
 *                   bool maximize, float lr_decay, float eps) -> object
 *   module: _C
 *   d:      none
 */
static PyObject *adagrad_step(TensorList params, TensorList grads, TensorList states,
                              TensorList steps, Tensor *grad_scale, Tensor *found_inf,
                              Tensor *device_lr, double lr, double weight_decay, bool maximize,
                              double lr_decay, double eps) {
    OptimizerStep step = {UPDATE_ADAGRAD,      1, lr, weight_decay, eps, .lr_decay = lr_decay,
                          .maximize = maximize};
    return take_step("Adagrad", (Lists){params, grads, states, steps},
                     (Controls){grad_scale, found_inf, device_lr}, &step);
}

#include "generated/ops/training/optimizers.inc"
