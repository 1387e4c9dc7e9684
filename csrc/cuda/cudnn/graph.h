// Describes things to cuDNN. The first failure is kept in the builder, and makes every later step
// do nothing, so only the end needs a check.
#pragma once

#include "cuda/cudnn/problem.h"

typedef cudnnBackendDescriptor_t Descriptor;
typedef int Node; // a tensor of the graph

enum { NO_NODE = -1, GRAPH_NODES = 64, GRAPH_DESCRIPTORS = 3 * GRAPH_NODES };

struct Graph {
    cudnnStatus_t status;
    int node_count, operation_count, owned_count;
    CudnnTensor tensors[GRAPH_NODES];
    Descriptor nodes[GRAPH_NODES], operations[GRAPH_NODES], owned[GRAPH_DESCRIPTORS];
};

typedef struct {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count; // 0 leaves it out
    const void *values;
} Attribute;

#define ATTRIBUTES(...) (const Attribute[]){__VA_ARGS__}, COUNT_OF(((Attribute[]){__VA_ARGS__}))
#define ENUM_ATTRIBUTE(name, type, value)                                                          \
    {                                                                                              \
        name, type, 1, &(int) { value }                                                            \
    }
#define PART_ATTRIBUTE(name, descriptor)                                                           \
    {name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, (const void *)&(descriptor)}
#define NODE_ATTRIBUTE(g, name, node)                                                              \
    {name, CUDNN_TYPE_BACKEND_DESCRIPTOR, (Node)(node) >= 0,                                       \
     (const void *)((g)->nodes + max_int(node, 0))}

// Creates, fills and finalises a descriptor. After a failure it is NULL.
cudnnStatus_t make_descriptor(Descriptor *made, cudnnBackendDescriptorType_t type,
                              const Attribute *attributes, int count);
void drop_descriptor(Descriptor *descriptor); // which may be NULL, and will be

// The same for one that the graph owns.
#define DESCRIBE(g, type, ...) graph_describe(g, type, ATTRIBUTES(__VA_ARGS__))
#define ADD_OPERATION(g, type, ...) graph_add(g, DESCRIBE(g, type, __VA_ARGS__))
Descriptor graph_describe(Graph *g, cudnnBackendDescriptorType_t type, const Attribute *attributes,
                          int count);
void graph_add(Graph *g, Descriptor operation);

// Builds the problem's graph. Release it even if its status is a failure.
Descriptor graph_build(Graph *g, const CudnnProblem *problem, cudnnHandle_t handle);
void graph_release(Graph *g);

// A tensor that exists only between operations. With NULL for `strides`, it is contiguous.
Node graph_virtual(Graph *g, DType dtype, IntList sizes, const int64_t *strides);
Node graph_like(Graph *g, Node node, DType dtype);

// Operations compute in float32 and return `out`. `b` and `choice` may be NO_NODE.
Node graph_pointwise(Graph *g, cudnnPointwiseMode_t mode, Node out, Node x, Node b, Node choice);
Node graph_matmul(Graph *g, Node out, Node a, Node b);
Node graph_reduce(Graph *g, cudnnReduceTensorOp_t operation, Node out, Node x);

Node graph_positions(Graph *g, Node like, int64_t axis); // each element's index along an axis
Node graph_transpose(Graph *g, Node x, DType dtype);     // of the last two of four dimensions

// A new float32 tensor with the shape of `x`.
static inline Node graph_apply(Graph *g, cudnnPointwiseMode_t mode, Node x, Node b) {
    return graph_pointwise(g, mode, graph_like(g, x, DTYPE_FLOAT32), x, b, NO_NODE);
}
