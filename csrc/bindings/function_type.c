// The C base of a custom Function's `ctx`.
#include "generated/bindings/function_type.h"

#include <structmember.h>

#include "autograd/function.h"
#include "bindings/parser.h"

/* stub
 * class _FunctionBase(Node):
 *     needs_input_grad: tuple[builtins.bool, ...]
 *     saved_tensors: tuple[Any, ...]
 */

static PyObject *saved_tensors(PyObject *self, void *unused UNUSED) {
    Node *node = (Node *)self;
    OWNED Tensors *tensors = TRY(tensors_new(node->n_saved));
    for (int i = 0; i < tensors_count(tensors); i++) {
        Tensor *tensor;
        TRY(saved_expose(&node->saved[i], node, &tensor));
        tensors_put(tensors, i, tensor);
    }
    return Py_NewRef(tensors);
}

static int traverse(PyObject *self, visitproc visit, void *arg) {
    FunctionContext *ctx = (FunctionContext *)self;
    Py_VISIT(ctx->dict);
    Py_VISIT(ctx->needs_input_grad);
    Py_VISIT(ctx->to_save);
    Py_VISIT(ctx->dirty_tensors);
    Py_VISIT(ctx->non_differentiable);
    return node_traverse(self, visit, arg);
}

static void clear_attributes(FunctionContext *ctx) {
    Py_CLEAR(ctx->dict);
    Py_CLEAR(ctx->needs_input_grad);
    Py_CLEAR(ctx->to_save);
    Py_CLEAR(ctx->dirty_tensors);
    Py_CLEAR(ctx->non_differentiable);
}

static int clear(PyObject *self) {
    clear_attributes((FunctionContext *)self);
    return node_clear(self);
}

static void dealloc(PyObject *self) {
    PyObject_GC_UnTrack(self);
    clear_attributes((FunctionContext *)self);
    node_dealloc(self);
}

#define FIELD(name, type) {#name, type, offsetof(FunctionContext, name), 0, NULL}

PyTypeObject FunctionContextType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "mytorch._C._FunctionBase",
    .tp_doc = "The node of one call of a custom Function.",
    .tp_base = &NodeType,
    .tp_basicsize = sizeof(FunctionContext),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC |
                Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_dictoffset = offsetof(FunctionContext, dict),
    .tp_dealloc = dealloc,
    .tp_traverse = traverse,
    .tp_clear = clear,
    .tp_members = (PyMemberDef[]){FIELD(needs_input_grad, T_OBJECT),
                                  FIELD(to_save, T_OBJECT),
                                  FIELD(dirty_tensors, T_OBJECT),
                                  FIELD(non_differentiable, T_OBJECT),
                                  FIELD(materialize_grads, T_BOOL),
                                  {0}},
    .tp_getset = (PyGetSetDef[]){{.name = "saved_tensors",
                                  .get = saved_tensors,
                                  .doc = "What `save_for_backward` was given."},
                                 {.name = "__dict__", .get = PyObject_GenericGetDict},
                                 {0}},
};

MODULE_SETUP(function_type) { return add_type(module, &FunctionContextType); }

/* def _apply_function(object node_class, object forward, object setup_context, object args) -> Any
 *   module: _C
 */
static PyObject *call_function_class(PyObject *node_class, PyObject *forward,
                                     PyObject *setup_context, PyObject *args) {
    if (!PyType_Check(node_class) ||
        !PyType_IsSubtype((PyTypeObject *)node_class, &FunctionContextType) || !PyTuple_Check(args))
        return fail(PyExc_TypeError,
                    "expected a subclass of _FunctionBase and a tuple of arguments");
    return apply_function((PyTypeObject *)node_class, forward,
                          setup_context == Py_None ? NULL : setup_context, args);
}

#include "generated/bindings/function_type.inc"
