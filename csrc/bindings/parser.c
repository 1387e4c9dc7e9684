#include "bindings/parser.h"

PyTypeObject *generator_class;

static const char *const type_names[] = {
    [PARAM_TENSOR] = "Tensor",
    [PARAM_OPERAND] = "Tensor or Number",
    [PARAM_TENSORS] = "tuple of Tensors",
    [PARAM_OPTIONAL_TENSORS] = "tuple of Tensors",
    [PARAM_INT] = "int",
    [PARAM_BOOL] = "bool",
    [PARAM_FLOAT] = "float",
    [PARAM_INTS] = "tuple of ints",
    [PARAM_FLOATS] = "tuple of floats",
    [PARAM_SCALAR] = "Number",
    [PARAM_DTYPE] = "torch.dtype",
    [PARAM_DEVICE] = "torch.device",
    [PARAM_FORMAT] = "torch.memory_format",
    [PARAM_GENERATOR] = "torch.Generator",
    [PARAM_STRING] = "str",
    [PARAM_OBJECT] = "object",
};

// A keyword, and the parameter that it also stands for.
static const char *const synonyms[][2] = {
    {"input", "self"}, {"axis", "dim"}, {"keepdims", "keepdim"}, {"x", "self"},
    {"a", "self"},     {"x1", "self"},  {"x2", "other"},
};

const char *class_name(PyObject *object) {
    const char *name = Py_TYPE(object)->tp_name, *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static inline void *own(Parsed *parsed, void *object) {
    if (object)
        parsed->owned[parsed->n_owned++] = object;
    return object;
}

static inline Match match_tensor(Parsed *parsed, PyObject *object, Tensor **tensor) {
    if (Py_TYPE(object) != tensor_class) {
        if (!is_tensor(object))
            return MATCH_NO;
        parsed->saw_subclass = true;
    }
    *tensor = (Tensor *)object;
    return MATCH_YES;
}

static Match match_float(PyObject *object, double *value) {
    Scalar number;
    Match match = match_scalar(object, &number);
    if (match != MATCH_YES)
        return match;
    *value = scalar_as_double(number);
    return number.kind == KIND_COMPLEX ? MATCH_NO : MATCH_YES;
}

static void *reserve_items(Parsed *parsed, Py_ssize_t count) {
    if (count <= PARSED_NUMBERS - parsed->n_numbers) {
        parsed->n_numbers += (int)count;
        return parsed->numbers + parsed->n_numbers - count;
    }
    return PyByteArray_AS_STRING(
        TRY((PyObject *)own(parsed, PyByteArray_FromStringAndSize(NULL, count * 8))));
}

// With a `step` of 0, one object stands for all the items.
static Match match_numbers(Parsed *parsed, ParamType type, PyObject *const *objects,
                           Py_ssize_t count, int step, Value *value) {
    void *items = reserve_items(parsed, count);
    if (!items)
        return MATCH_ERROR;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *object = objects[i * step];
        Match match = type == PARAM_INTS ? match_int(object, (int64_t *)items + i)
                                         : match_float(object, (double *)items + i);
        if (match != MATCH_YES)
            return match;
    }
    value->ints = (IntList){items, count}; // a FloatList has the same layout
    return MATCH_YES;
}

static Match match_tensors(Parsed *parsed, ParamType type, PyObject *const *objects,
                           Py_ssize_t count, Value *value) {
    Tensor **items = reserve_items(parsed, count);
    if (!items)
        return MATCH_ERROR;
    for (Py_ssize_t i = 0; i < count; i++) {
        items[i] = NULL;
        if (!match_tensor(parsed, objects[i], &items[i]) &&
            !(type == PARAM_OPTIONAL_TENSORS && objects[i] == Py_None))
            return MATCH_NO;
    }
    value->tensors = (TensorList){items, count};
    return MATCH_YES;
}

