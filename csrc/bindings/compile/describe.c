// A tape as Python data, from which python/mytorch/compiler/_graphs.py builds a graph.
#include "generated/bindings/compile/describe.h"

#include "bindings/parser.h"
#include "ops/deferral/tape.h"

static const char PRIMITIVE[] = "mytorch.primitive";

static PyObject *or_none(void *object) { return Py_NewRef(object ? (PyObject *)object : Py_None); }

static PyObject *list_object(ParamType type, const Value *value) {
    if (value->ints.count < 0)
        Py_RETURN_NONE;
    OWNED PyObject *list = TRY(PyList_New(value->ints.count));
    for (int64_t i = 0; i < value->ints.count; i++)
        PyList_SET_ITEM(list, i,
                        TRY(type == PARAM_INTS     ? PyLong_FromLongLong(value->ints.items[i])
                            : type == PARAM_FLOATS ? PyFloat_FromDouble(value->floats.items[i])
                                                   : or_none(value->tensors.items[i])));
    return Py_NewRef(list);
}

static PyObject *argument_object(const Param *param, const Value *value) {
    bool numeric =
        param->type == PARAM_INT || param->type == PARAM_BOOL || param->type == PARAM_FLOAT;
    bool given = !param->optional || (numeric && value->optional_int.given);
    switch (param->type) {
    case PARAM_TENSOR:
    case PARAM_OPERAND: return or_none(value->object);
    case PARAM_INT: return given ? PyLong_FromLongLong(value->integer) : or_none(NULL);
    case PARAM_BOOL: return given ? PyBool_FromLong(value->integer) : or_none(NULL);
    case PARAM_FLOAT: return given ? PyFloat_FromDouble(value->real) : or_none(NULL);
    case PARAM_SCALAR: return value->scalar.kind ? scalar_to_python(value->scalar) : or_none(NULL);
    case PARAM_DTYPE: return value->dtype ? dtype_object(value->dtype) : or_none(NULL);
    case PARAM_DEVICE: return value->device.type ? device_object(value->device) : or_none(NULL);
    case PARAM_FORMAT: return value->format ? format_object(value->format) : or_none(NULL);
    case PARAM_STRING: return value->string ? PyUnicode_FromString(value->string) : or_none(NULL);
    default: return list_object(param->type, value);
    }
}

// Each is (name, value, default or Ellipsis, whether it takes only tensors).
static PyObject *describe_arguments(const Operator *op, const Decoded *decoded,
                                    PyObject *const *operands) {
    OWNED PyObject *arguments = TRY(PyList_New(op->n_params));
    for (int i = 0; i < op->n_params; i++) {
        const Param *param = &op->params[i];
        OWNED PyObject *value =
            TRY(param->type == PARAM_SCALAR ? or_none(operands[decoded->numbers[i]])
                                            : argument_object(param, &decoded->args[i]));
        OWNED PyObject *fallback = TRY(param->has_default ? argument_object(param, &param->fallback)
                                                          : Py_NewRef(Py_Ellipsis));
        bool strict = has_bit(op->tensors, i) && param->type != PARAM_OPERAND;
        PyList_SET_ITEM(arguments, i,
                        TRY(Py_BuildValue("sOOi", param->name, value, fallback, strict)));
    }
    return Py_NewRef(arguments);
}

static PyObject *describe_steps(const Tape *tape, PyObject *const *operands) {
    __attribute__((cleanup(decoded_free))) Decoded decoded = {0};
    OWNED PyObject *steps = TRY(PyList_New(tape->steps.count));
    for (int64_t i = 0; i < tape->steps.count; i++) {
        const Step *step = &tape->steps.items[i];
        const Operator *op = step->op;
        TRY(decode_step(tape, step, operands, &decoded));
        OWNED PyObject *handle = TRY(PyCapsule_New((void *)op, PRIMITIVE, NULL));
        OWNED PyObject *arguments = TRY(describe_arguments(op, &decoded, operands));
        OWNED PyObject *results = TRY(ints_tuple((IntList){decoded.results, step->n_results}));
        PyList_SET_ITEM(
            steps, i,
            TRY(Py_BuildValue("OssiiiOOi", handle, op->name, op->signature, op->n_positional,
                              op->view, step->in_place, arguments, results, step->gives_tuple)));
    }
    return Py_NewRef(steps);
}

