// Fused optimizer steps. `states` lists the first state of every parameter, then the second, and so
// on. With `found_inf` set they change nothing; otherwise `grad_scale` first divides the gradients.
#include "generated/ops/training/optimizers.h"

#include "ops/training/many.h"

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

static bool check_lists(const char *name, TensorList params, TensorList grads, TensorList states,
                        TensorList counters, const OptimizerStep *step) {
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

static PyObject *take_step(const char *name, TensorList params, TensorList grads, TensorList states,
                           TensorList counters, Tensor *grad_scale, Tensor *found_inf,
                           const OptimizerStep *step) {
    TRY(check_lists(name, params, grads, states, counters, step));
    TRY(check_single(name, "grad_scale", grad_scale, DTYPE_FLOAT32));
    TRY(check_single(name, "found_inf", found_inf, DTYPE_FLOAT32));
    OWNED Tensors *packed_params = TRY(packed_like(params, NO_TENSORS));
    OWNED Tensors *packed_grads = TRY(packed_like(grads, tensors_list(packed_params)));
    OWNED Tensors *packed_states = TRY(packed_like(states, tensors_list(packed_params)));
    if (grad_scale) {
        OWNED Tensor *inverse = TRY(mt_reciprocal(grad_scale));
        TRY(run_unscale(tensors_list(packed_grads), inverse, NULL, found_inf));
        TRY(write_back(grads, packed_grads));
        for (int64_t i = 0; i < grads.count; i++)
            bump_version(grads.items[i]);
    }
    TRY(run_optimizer_step(tensors_list(packed_params), tensors_list(packed_grads),
                           tensors_list(packed_states), counters, found_inf, step));
    TRY(write_back(params, packed_params));
    TRY(write_back(states, packed_states));
    Py_RETURN_NONE;
}

/* op _sgd_step_(Tensor![] params, Tensor[] grads, Tensor![] states, Tensor? grad_scale,
 *               Tensor? found_inf, float lr, float weight_decay, bool maximize, float momentum,
 *               float dampening, bool nesterov, bool first_step) -> object
 *   module: _C
 *   d:      none
 */
static PyObject *sgd_step(TensorList params, TensorList grads, TensorList states,
                          Tensor *grad_scale, Tensor *found_inf, double lr, double weight_decay,
                          bool maximize, double momentum, double dampening, bool nesterov,
                          bool first_step) {
    OptimizerStep step = {UPDATE_SGD,           momentum != 0,        lr,
                          weight_decay,         .momentum = momentum, .dampening = dampening,
                          .maximize = maximize, .nesterov = nesterov, .first_step = first_step};
    return take_step("SGD", params, grads, states, (TensorList){0}, grad_scale, found_inf, &step);
}

/* op _adam_step_(Tensor![] params, Tensor[] grads, Tensor![] states, Tensor![] steps,
 *                Tensor? grad_scale, Tensor? found_inf, float lr, float weight_decay,
 *                bool maximize, float beta1, float beta2, float eps, bool amsgrad,
 *                bool decoupled) -> object
 *   module: _C
 *   d:      none
 */
static PyObject *adam_step(TensorList params, TensorList grads, TensorList states, TensorList steps,
                           Tensor *grad_scale, Tensor *found_inf, double lr, double weight_decay,
                           bool maximize, double beta1, double beta2, double eps, bool amsgrad,
                           bool decoupled) {
    OptimizerStep step = {UPDATE_ADAM,
                          2 + amsgrad,
                          lr,
                          weight_decay,
                          eps,
                          .beta1 = beta1,
                          .beta2 = beta2,
                          .maximize = maximize,
                          .decoupled = decoupled};
    return take_step("Adam", params, grads, states, steps, grad_scale, found_inf, &step);
}

/* op _adagrad_step_(Tensor![] params, Tensor[] grads, Tensor![] states, Tensor![] steps,
 *                   Tensor? grad_scale, Tensor? found_inf, float lr, float weight_decay,
 *                   bool maximize, float lr_decay, float eps) -> object
 *   module: _C
 *   d:      none
 */
static PyObject *adagrad_step(TensorList params, TensorList grads, TensorList states,
                              TensorList steps, Tensor *grad_scale, Tensor *found_inf, double lr,
                              double weight_decay, bool maximize, double lr_decay, double eps) {
    OptimizerStep step = {UPDATE_ADAGRAD,      1, lr, weight_decay, eps, .lr_decay = lr_decay,
                          .maximize = maximize};
    return take_step("Adagrad", params, grads, states, steps, grad_scale, found_inf, &step);
}

#include "generated/ops/training/optimizers.inc"
