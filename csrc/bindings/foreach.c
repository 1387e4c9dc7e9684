// The `_foreach_*` functions. Each runs an existing operator on the items of its list arguments,
// so devices, dtypes, autograd and errors are that operator's.
#include "generated/bindings/foreach.h"

#include "bindings/overrides.h"

/* op _list_norm(Tensor self, float ord=2, DType? dtype=None) -> Tensor
 *   forms: none
 *   is:    norm(self, ord, dtype=dtype)
 */

/* op _list_powsum(Tensor self, float ord=2, DType? dtype=None) -> Tensor
 *   forms: none
 */
static Tensor *power_sum(Tensor *self, double order, DType dtype) {
    dtype = dtype_or(dtype, self->dtype);
    if (!is_inexact(dtype))
        return fail(PyExc_RuntimeError,
                    "_foreach_powsum: Expected a floating point or complex tensor, but got %s",
                    dtype_name(dtype));
    OWNED Tensor *wide = TRY(mt_to_dtype(self, arithmetic_dtype(dtype), false, false, FORMAT_NONE));
    OWNED Tensor *sizes = TRY(mt_abs(wide));
    OWNED Tensor *exponent = TRY(wrap_number(scalar_float(order)));
    OWNED Tensor *powers = TRY(mt_pow(sizes, exponent));
    OWNED Tensor *total = TRY(mt_sum(powers, NO_INTS, DROP_DIM, DTYPE_NONE));
    return mt_to_dtype(total, real_dtype(dtype), false, false, FORMAT_NONE);
}

enum { MOST_PARAMS = 4 };
enum { NEW = 1, IN_PLACE = 2, BOTH = NEW | IN_PLACE };

// A parameter's names, each followed by a space, and the kinds of argument that it takes.
enum { LIST = 1, NUMBERS = 2, SHARED = 4, PACKED = 8, KEYWORD = 16 };
typedef struct {
    const char *names;
    int takes;
} ListParam;

typedef const ListParam Signature[MOST_PARAMS];

#define SELF {"self input ", LIST}
#define OTHER {"other scalar scalars ", LIST | NUMBERS | SHARED}
static Signature unary = {SELF};
static Signature binary = {SELF, OTHER};
static Signature scaled = {SELF, OTHER, {"alpha ", SHARED | KEYWORD}};
static Signature powers = {{"self input ", LIST | SHARED}, {"exponent ", LIST | NUMBERS | SHARED}};
static Signature blends = {SELF, {"tensors1 ", LIST}, {"weight weights ", LIST | NUMBERS | SHARED}};
static Signature ternary = {
    SELF, {"tensor1 ", LIST}, {"tensor2 ", LIST}, {"value scalars ", NUMBERS | SHARED | PACKED}};
static Signature norms = {SELF, {"ord ", SHARED}, {"dtype ", SHARED}};
static Signature copies = {SELF, {"src ", LIST}, {"non_blocking ", SHARED}};
static Signature clones = {SELF, {"memory_format ", SHARED | KEYWORD}};
static Signature products = {SELF, {"mat2 ", LIST}};

// The name, the forms, the signature, and two operators, of which the first that fits is run.
#define SAME(X, name, signature) X(name, BOTH, signature, name, name)
// clang-format off
#define FAMILIES(X) \
    SAME(X, abs, unary) SAME(X, acos, unary) SAME(X, asin, unary) SAME(X, atan, unary) \
    SAME(X, ceil, unary) SAME(X, cos, unary) SAME(X, cosh, unary) SAME(X, erf, unary) \
    SAME(X, erfc, unary) SAME(X, exp, unary) SAME(X, expm1, unary) SAME(X, floor, unary) \
    SAME(X, frac, unary) SAME(X, lgamma, unary) SAME(X, log, unary) SAME(X, log10, unary) \
    SAME(X, log1p, unary) SAME(X, log2, unary) SAME(X, neg, unary) SAME(X, reciprocal, unary) \
    SAME(X, round, unary) SAME(X, rsqrt, unary) SAME(X, sigmoid, unary) SAME(X, sign, unary) \
    SAME(X, sin, unary) SAME(X, sinh, unary) SAME(X, sqrt, unary) SAME(X, tan, unary) \
    SAME(X, tanh, unary) SAME(X, trunc, unary) \
    SAME(X, mul, binary) SAME(X, div, binary) SAME(X, clamp_min, binary) SAME(X, clamp_max, binary) \
    SAME(X, pow, powers) SAME(X, lerp, blends) SAME(X, addcmul, ternary) SAME(X, addcdiv, ternary) \
    X(add, BOTH, scaled, add, add_scaled) \
    X(sub, BOTH, scaled, sub, sub_scaled) \
    X(maximum, BOTH, binary, maximum, clamp_min) \
    X(minimum, BOTH, binary, minimum, clamp_max) \
    X(max, NEW, unary, max, max) \
    X(norm, NEW, norms, _list_norm, _list_norm) \
    X(powsum, NEW, norms, _list_powsum, _list_powsum) \
    X(clone, NEW, clones, clone, clone) \
    X(mm, NEW, products, mm, mm) \
    X(copy, IN_PLACE, copies, copy_, copy_) \
    X(zero, IN_PLACE, unary, zero_, zero_)