static Match match_list(Parsed *parsed, const Param *param, PyObject *object, Value *value) {
    bool numbers = param->type == PARAM_INTS || param->type == PARAM_FLOATS;
    // A list is copied: converting an item, or another thread, could change it under us.
    if (PyList_Check(object) && !(object = own(parsed, PyList_AsTuple(object))))
        return MATCH_ERROR;
    if (!PyTuple_Check(object))
        return numbers && param->repeat && !PyBool_Check(object)
                   ? match_numbers(parsed, param->type, &object, param->repeat, 0, value)
                   : MATCH_NO;
    PyObject *const *objects = ((PyTupleObject *)object)->ob_item;
    return numbers ? match_numbers(parsed, param->type, objects, Py_SIZE(object), 1, value)
                   : match_tensors(parsed, param->type, objects, Py_SIZE(object), value);
}

static Match match_operand(Parsed *parsed, PyObject *object, Tensor **tensor) {
    Scalar number;
    if (match_tensor(parsed, object, tensor))
        return MATCH_YES;
    Match match = match_number(object, &number);
    return match == MATCH_YES ? matched_if((*tensor = own(parsed, wrap_number(number))) != NULL)
                              : match;
}

static Match match_bool(PyObject *object, int64_t *value) {
    if (!PyBool_Check(object) && (is_numpy_array(object) || numpy_dtype_of(object) != DTYPE_BOOL))
        return MATCH_NO;
    *value = object == Py_True || (object != Py_False && PyObject_IsTrue(object) > 0);
    return MATCH_YES;
}

static Value absent(ParamType type) {
    switch (type) {
    case PARAM_TENSORS:
    case PARAM_OPTIONAL_TENSORS:
    case PARAM_INTS:
    case PARAM_FLOATS: return (Value){.ints = NO_INTS};
    case PARAM_DEVICE: return (Value){.device = NO_DEVICE};
    case PARAM_OBJECT: return (Value){.object = Py_None};
    default: return (Value){.scalar = NO_SCALAR}; // the widest member, so all of the value is zero
    }
}

static inline Match match_value(Parsed *parsed, const Param *param, PyObject *object,
                                Value *value) {
    if (object == Py_None && param->optional) {
        *value = absent(param->type);
        return MATCH_YES;
    }
    value->optional_int.given = true; // an optional number keeps its value where a plain one does
    switch (param->type) {
    case PARAM_TENSOR: return match_tensor(parsed, object, &value->tensor);
    case PARAM_OPERAND: return match_operand(parsed, object, &value->tensor);
    case PARAM_INT: return PyBool_Check(object) ? MATCH_NO : match_int(object, &value->integer);
    case PARAM_BOOL: return match_bool(object, &value->integer);
    case PARAM_FLOAT: return match_float(object, &value->real);
    case PARAM_SCALAR: return match_scalar(object, &value->scalar);
    case PARAM_DTYPE: return match_dtype(object, &value->dtype);
    case PARAM_DEVICE: return match_device(object, &value->device);
    case PARAM_FORMAT: return match_format(object, &value->format);
    case PARAM_STRING:
        return PyUnicode_Check(object)
                   ? matched_if((value->string = PyUnicode_AsUTF8(object)) != NULL)
                   : MATCH_NO;
    case PARAM_GENERATOR:
        value->object = object;
        return generator_class && PyObject_TypeCheck(object, generator_class);
    case PARAM_OBJECT: value->object = object; return MATCH_YES;
    default: return match_list(parsed, param, object, value);
    }
}

#define MISMATCH(format, ...)                                                                      \
    (explain ? (set_error(PyExc_TypeError, "%s()" format, explain, __VA_ARGS__), MATCH_ERROR)      \
             : MATCH_NO)

static const char *public_name(const Param *param) {
    return strcmp(param->name, "self") == 0 ? "input" : param->name;
}

static int find_param(const Operator *op, const char *name) {
    for (int i = 0; i < op->n_params; i++)
        if (op->params[i].name[0] == name[0] && strcmp(op->params[i].name, name) == 0)
            return i;
    return -1;
}

static PyObject **find_slot(Parsed *parsed, const Overload *overload, PyObject **given,
                            const char *name) {
    int index = find_param(overload->op, name);
    if (index >= 0)
        return &given[index];
    if (overload->takes_out && strcmp(name, "out") == 0)
        return &parsed->out;
    if (overload->factory && strcmp(name, "requires_grad") == 0)
        return &parsed->requires_grad;
    if (overload->factory && strcmp(name, "layout") == 0)
        return &parsed->layout;
    if (overload->factory && strcmp(name, "pin_memory") == 0)
        return &parsed->pin_memory;
    for (int i = 0; i < COUNT_OF(synonyms); i++)
        if (strcmp(name, synonyms[i][0]) == 0 &&
            (index = find_param(overload->op, synonyms[i][1])) >= 0)
            return &given[index];
    return NULL;
}

