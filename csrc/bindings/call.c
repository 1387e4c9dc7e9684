// From a Python call to an operator: choose the overload, honour overrides, finish the result.
#include "bindings/overrides.h"
#include "tensor/attribute.h"
#include "tensor/transfer.h"

static bool is_given(PyObject *option) { return option && option != Py_None; }

static bool check_factory_options(const char *name, const Parsed *parsed) {
    if (is_given(parsed->layout))
        TRY(check_layout(name, parsed->layout));
    if (is_given(parsed->requires_grad) && !PyBool_Check(parsed->requires_grad))
        return fail(PyExc_TypeError, "%s(): argument 'requires_grad' must be bool, not %s", name,
                    class_name(parsed->requires_grad));
    if (is_given(parsed->pin_memory) && !PyBool_Check(parsed->pin_memory))
        return fail(PyExc_TypeError, "%s(): argument 'pin_memory' must be bool, not %s", name,
                    class_name(parsed->pin_memory));
    if (parsed->pin_memory == Py_True && is_given(parsed->out))
        return fail(PyExc_RuntimeError, "%s(): 'pin_memory' and 'out' arguments are incompatible",
                    name);
    return true;
}

static COLD PyObject *in_pinned_memory(const char *name, Tensor *made, bool has_values) {
    if (made->device.type != DEVICE_CPU)
        return fail(PyExc_RuntimeError, "%s(): Only dense CPU tensors can be pinned, not one on %s",
                    name, device_text(made->device).text);
    OWNED Tensor *pinned = TRY(tensor_empty_pinned(shape_of(made), made->strides, made->dtype));
    if (has_values)
        memcpy(TRY(tensor_mutable_data(pinned)), TRY(tensor_data(made)), pinned->reach);
    return Py_NewRef(pinned);
}

// A tensor, or for several results a tuple of them.
static PyObject *out_argument(const Overload *overload, Parsed *parsed) {
    const Operator *op = overload->op;
    PyObject *out = parsed->out;
    if (is_tensor(out)) {
        // Where the result's dtype is the caller's choice, `out` makes that choice.
        for (int i = 0; i < op->n_params; i++) {
            Value *value = &parsed->values[i];
            if (op->params[i].type == PARAM_DTYPE && value->dtype &&
                value->dtype != ((Tensor *)out)->dtype)
                return fail(PyExc_RuntimeError, "%s(): dtype is %s, but out has dtype %s", op->name,
                            dtype_name(value->dtype), dtype_name(((Tensor *)out)->dtype));
            if (op->params[i].type == PARAM_DTYPE)
                value->dtype = ((Tensor *)out)->dtype;
            else if (op->params[i].type == PARAM_DEVICE)
                value->device = device_or(value->device, ((Tensor *)out)->device);
        }
        return Py_NewRef(out);
    }
    bool collection = !op->takes_into && (PyTuple_Check(out) || PyList_Check(out));
    OWNED PyObject *tuple = collection ? TRY(PySequence_Tuple(out)) : NULL;
    for (Py_ssize_t i = 0; collection && i < Py_SIZE(tuple); i++)
        collection = is_tensor(PyTuple_GET_ITEM(tuple, i));
    return collection ? Py_NewRef(tuple)
                      : fail(PyExc_TypeError, "%s(): argument 'out' must be Tensor, not %s",
                             op->name, class_name(out));
}

static inline PyObject *run(const Overload *overload, Parsed *parsed) {
    const Operator *op = overload->op;
    if (overload->factory)
        TRY(check_factory_options(op->name, parsed));
    OWNED PyObject *out = is_given(parsed->out) ? TRY(out_argument(overload, parsed)) : NULL;
    Into into = out                  ? (Into){FORM_OUT, (Tensor *)out}
                : overload->in_place ? (Into){FORM_IN_PLACE, parsed->values[op->self].tensor}
                                     : INTO_NEW;
    PyObject *result = TRY(op->plain ? call_body(op, parsed->values, into, &thread_state)
                                     : call_operator(op, parsed->values, into));
    if (UNLIKELY(parsed->pin_memory == Py_True)) {
        REPLACE(result, in_pinned_memory(op->name, (Tensor *)result, !strstr(op->name, "empty")));
        TRY(result);
    }
    if (UNLIKELY(parsed->requires_grad == Py_True) && !set_requires_grad((Tensor *)result, true))
        Py_CLEAR(result);
    else if (overload->named)
        REPLACE(result, name_fields(overload->named, result));
    return result;
}

static bool append(PyObject **text, PyObject *piece) {
    PyUnicode_AppendAndDel(text, piece);
    return *text;
}