// clang-format on

typedef struct {
    const char *names[2]; // of the form that makes new tensors, and of the one in place
    const ListParam *params;
    const Operator *operators[2];
} Family;

// The arguments of one call. A list is held as a tuple, so that it cannot change meanwhile.
typedef struct {
    const char *name;
    const ListParam *params;
    PyObject *given[MOST_PARAMS], *lists[MOST_PARAMS];
    Py_ssize_t count, length; // of the parameters up to the last one given, and of each list
} Arguments;

static void release_arguments(Arguments *arguments) {
    for (int k = 0; k < MOST_PARAMS; k++)
        Py_XDECREF(arguments->lists[k]);
}

static bool is_named(const ListParam *param, const char *keyword) {
    size_t length = strlen(keyword);
    for (const char *name = param->names; name && *name; name = strchr(name, ' ') + 1)
        if (strncmp(name, keyword, length) == 0 && name[length] == ' ')
            return true;
    return false;
}

static bool place_arguments(Arguments *a, const Call *call) {
    for (Py_ssize_t i = 0; i < call->count + keyword_count(call); i++) {
        Py_ssize_t k = i;
        if (i >= call->count) {
            const char *keyword =
                TRY(PyUnicode_AsUTF8(PyTuple_GET_ITEM(call->names, i - call->count)));
            for (k = 0; k < MOST_PARAMS && !is_named(&a->params[k], keyword);)
                k++;
            if (k == MOST_PARAMS || a->given[k])
                return fail(PyExc_TypeError, "%s() got an unexpected or repeated argument '%s'",
                            a->name, keyword);
        } else if (k == MOST_PARAMS || !a->params[k].names || (a->params[k].takes & KEYWORD)) {
            return fail(PyExc_TypeError, "%s() takes %zd positional arguments but %zd were given",
                        a->name, k, call->count);
        }
        a->given[k] = call->args[i];
        a->count = max_int(a->count, k + 1);
    }
    return true;
}

static bool refuse_argument(const Arguments *a, int k) {
    const ListParam *param = &a->params[k];
    return fail(PyExc_TypeError, "%s(): argument '%.*s' must be %s, but got this %s", a->name,
                (int)strcspn(param->names, " "), param->names,
                param->takes & NUMBERS ? "one operand, or a list of one kind of them"
                : param->takes & LIST  ? "a list of Tensors"
                                       : "one value",
                class_name(a->given[k]));
}

// Notes the argument's items if it has one for each tensor, and checks it.
static bool sort_argument(Arguments *a, int k) {
    PyObject *given = a->given[k];
    int takes = a->params[k].takes;
    if (is_tensor(given) && (takes & PACKED)) {
        if (((Tensor *)given)->ndim != 1)
            return fail(PyExc_RuntimeError,
                        "%s: Expected packed scalar Tensor to be of dimension 1, but got shape %s",
                        a->name, SHAPE_TEXT((Tensor *)given));
        OWNED PyObject *numbers = TRY(PyObject_CallMethod(given, "tolist", NULL));
        a->lists[k] = TRY(PySequence_Tuple(numbers));
    } else if (PyList_Check(given) || PyTuple_Check(given)) {
        a->lists[k] = TRY(PySequence_Tuple(given));
    } else if (!(takes & SHARED)) {
        return refuse_argument(a, k);
    } else {
        return !is_tensor(given) || ((Tensor *)given)->ndim == 0 ||
               fail(PyExc_RuntimeError,
                    "%s: scalar tensor expected to be 0 dim but it has shape %s", a->name,
                    SHAPE_TEXT((Tensor *)given));
    }
    Py_ssize_t length = Py_SIZE(a->lists[k]);
    for (Py_ssize_t i = 0; i < length; i++) {
        Scalar number;
        PyObject *item = PyTuple_GET_ITEM(a->lists[k], i);
        if (!((takes & LIST) && is_tensor(item)) &&
            !((takes & NUMBERS) && TRY_INT(match_scalar(item, &number))))
            return refuse_argument(a, k);
    }
    if (length == 0 && a->length == 0)
        return fail(PyExc_RuntimeError, "%s: Tensor list must have at least one tensor.", a->name);
    if (a->length && length != a->length)
        return fail(PyExc_RuntimeError,
                    "%s: Tensor lists must have the same number of tensors, and as many scalars, "
                    "got %zd and %zd",
                    a->name, a->length, length);
    a->length = length;
    return true;
}

