// The tables that the generator writes for each declaration, and the one function that runs them.
#pragma once

#include "amp/autocast.h"
#include "autograd/node.h"
#include "tensor/tuple.h"

#define MAX_PARAMS 24

typedef struct Generator Generator;

typedef struct {
    int64_t value;
    bool given;
} OptionalInt; // also an optional bool

typedef struct {
    double value;
    bool given;
} OptionalFloat;

// An optional list that was not given has a count of -1.
typedef struct {
    const double *items;
    int64_t count;
} FloatList;

#define SOME_INT(v) ((OptionalInt){(v), true})
#define NO_INT ((OptionalInt){0})
#define SOME_FLOAT(v) ((OptionalFloat){(v), true})
#define NO_FLOAT ((OptionalFloat){0})
#define NO_FLOATS ((FloatList){NULL, -1})

static inline int64_t int_or(OptionalInt given, int64_t fallback) {
    return given.given ? given.value : fallback;
}
static inline double float_or(OptionalFloat given, double fallback) {
    return given.given ? given.value : fallback;
}

// One argument. It borrows whatever it points to.
typedef union {
    Tensor *tensor;
    TensorList tensors;
    int64_t integer; // also a bool
    OptionalInt optional_int;
    double real;
    OptionalFloat optional_float;
    IntList ints;
    FloatList floats;
    Scalar scalar;
    DType dtype;
    Device device;
    MemoryFormat format;
    Generator *generator;
    const char *string;
    PyObject *object;
} Value;

typedef enum __attribute__((packed)) {
    PARAM_TENSOR,
    PARAM_OPERAND, // a tensor, or a number that the parser wraps in one
    PARAM_TENSORS,
    PARAM_OPTIONAL_TENSORS,
    PARAM_INT,
    PARAM_BOOL,
    PARAM_FLOAT,
    PARAM_INTS,
    PARAM_FLOATS,
    PARAM_SCALAR,
    PARAM_DTYPE,
    PARAM_DEVICE,
    PARAM_FORMAT,
    PARAM_GENERATOR,
    PARAM_STRING,
    PARAM_OBJECT,
} ParamType;

typedef struct {
    const char *name;
    ParamType type;
    bool optional; // None is accepted
    bool has_default;
    uint8_t repeat; // a list may be given as one number, which stands for this many
    Value fallback;
} Param;

// Where a result goes: to a new tensor, over the `self` argument, or to an `out=` argument.
typedef enum { FORM_NEW, FORM_IN_PLACE, FORM_OUT } Form;

typedef struct {
    Form form;
    Tensor *tensor; // for the out= form of an operator with several results, a tuple
} Into;

#define INTO_NEW ((Into){FORM_NEW, NULL})

// What a derivative's formula can see. Only what it names has been saved.
typedef struct {
    const Value *args;
    Tensor *const *results;
    TensorList grads;
    uint32_t needs; // which of the formula's inputs need a gradient, in their order
} Backward;

// `x.device` in a formula, where x may be an outline.
static inline Device home_of(const Tensor *t) {
    return is_meta(t) && !t->storage->deleter && t->storage->context
               ? *(Device *)t->storage->context
               : t->device;
}

// One `d` line. The masks have a bit per parameter, or per result.
typedef struct {
    uint32_t inputs, saves, outlines, saves_results;
    PyObject *(*formula)(const Backward *backward); // a tensor, or a tuple with one per input
} Rule;

typedef struct {
    NodeClass node;
    const struct Operator *op;
    const Rule *rules;
    int n_rules;
    uint32_t inputs;           // the parameters that have a rule
    uint32_t constant_results; // results without a gradient
} Derivative;