static COLD PyObject *explain_mismatch(const Binding *binding, const Call *call) {
    if (binding->count == 1) {
        __attribute__((cleanup(parsed_release))) Parsed parsed = {0};
        TRY_INT(parse_call(&parsed, binding->overloads, call, binding->name));
    }
    OWNED PyObject *text = TRY(PyUnicode_FromFormat(
        "%s() received an invalid combination of arguments - got (", binding->name));
    for (Py_ssize_t i = 0; i < call->count + keyword_count(call); i++) {
        const char *comma = i ? ", " : "", *type = class_name(call->args[i]);
        TRY(append(&text, i < call->count
                              ? PyUnicode_FromFormat("%s%s", comma, type)
                              : PyUnicode_FromFormat("%s%U=%s", comma,
                                                     PyTuple_GET_ITEM(call->names, i - call->count),
                                                     type)));
    }
    TRY(append(&text, PyUnicode_FromString("), but expected one of:")));
    for (int i = 0; i < binding->count; i++)
        TRY(append(&text, PyUnicode_FromFormat("\n * %s", binding->overloads[i].op->signature)));
    PyErr_SetObject(PyExc_TypeError, text);
    return NULL;
}

static COLD PyObject *hand_over(const Binding *binding, const Call *call) {
    if (call->self)
        return call_method_overrides(binding->name, call);
    OWNED PyObject *space = TRY(namespace_object(binding->module));
    OWNED PyObject *function = TRY(attribute_of(space, binding->name));
    return call_overrides(function, call);
}

// Functions of _C itself, and settings such as the grad mode, are not part of the tensor API.
static bool is_overridable(const Binding *binding) {
    const Overload *first = binding->overloads;
    return strcmp(binding->module, "_C") != 0 &&
           (!first->op->plain || first->op->tensors || first->factory);
}

// The parser does not look at `object` parameters, so an overrider there shows as a failure.
static COLD PyObject *retry(const Binding *binding, const Call *call) {
    bool is_public = strcmp(binding->module, "_C") != 0;
    return is_public && failed_on_override(call) ? hand_over(binding, call) : NULL;
}

static inline PyObject *call_binding(const Binding *binding, const Call *call) {
    if (UNLIKELY(has_function_mode()) && is_overridable(binding))
        return hand_over(binding, call);
    __attribute__((cleanup(parsed_release))) Parsed parsed;
    parsed.n_owned = 0;
    parsed.saw_subclass = false;
    for (int i = 0; i < binding->count; i++) {
        Match match = TRY_INT(parse_call(&parsed, &binding->overloads[i], call, NULL));
        if (match == MATCH_NO) {
            parsed_release(&parsed);
            continue;
        }
        if ((parsed.saw_subclass || parsed.out) && is_overridden(call) && is_overridable(binding))
            return hand_over(binding, call);
        PyObject *result = run(&binding->overloads[i], &parsed);
        return LIKELY(result) ? result : retry(binding, call);
    }
    return is_overridden(call) && is_overridable(binding) ? hand_over(binding, call)
                                                          : explain_mismatch(binding, call);
}

PyObject *call_function(const Binding *binding, PyObject *const *args, Py_ssize_t count,
                        PyObject *names) {
    return call_binding(binding, &(Call){NULL, args, count, names});
}

PyObject *call_method(const Binding *binding, PyObject *self, PyObject *const *args,
                      Py_ssize_t count, PyObject *names) {
    return call_binding(binding, &(Call){self, args, count, names});
}

// Overriders see an attribute's access as a call of its descriptor's method.
static COLD PyObject *hand_over_property(const Property *property, const char *method,
                                         PyObject *self, PyObject *value) {
    OWNED PyObject *descriptor = TRY(attribute_of((PyObject *)&TensorBaseType, property->name));
    OWNED PyObject *function = TRY(attribute_of(descriptor, method));
    return call_overrides(function, &(Call){self, &value, value != NULL, NULL});
}

PyObject *get_property(PyObject *self, void *closure) {
    const Property *property = closure;
    if (UNLIKELY(has_override(self) || has_function_mode()))
        return hand_over_property(property, "__get__", self, NULL);
    return property->get((Tensor *)self);
}

int set_property(PyObject *self, PyObject *value, void *closure) {
    const Property *property = closure;
    if (LIKELY(!has_override(self) && !has_function_mode()))
        return property->set((Tensor *)self, value) ? 0 : -1;
    OWNED PyObject *result =
        hand_over_property(property, value ? "__set__" : "__delete__", self, value);
    return result ? 0 : -1;
}
