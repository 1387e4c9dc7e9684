// The Python face of a graph node.
#include "bindings/binding.h"

/* stub
 * class Node:
 *     next_functions: tuple[tuple[Node | None, builtins.int], ...]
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

PyTypeObject NodeType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "mytorch._C.Node",
    .tp_doc = "A step of the backward graph.",
    .tp_basicsize = sizeof(Node),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_weaklistoffset = offsetof(Node, weaklist),
    .tp_dealloc = node_dealloc,
    .tp_traverse = node_traverse,
    .tp_clear = node_clear,
    .tp_methods = (PyMethodDef[]){{"name", name, METH_NOARGS, NULL}, {0}},
    .tp_getset = (PyGetSetDef[]){{.name = "next_functions", .get = next_functions}, {0}},
};

MODULE_SETUP(node_type) { return add_type(module, &NodeType); }
