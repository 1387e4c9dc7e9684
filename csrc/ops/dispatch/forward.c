// Forward-mode differentiation of a primitive. No operator has a rule of its own for it: a backward
// formula is linear in `grad`, so differentiating it by `grad` gives the Jacobian-vector product.
#include "generated/ops/dispatch/forward.h"

#include "autograd/engine.h"
#include "autograd/history.h"
#include "autograd/tangents.h"

static bool any_has_tangent(const Operator *op, const Value *args, uint32_t mask) {
    FOR_EACH_TENSOR (t, op, args, mask) {
        if (has_tangent(t))
            return true;
    }
    return false;
}

static PyObject *call_below(const Operator *op, const Value *args, Into into) {
    SCOPED_SET(thread_state.tangent_levels, thread_state.tangent_levels - 1);
    return call_operator(op, args, into);
}

static void free_endpoints(Endpoints *ends) {
    for (int i = 0; i < ends->count; i++) {
        Py_XDECREF(ends->items[i].edge.node);
        Py_XDECREF(ends->items[i].grad);
    }
    PyMem_Free(ends->items);
}

#define ENDPOINTS(name) __attribute__((cleanup(free_endpoints))) Endpoints name = {0}

static bool add_endpoint(Endpoints *ends, Tensor *tensor, Tensor *grad) {
    Endpoint *items = PyMem_Realloc(ends->items, (ends->count + 1) * sizeof *items);
    TRY(items || PyErr_NoMemory());
    ends->items = items;
    items[ends->count] = (Endpoint){.grad = RETAIN(grad)};
    return gradient_edge(tensor, &items[ends->count++].edge);
}

// Makes an input's gradient a root, with the input's tangent as its weight.
static bool add_root(Endpoints *roots, const Operator *op, Tensor *input, Tensor *gradient) {
    OWNED Tensor *tangent = NULL;
    if (input && gradient && needs_grad(gradient))
        TRY(find_tangent(input, &tangent));
    if (!tangent)
        return true;
    SCOPED_SET(thread_state.tangent_levels, thread_state.tangent_levels - 1);
    SCOPED_SET(thread_state.grad_disabled, false);
    OWNED Tensor *fitted = RETAIN(gradient);
    TRY(conform_gradient(&fitted, &(OutputInfo){shape_of(input), input->dtype, input->device},
                         op->name, 0));
    return add_endpoint(roots, fitted, tangent);
}

static PyObject *record_formula(const Rule *rule, const Backward *backward) {
    SCOPED_SET(thread_state.tangent_levels, thread_state.tangent_levels - 1);
    SCOPED_SET(thread_state.grad_disabled, false);
    return rule->formula(backward);
}

static bool add_roots(Endpoints *roots, const Operator *op, const Rule *rule, Backward backward) {
    int at = 0;
    FOR_EACH_BIT (i, rule->inputs) {
        backward.needs |= (uint32_t)any_has_tangent(op, backward.args, 1u << i) << at++;
    }
    if (!backward.needs)
        return true;
    OWNED PyObject *value = TRY(record_formula(rule, &backward));
    at = 0;
    FOR_EACH_BIT (i, rule->inputs) {
        TensorList inputs = tensors_of(op, backward.args, i);
        for (int64_t k = 0; k < inputs.count; k++)
            TRY(add_root(roots, op, inputs.items[k],
                         PyTuple_CheckExact(value) ? tensors_at((Tensors *)value, at++)
                                                   : (Tensor *)value));
    }
    return true;
}

static bool pull_through(Endpoints roots, Endpoints weights) {
    SCOPED_SET(thread_state.tangent_levels, thread_state.tangent_levels - 1);
    bool records = !thread_state.grad_disabled;
    return !roots.count || run_backward(&(BackwardRequest){roots, weights, true, records, true});
}

static bool is_differentiable(const Operator *op, const Tensor *result, int64_t i) {
    return result && is_inexact(result->dtype) &&
           !(i < 32 && has_bit(op->derivative->constant_results, i));
}

static void free_list(Tensor ***items) { PyMem_Free(*items); }