static Match place_keywords(Parsed *parsed, const Overload *overload, const Call *call,
                            PyObject **given, const char *explain) {
    for (Py_ssize_t i = 0; i < keyword_count(call); i++) {
        const char *name = PyUnicode_AsUTF8(PyTuple_GET_ITEM(call->names, i));
        if (!name)
            return MATCH_ERROR;
        PyObject **slot = find_slot(parsed, overload, given, name);
        if (!slot)
            return MISMATCH(" got an unexpected keyword argument '%s'", name);
        if (*slot)
            return MISMATCH(" got multiple values for argument '%s'", name);
        *slot = call->args[call->count + i];
    }
    return MATCH_YES;
}

// Where the only positional parameter is a list of integers, they may be passed one by one. So may
// tensors, unless the function takes out=.
static int spread_param(const Overload *overload, const Call *call) {
    const Operator *op = overload->op;
    int skipped = call->self ? op->self : -1, index = skipped == 0;
    if (op->n_positional - (skipped >= 0) != 1)
        return -1;
    if (op->params[index].type == PARAM_TENSORS && !overload->takes_out)
        return (call->count ? is_tensor(call->args[0]) : !call->names) ? index : -1;
    bool possible = op->params[index].type == PARAM_INTS && call->count > 0;
    if (!possible || (call->count == 1 && (op->params[index].repeat || call->args[0] == Py_None)))
        return -1;
    return PyTuple_Check(call->args[0]) || PyList_Check(call->args[0]) ? -1 : index;
}

static COLD Match explain_type(const Param *param, PyObject *object, const char *explain) {
    if (PyTuple_Check(object) || PyList_Check(object))
        return MISMATCH(": argument '%s' must be %s, but got a %s with other contents",
                        public_name(param), type_names[param->type], class_name(object));
    return MISMATCH(": argument '%s' must be %s, not %s", public_name(param),
                    type_names[param->type], class_name(object));
}

Match parse_call(Parsed *parsed, const Overload *overload, const Call *call, const char *explain) {
    const Operator *op = overload->op;
    PyObject *given[MAX_PARAMS];
    int skipped = call->self ? op->self : -1, spread = spread_param(overload, call),
        room = op->n_positional - (skipped >= 0);
    parsed->out = parsed->layout = parsed->requires_grad = parsed->pin_memory = NULL;
    parsed->n_numbers = 0;
    if (call->count > room && spread < 0)
        return MISMATCH(" takes %d positional argument%s but %zd were given", room,
                        room == 1 ? "" : "s", call->count);
    for (int i = 0, next = 0; i < op->n_params; i++)
        given[i] = i == skipped                                 ? call->self
                   : i < op->n_positional && next < call->count ? call->args[next++]
                                                                : NULL;
    Match match = call->names ? place_keywords(parsed, overload, call, given, explain) : MATCH_YES;
    for (int i = 0; i < op->n_params && match == MATCH_YES; i++) {
        const Param *param = &op->params[i];
        if (i == spread && param->type == PARAM_TENSORS)
            match =
                match_tensors(parsed, PARAM_TENSORS, call->args, call->count, &parsed->values[i]);
        else if (i == spread)
            match =
                match_numbers(parsed, PARAM_INTS, call->args, call->count, 1, &parsed->values[i]);
        else if (given[i])
            match = match_value(parsed, param, given[i], &parsed->values[i]);
        else if (param->has_default)
            parsed->values[i] = param->fallback;
        else
            return MISMATCH(" missing a required argument: '%s'", public_name(param));
        if (match == MATCH_NO && explain)
            return i == spread && call->count > 1
                       ? MISMATCH(": argument '%s' must be %s, but got something else among them",
                                  param->name, type_names[param->type])
                       : explain_type(param, given[i], explain);
    }
    return match;
}
