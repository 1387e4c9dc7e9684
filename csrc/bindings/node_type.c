// The Python face of a graph node.
#include "bindings/hooks.h"
#include "bindings/parser.h"

/* stub
 * class Node:
 *     next_functions: tuple[tuple[Node | None, builtins.int], ...]
 *     metadata: dict[Any, Any]
 *     requires_grad: builtins.bool
 *     variable: Tensor
 *     def register_hook(self, hook: Callable[..., Any]) -> Any: ...
 *     def register_prehook(self, hook: Callable[..., Any]) -> Any: ...
 *     def name(self) -> builtins.str: ...
 */

static PyObject *name(PyObject *self, PyObject *unused UNUSED) {
    return PyUnicode_FromString(node_name((Node *)self));
}

static PyObject *next_functions(PyObject *self, void *unused UNUSED) {
    const Node *node = (Node *)self;
    OWNED PyObject *pairs = TRY(PyTuple_New(node->n_edges));
    for (int i = 0; i < node->n_edges; i++) {
        const Edge *edge = &node->edges[i];
        PyTuple_SET_ITEM(
            pairs, i,
            TRY(Py_BuildValue("Oi", edge->node ? (PyObject *)edge->node : Py_None, edge->index)));
    }
    return Py_NewRef(pairs);
}

static PyObject *register_hook(PyObject *self, PyObject *hook) {
    return add_hook(TRY(node_extra((Node *)self, EXTRA_POST_HOOKS)), hook);
}

static PyObject *register_prehook(PyObject *self, PyObject *hook) {
    return add_hook(TRY(node_extra((Node *)self, EXTRA_PRE_HOOKS)), hook);
}

static PyObject *sequence_nr(PyObject *self, PyObject *unused UNUSED) {
    return PyLong_FromUnsignedLongLong(((Node *)self)->sequence);
}

static PyObject *metadata(PyObject *self, void *unused UNUSED) {
    return Py_XNewRef(node_extra((Node *)self, EXTRA_METADATA));
}

// An accumulator has `variable`, and an operator's node `_saved_<parameter>` and `_saved_result`.
static PyObject *get_attribute(PyObject *self, PyObject *attribute) {
    static const char prefix[] = "_saved_";
    Node *node = (Node *)self;
    const char *text = TRY(PyUnicode_AsUTF8(attribute));
    if (node->variable && strcmp(text, "variable") == 0)
        return Py_NewRef(node->variable);
    if (strncmp(text, prefix, sizeof prefix - 1) == 0) {
        PyObject *saved = saved_by_name(node, text + sizeof prefix - 1);
        if (saved || PyErr_Occurred())
            return saved;
    }
    return PyObject_GenericGetAttr(self, attribute);
}

static PyObject *requires_grad(PyObject *self UNUSED, void *unused UNUSED) { Py_RETURN_TRUE; }

static PyMethodDef methods[] = {
    {"name", name, METH_NOARGS,
     "name($self, /)\n--\n\n"
     "The name of its class, such as 'MulBackward0'."},
    {"register_hook", register_hook, METH_O,
     "register_hook($self, hook, /)\n--\n\n"
     "Calls hook(grad_inputs, grad_outputs) after this node. It may return new grad_inputs."},
    {"register_prehook", register_prehook, METH_O,
     "register_prehook($self, hook, /)\n--\n\n"
     "Calls hook(grad_outputs) before this node. It may return new grad_outputs."},
    {"_sequence_nr", sequence_nr, METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef attributes[] = {
    {.name = "next_functions",
     .get = next_functions,
     .doc = "For each input, its node or None, and which result of that node it is."},
    {.name = "metadata", .get = metadata, .doc = "A dict for the caller's own notes."},
    {.name = "requires_grad",
     .get = requires_grad,
     .doc = "True: a node exists only for a gradient."},
    {0},
};

PyTypeObject NodeType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "mytorch._C.Node",
    .tp_doc = "A step of the backward graph.",
    .tp_basicsize = sizeof(Node),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_weaklistoffset = offsetof(Node, weaklist),
    .tp_dealloc = node_dealloc,
    .tp_traverse = node_traverse,
    .tp_clear = node_clear,
    .tp_getattro = get_attribute,
    .tp_methods = methods,
    .tp_getset = attributes,
};

MODULE_SETUP(node_type) { return add_type(module, &NodeType); }