static PyObject *describe_values(const Tape *tape) {
    OWNED PyObject *values = TRY(PyList_New(tape->values.count));
    for (int64_t i = 0; i < tape->values.count; i++) {
        const TapeValue *value = &tape->values.items[i];
        const Block *block = &tape->blocks.items[value->block];
        OWNED Tensor *outline = TRY(tensor_empty_strided(
            value_sizes(tape, value), value_strides(tape, value).items, value->dtype, META_DEVICE));
        OWNED PyObject *device = TRY(device_object(value->device));
        PyList_SET_ITEM(
            values, i,
            TRY(Py_BuildValue("OOii", outline, device, value->is_input, block->is_written)));
    }
    return Py_NewRef(values);
}

/* def describe_tape(object operand) -> Any
 *   The values, steps and outputs of the tape that is being run. `operand(i)` stands for value i,
 *   and for a negative i, for number ~i.
 *   module: compile
 */
static PyObject *describe_tape(PyObject *operand) {
    const Tape *tape = running_tape();
    if (!tape)
        return fail(PyExc_RuntimeError, "no tape is being run");
    __attribute__((cleanup(operands_free))) Operands operands = {0};
    TRY(operands_init(&operands, tape));
    for (int64_t i = 0; i < tape->values.count; i++)
        operands.at[i] = TRY(PyObject_CallFunction(operand, "l", i));
    for (int64_t i = 0; i < tape->numbers.count; i++)
        operands.at[FIRST_NUMBER - i] = TRY(PyObject_CallFunction(operand, "l", ~i));
    OWNED PyObject *values = TRY(describe_values(tape));
    OWNED PyObject *steps = TRY(describe_steps(tape, operands.at));
    OWNED PyObject *outputs = TRY(PyList_New(0));
    for (int64_t i = 0; i < tape->blocks.count; i++)
        if (is_output(&tape->blocks.items[i]))
            TRY_INT(PyList_Append(outputs, operands.at[tape->blocks.items[i].root]));
    return PyTuple_Pack(3, values, steps, outputs);
}

/* def call_primitive(object handle, bool in_place, object args) -> Any
 *   Calls an operator of a tape that has no public name. It takes every argument by position, and
 *   numbers in place of tensors.
 *   module: compile
 */
static PyObject *call_primitive(PyObject *handle, bool in_place, PyObject *args) {
    const Operator *op = TRY(PyCapsule_GetPointer(handle, PRIMITIVE));
    if (!PyTuple_Check(args))
        return fail(PyExc_TypeError, "the arguments must be a tuple");
    Param params[MAX_PARAMS];
    for (int i = 0; i < op->n_params; i++) {
        params[i] = op->params[i];
        params[i].type = params[i].type == PARAM_TENSOR ? PARAM_OPERAND : params[i].type;
    }
    Operator lenient = *op;
    lenient.params = params;
    lenient.n_positional = op->n_params;
    __attribute__((cleanup(parsed_release))) Parsed parsed = {0};
    Call call = {NULL, ((PyTupleObject *)args)->ob_item, PyTuple_GET_SIZE(args), NULL};
    TRY_INT(parse_call(&parsed, &(Overload){.op = &lenient}, &call, op->name));
    if (in_place && op->self < 0)
        return fail(PyExc_TypeError, "%s has no in-place form", op->name);
    return call_operator(op, parsed.values,
                         in_place ? (Into){FORM_IN_PLACE, parsed.values[op->self].tensor}
                                  : INTO_NEW);
}

#include "generated/bindings/compile/describe.inc"