static PyObject *run_item(const Family *family, const Arguments *a, Py_ssize_t i, bool in_place) {
    PyObject *items[MOST_PARAMS];
    for (int k = 0; k < a->count; k++)
        items[k] = a->lists[k] ? PyTuple_GET_ITEM(a->lists[k], i) : a->given[k];
    __attribute__((cleanup(parsed_release))) Parsed parsed;
    parsed.n_owned = 0;
    const Operator *op = NULL;
    for (int n = 0; !op; n++) { // the second attempt raises if it does not fit
        Operator positional = *family->operators[n];
        positional.n_positional = positional.n_params;
        if (TRY_INT(parse_call(&parsed, &(Overload){.op = &positional},
                               &(Call){NULL, items, a->count, NULL}, n ? a->name : NULL)))
            op = family->operators[n];
    }
    bool over_self = in_place && !op->written;
    return call_operator(op, parsed.values,
                         over_self ? (Into){FORM_IN_PLACE, parsed.values[0].tensor} : INTO_NEW);
}

// The form in place returns its list.
static PyObject *call_foreach(const Family *family, bool in_place, PyObject *const *args,
                              Py_ssize_t count, PyObject *names) {
    const Call call = {NULL, args, count, names};
    __attribute__((cleanup(release_arguments))) Arguments a = {.name = family->names[in_place],
                                                               .params = family->params};
    if (is_overridden(&call)) {
        OWNED PyObject *space = TRY(namespace_object("mytorch"));
        OWNED PyObject *function = TRY(PyObject_GetAttrString(space, a.name));
        return call_overrides(function, &call);
    }
    TRY(place_arguments(&a, &call));
    for (int k = 0; k < a.count; k++)
        TRY(!a.given[k] || sort_argument(&a, k));
    if (!a.given[0] || !a.length || (in_place && !a.lists[0]))
        return fail(PyExc_TypeError, "%s(): argument 'self' must be a list of Tensors", a.name);
    OWNED Tensors *results = TRY(tensors_new(a.length));
    for (Py_ssize_t i = 0; i < a.length; i++)
        TRY(tensors_put(results, i, (Tensor *)run_item(family, &a, i, in_place)));
    return Py_NewRef(in_place ? a.given[0] : (PyObject *)results);
}

#define ENTRY(name, suffix, in_place)                                                              \
    static PyObject *name##suffix(PyObject *self UNUSED, PyObject *const *args, Py_ssize_t count,  \
                                  PyObject *names) {                                               \
        return call_foreach(&name##_family, in_place, args, count, names);                         \
    }
#define DEFINE(name, forms, signature, first, second)                                              \
    extern const Operator operator_##first, operator_##second;                                     \
    static const Family name##_family = {{"_foreach_" #name, "_foreach_" #name "_"},               \
                                         signature,                                                \
                                         {&operator_##first, &operator_##second}};                 \
    ENTRY(name, _each, false)                                                                      \
    ENTRY(name, _each_in_place, true)
FAMILIES(DEFINE)

// A form that does not exist has no name.
#define DOC "The operator of this name, for each item of the lists. Other arguments are shared."
#define METHODS(name, forms, ...)                                                                  \
    FAST_CALL((forms) & NEW ? "_foreach_" #name : NULL, name##_each, DOC),                         \
        FAST_CALL((forms) & IN_PLACE ? "_foreach_" #name "_" : NULL, name##_each_in_place, DOC),

MODULE_SETUP(foreach) {
    static PyMethodDef definitions[] = {FAMILIES(METHODS)};
    OWNED PyObject *space = TRY(namespace_object("mytorch"));
    OWNED PyObject *all = TRY(PyObject_GetAttrString(space, "__all__"));
    OWNED PyObject *home = TRY(PyUnicode_FromString("mytorch"));
    for (int i = 0; i < COUNT_OF(definitions); i++) {
        if (!definitions[i].ml_name)
            continue;
        OWNED PyObject *name = TRY(PyUnicode_FromString(definitions[i].ml_name));
        OWNED PyObject *function = TRY(PyCFunction_NewEx(&definitions[i], space, home));
        TRY_INT(PyObject_SetAttr(space, name, function));
        TRY_INT(PyList_Append(all, name));
    }
    return true;
}

#include "generated/bindings/foreach.inc"
