#include "autograd/node.h"

#include "autograd/hooks.h"
#include "cuda/context.h"

#ifdef __SANITIZE_ADDRESS__
enum { SPARE_LIMIT = 0 };
#else
enum { SPARE_LIMIT = 512 };
#endif

static Node *spare[SPARE_LIMIT + 1];
static int spare_count;
uint64_t last_node_sequence;

// Each class of node has a Python type of its own, as programs read type(grad_fn).__name__.
static COLD bool make_type(NodeClass *cls) {
    PyTypeObject *type = PyMem_RawCalloc(1, sizeof(PyTypeObject));
    if (!type)
        return PyErr_NoMemory();
    *type = (PyTypeObject){PyVarObject_HEAD_INIT(NULL, 0).tp_name = cls->name, .tp_base = &NodeType,
                           .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION};
    TRY_INT(PyType_Ready(type));
    cls->type = type;
    return true;
}

static inline Node *allocate(PyTypeObject *type) {
    if (!spare_count)
        return (Node *)type->tp_alloc(type, 0);
    Node *node = spare[--spare_count];
    zero_small(&node->cls, offsetof(Node, room) - offsetof(Node, cls));
    PyObject_Init((PyObject *)node, type);
    PyObject_GC_Track(node);
    return node;
}

Node *node_new(NodeClass *cls, int n_edges, int n_outputs, int n_saved) {
    if (UNLIKELY(!cls->type))
        TRY(make_type(cls));
    OWNED Node *node = TRY(allocate(cls->type));
    TRY(node_init(node, cls, n_edges, n_outputs, n_saved));
    return RETAIN(node);
}

bool node_init(Node *node, NodeClass *cls, int n_edges, int n_outputs, int n_saved) {
    size_t bytes =
        n_edges * sizeof(Edge) + n_outputs * sizeof(OutputInfo) + n_saved * sizeof(Saved);
    node->cls = cls;
    node->compiled = thread_state.deferring == DEFER_FUSABLE;
    node->sequence = ++last_node_sequence;
    node->edges = memset(TRY(node_reserve(node, bytes)), 0, bytes);
    node->outputs = (OutputInfo *)(node->edges + n_edges);
    node->saved = (Saved *)(node->outputs + n_outputs);
    node->n_edges = n_edges;
    node->n_outputs = n_outputs;
    node->n_saved = n_saved;
    return LIKELY(!anomaly_observer) || tell_observer("created", node, NULL);
}

static void *reserve_zeros(Node *node, size_t bytes) {
    return memset(TRY(node_reserve(node, bytes)), 0, bytes);
}

bool node_set_outputs(Node *node, int count) {
    node->outputs = TRY(reserve_zeros(node, count * sizeof(OutputInfo)));
    node->n_outputs = count;
    return true;
}

bool node_set_saved(Node *node, int count) {
    node->saved = TRY(reserve_zeros(node, count * sizeof(Saved)));
    node->n_saved = count;
    return true;
}

PyObject *node_extra(Node *node, NodeExtra kind) {
    if (!node->extras)
        node->extras = TRY(reserve_zeros(node, EXTRA_COUNT * sizeof(PyObject *)));
    if (!node->extras[kind]) // a handle refers to its table weakly, which a plain dict forbids
        node->extras[kind] = kind == EXTRA_METADATA ? PyDict_New() : PyODict_New();
    return node->extras[kind];
}

void *node_reserve(Node *node, size_t bytes) {
    bytes = (bytes + 7) & ~(size_t)7;
    if (node->used + bytes <= NODE_ROOM) {
        node->used += bytes;
        return node->room + node->used - bytes;
    }
    void **block = PyMem_Malloc(sizeof(void *) + bytes);
    if (!block)
        return PyErr_NoMemory();
    *block = node->blocks;
    node->blocks = block;
    return block + 1;
}

void *node_keep(Node *node, const void *source, size_t bytes) {
    void *copy = TRY(node_reserve(node, bytes));
    return bytes ? memcpy(copy, source, bytes) : copy;
}

bool node_describe_output(Node *node, int index, const Tensor *output) {
    int64_t *sizes = TRY(node_reserve(node, output->ndim * sizeof(int64_t)));
    copy_ints(sizes, output->sizes, output->ndim);
    node->outputs[index] = (OutputInfo){{sizes, output->ndim}, output->dtype, output->device};
    node_note_stream(node, output->device);
    return true;
}

void node_note_stream(Node *node, Device device) {
    if (device.type == DEVICE_CUDA)
        node->stream = cuda_current_stream(device.index);
}

void node_release_saved(Node *node) {
    for (int i = 0; i < node->n_saved; i++)
        if (node->saved[i].kind != SAVED_OUTLINE)
            saved_release(&node->saved[i]);
}

int node_traverse(PyObject *object, visitproc visit, void *arg) {
    Node *node = (Node *)object;
    for (int i = 0; i < node->n_edges; i++)
        Py_VISIT(node->edges[i].node);
    for (int i = 0; i < node->n_saved; i++)
        Py_VISIT(node->saved[i].tensor);
    for (int i = 0; node->extras && i < EXTRA_COUNT; i++)
        Py_VISIT(node->extras[i]);
    Py_VISIT(node->variable);
    return 0;
}

int node_clear(PyObject *object) {
    Node *node = (Node *)object;
    if (node->variable && node->variable->accumulator == node)
        node->variable->accumulator = NULL;
    Py_CLEAR(node->variable);
    for (int i = 0; node->extras && i < EXTRA_COUNT; i++)
        Py_CLEAR(node->extras[i]);
    for (int i = 0; i < node->n_saved; i++)
        saved_release(&node->saved[i]);
    for (int i = 0; i < node->n_edges; i++) {
        Node *next = node->edges[i].node;
        node->edges[i].node = NULL;
        release_link(next);
    }
    return 0;
}

void node_dealloc(PyObject *object) {
    Node *node = (Node *)object;
    PyObject_GC_UnTrack(object);
    if (node->variable && node->variable->accumulator == node)
        node->variable->accumulator = NULL; // before any callback can ask the leaf for it
    if (node->weaklist)
        PyObject_ClearWeakRefs(object);
    node_clear(object);
    while (node->blocks) {
        void *block = node->blocks;
        node->blocks = *(void **)block;
        PyMem_Free(block);
    }
    if (node->cls && Py_TYPE(object) == node->cls->type && spare_count < SPARE_LIMIT)
        spare[spare_count++] = node;
    else
        Py_TYPE(object)->tp_free(object);
}