typedef struct Operator {
    const char *name, *signature;
    const Param *params;
    uint8_t n_params, n_positional;
    int8_t self;                      // the parameter that a method's object fills, or -1
    uint32_t tensors, lists, written; // parameters, as masks
    bool plain;                       // a `def`: the body runs with no dispatch at all
    bool composite;                   // made of other operators, which record themselves
    bool view;                        // the results show the data of `self`
    bool keeps_bits;                  // the body handles pending conjugation and negation itself
    bool takes_into;                  // the body writes in-place and out= results itself
    CastPolicy autocast[DEVICE_CUDA + 1];
    PyObject *(*body)(const Value *args, Into into);
    Derivative *derivative;            // NULL: the results have no gradient
    const struct Pointwise *pointwise; // if that is all its body does
} Operator;

// An attribute of tensors.
typedef struct {
    const char *name;
    PyObject *(*get)(Tensor *self);
    bool (*set)(Tensor *self, PyObject *value); // `value` is NULL for `del`
} Property;

// Autocast, pending bits, the body, and the record for autograd. Every call passes through here.
PyObject *call_operator(const Operator *op, const Value *args, Into into);

// ops/deferral/: runs the body under `compile`, or puts it on the tape.
PyObject *defer_body(const Operator *op, const Value *args, Into into);

static inline PyObject *call_body(const Operator *op, const Value *args, Into into,
                                  const ThreadState *state) {
    return UNLIKELY(state->deferring) ? defer_body(op, args, into) : op->body(args, into);
}

// The tensors of parameter `i`, whether it takes one or a list. An item may be NULL.
static inline TensorList tensors_of(const Operator *op, const Value *args, int64_t i) {
    return has_bit(op->lists, i) ? args[i].tensors : (TensorList){&args[i].tensor, 1};
}

// Runs the statement for each tensor that is present among the parameters in `mask`.
#define FOR_EACH_TENSOR(t, op, args, mask)                                                         \
    FOR_EACH_BIT (t##_param, mask)                                                                 \
        for (TensorList t##_left = tensors_of(op, args, t##_param); t##_left.count > 0;            \
             t##_left.count--, t##_left.items++)                                                   \
            for (Tensor *t = *t##_left.items; t; t = NULL)

static inline bool any_needs_grad(const Operator *op, const Value *args, uint32_t mask) {
    FOR_EACH_TENSOR (t, op, args, mask) {
        if (needs_grad(t))
            return true;
    }
    return false;
}

// arguments.c: a copy of the arguments in which tensors have been replaced.

typedef struct {
    Value args[MAX_PARAMS];
    Tensors *owner;
} MappedArgs;

static inline void mapped_args_free(MappedArgs *mapped) { Py_XDECREF(mapped->owner); }

#define MAPPED_ARGS(name)                                                                          \
    __attribute__((cleanup(mapped_args_free))) MappedArgs name;                                    \
    name.owner = NULL

typedef Tensor *(*TensorMap)(Tensor *tensor, const void *context);
bool map_args(MappedArgs *mapped, const Operator *op, const Value *args, uint32_t mask,
              TensorMap map, const void *context);
PyObject *call_with_autocast(const Operator *op, const Value *args, DeviceType device);

// forms.c: in-place and out= forms for a body that only makes new tensors.

PyObject *compute_then_write(const Operator *op, const Value *args, Into into);
bool refuse_out_with_grad(const Operator *op);

// Makes `into.tensor` fit for a result, or refuses. An out= tensor is resized, to `strides` if given.
bool prepare_target(const char *name, Into into, IntList sizes, const int64_t *strides, DType dtype,
                    Device device);

// forward.c: a primitive's call while forward-mode differentiation is active.

PyObject *call_with_tangents(const Operator *op, const Value *args, Into into);

// record.c

// A node with its edges, saved inputs and room for one output.
// `overwritten` is the argument that the body will write.
Node *record_inputs(const Operator *op, const Value *args, Tensor *overwritten);
bool record_saved_results(Node *node, TensorList results);
bool run_derivative(Node *node, Tensor **grads, const bool *wanted, Tensor **results);

// The tensor saved for a parameter or for "result". NULL, with no exception, if there is none.
PyObject *saved_by_name(Node *node, const char *name);
