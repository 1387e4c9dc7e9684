// A node of the backward graph, which is also the Python object seen as `grad_fn`.
#pragma once

#include "autograd/saved.h"

// Where a gradient goes: to one output of a node. No node means that nobody wants it.
typedef struct {
    Node *node;
    int index;
} Edge;

// What the gradient of a node's output must look like.
typedef struct {
    IntList sizes;
    DType dtype; // DTYPE_NONE for an output that has no gradient
    Device device;
} OutputInfo;

typedef struct {
    const char *name;
    // `grads` has a gradient or NULL for each output; the function may take one over by clearing it.
    // It puts a new reference, or leaves NULL, in `results` for each edge that is `wanted`.
    bool (*backward)(Node *node, Tensor **grads, const bool *wanted, Tensor **results);
    PyTypeObject *type; // made on first use
} NodeClass;

// Dictionaries that few nodes have. Those of hooks are keyed by their handles' ids.
typedef enum {
    EXTRA_TENSOR_HOOKS, // output index -> hooks
    EXTRA_RETAINERS,    // output index -> weak reference to the tensor that retains its gradient
    EXTRA_PRE_HOOKS,
    EXTRA_POST_HOOKS,
    EXTRA_METADATA,
    EXTRA_COUNT,
} NodeExtra;

enum { NODE_ROOM = 384 };

struct Node {
    PyObject_HEAD
    NodeClass *cls;
    uint64_t sequence; // later nodes run first
    int n_edges, n_outputs, n_saved;
    bool compiled; // recorded under `compile`: its backward is deferred too, and fused
    Edge *edges;
    OutputInfo *outputs;
    Saved *saved;
    void *state;           // the class's own, in memory from node_reserve()
    Tensor *variable;      // for an accumulator: its leaf
    struct Stream *stream; // where its forward ran, if on a GPU
    PyObject **extras;     // NULL until node_extra() is first called
    PyObject *weaklist;
    void *blocks; // what did not fit in `room`
    size_t used;
    _Alignas(8) char room[NODE_ROOM];
};

extern PyTypeObject NodeType;

// Edges, outputs and saved tensors start out empty.
Node *node_new(NodeClass *cls, int n_edges, int n_outputs, int n_saved);

// Sets up a zeroed object of a subclass of NodeType.
bool node_init(Node *node, NodeClass *cls, int n_edges, int n_outputs, int n_saved);

// Replace the empty outputs, or the empty saved tensors, once their number is known.
bool node_set_outputs(Node *node, int count);
bool node_set_saved(Node *node, int count);

// Borrowed, and made if need be.
PyObject *node_extra(Node *node, NodeExtra kind);

// Memory that lives as long as the node.
void *node_reserve(Node *node, size_t bytes);
void *node_keep(Node *node, const void *source, size_t bytes);

bool node_describe_output(Node *node, int index, const Tensor *output);
void node_note_stream(Node *node, Device device);
void node_release_saved(Node *node);

void node_dealloc(PyObject *object);
int node_traverse(PyObject *object, visitproc visit, void *arg);
int node_clear(PyObject *object);

// Clears whole words in a loop: at these sizes memset's `rep stos` takes several times as long.
static inline void zero_small(void *start, size_t bytes) {
    for (size_t at = 0; at < bytes; at += 8) {
        memset((char *)start + at, 0, 8);
        __asm__("");
    }
}

static inline bool describes(const OutputInfo *output, const Tensor *tensor) {
    return tensor->dtype == output->dtype && same_device(tensor->device, output->device) &&
           ints_equal(shape_of(tensor), output->sizes);
}

static inline const char *node_name(const Node *node) { return Py_TYPE((Node *)node)->tp_name; }