// `results` is a tuple, in which some may be absent.
static bool give_tangents(const Operator *op, const Value *args, Tensors *results) {
    int64_t count = tensors_count(results);
    __attribute__((cleanup(free_list))) Tensor **items = PyMem_Calloc(2 * count + 1, sizeof *items);
    TRY(items || PyErr_NoMemory());
    Tensor **grads = items + count;
    OWNED Tensors *owner = TRY(tensors_new(count));
    ENDPOINTS(weights);
    for (int64_t i = 0; i < count; i++) {
        Tensor *result = items[i] = tensors_at(results, i);
        if (!is_differentiable(op, result, i))
            continue;
        TRY(tensors_put(owner, i, mt_zeros(shape_of(result), result->dtype, result->device)));
        grads[i] = tensors_at(owner, i);
        grads[i]->requires_grad = true;
        TRY(add_endpoint(&weights, grads[i], NULL));
    }
    if (!weights.count)
        return true;

    SCOPED_SET(thread_state.autocast_enabled, 0);
    ENDPOINTS(roots);
    for (int i = 0; i < op->derivative->n_rules; i++)
        TRY(add_roots(&roots, op, &op->derivative->rules[i],
                      (Backward){args, items, {grads, count}, 0}));
    TRY(pull_through(roots, weights));
    for (int64_t i = 0, next = 0; i < count; i++)
        if (grads[i])
            TRY(set_tangent(items[i], weights.items[next++].grad));
    return true;
}

// A result that shows an argument's memory without being a view, as detach()'s does, starts afresh.
static bool separate(const Operator *op, const Value *args, Tensor **result) {
    if (!has_tangent(*result))
        return true;
    FOR_EACH_TENSOR (t, op, args, op->tensors) {
        if (t == *result) {
            SCOPED_SET(thread_state.tangent_levels, thread_state.tangent_levels - 1);
            REPLACE(*result, TRY(op->derivative ? mt_alias(t) : tensor_alias(t)));
        }
    }
    return leave_tangent(*result);
}

static PyObject *call_making(const Operator *op, const Value *args) {
    OWNED PyObject *value = TRY(call_below(op, args, INTO_NEW));
    bool many = PyTuple_CheckExact(value);
    if (op->view || !(many || is_tensor(value)))
        return RETAIN(value);
    OWNED Tensors *results = TRY(many ? RETAIN((Tensors *)value) : PACK((Tensor *)value));
    for (int64_t i = 0; i < tensors_count(results); i++)
        if (is_tensor(results->ob_item[i]))
            TRY(separate(op, args, (Tensor **)&results->ob_item[i]));
    if (op->derivative && any_has_tangent(op, args, op->derivative->inputs))
        TRY(give_tangents(op, args, results));
    return Py_NewRef(many ? (PyObject *)results : results->ob_item[0]);
}

static Tensor *keep_old_value(Tensor *tensor, const void *target) {
    return may_overlap(tensor, target) ? mt_clone(tensor, FORMAT_PRESERVE) : RETAIN(tensor);
}

// The formulas are run on what the arguments were before the write.
static PyObject *call_overwriting(const Operator *op, const Value *args, Tensor *target) {
    MAPPED_ARGS(before);
    if (op->derivative)
        TRY(map_args(&before, op, args, op->tensors, keep_old_value, target));
    OWNED PyObject *result = TRY(call_below(op, args, INTO_NEW));
    if (op->derivative) {
        OWNED Tensors *results = TRY(PACK(target));
        TRY(give_tangents(op, before.args, results));
    } else if (has_tangent(target)) {
        TRY(set_tangent(target, NULL));
    }
    return RETAIN(result);
}

PyObject *call_with_tangents(const Operator *op, const Value *args, Into into) {
    bool reached =
        any_has_tangent(op, args, op->tensors) || (into.tensor && has_tangent(into.tensor));
    if (!reached || thread_state.inference)
        return call_below(op, args, into);
    if (into.form == FORM_IN_PLACE)
        return compute_then_write(op, args, into);
    if (into.form == FORM_NEW && !op->written)
        return call_making(op, args);
    if (into.form == FORM_NEW && op->self >= 0 && op->written == 1u << op->self &&
        !(op->written & op->lists))
        return call_overwriting(op, args, args[op->self].tensor);
    return fail(PyExc_NotImplementedError,
                "Trying to use forward AD with %s that does not support it because it %s", op->name,
                into.form == FORM_OUT ? "is an out= function" : "writes to several tensors");
}
