#include "cuda/cudnn/graph.h"

// Destroying a descriptor only frees host memory, and has no failure to report.
void drop_descriptor(Descriptor *descriptor) {
    if (*descriptor)
        (void)cudnn.cudnnBackendDestroyDescriptor(*descriptor);
    *descriptor = NULL;
}

cudnnStatus_t make_descriptor(Descriptor *made, cudnnBackendDescriptorType_t type,
                              const Attribute *attributes, int count) {
    *made = NULL;
    cudnnStatus_t status = cudnn.cudnnBackendCreateDescriptor(type, made);
    for (const Attribute *a = attributes; a < attributes + count && !status; a++)
        if (a->count)
            status = cudnn.cudnnBackendSetAttribute(*made, a->name, a->type, a->count, a->values);
    if (!status)
        status = cudnn.cudnnBackendFinalize(*made);
    if (status)
        drop_descriptor(made);
    return status;
}

static bool has_room(Graph *g, bool fits) {
    if (!g->status && !fits)
        g->status = CUDNN_STATUS_NOT_SUPPORTED;
    return !g->status;
}

Descriptor graph_describe(Graph *g, cudnnBackendDescriptorType_t type, const Attribute *attributes,
                          int count) {
    if (!has_room(g, g->owned_count < GRAPH_DESCRIPTORS))
        return NULL;
    g->status = make_descriptor(&g->owned[g->owned_count], type, attributes, count);
    return g->owned[g->owned_count++];
}

void graph_add(Graph *g, Descriptor operation) {
    if (has_room(g, g->operation_count < GRAPH_NODES))
        g->operations[g->operation_count++] = operation;
}

void graph_release(Graph *g) {
    while (g->owned_count)
        drop_descriptor(&g->owned[--g->owned_count]);
}

static cudnnDataType_t data_type(DType dtype) {
    static const cudnnDataType_t types[DTYPE_COUNT] = {
        [DTYPE_BOOL] = CUDNN_DATA_BOOLEAN,  [DTYPE_INT32] = CUDNN_DATA_INT32,
        [DTYPE_FLOAT16] = CUDNN_DATA_HALF,  [DTYPE_BFLOAT16] = CUDNN_DATA_BFLOAT16,
        [DTYPE_FLOAT32] = CUDNN_DATA_FLOAT, [DTYPE_FLOAT64] = CUDNN_DATA_DOUBLE};
    return types[dtype];
}

// A node's number, plus one, is its identifier.
static Node add_tensor(Graph *g, const CudnnTensor *t, bool is_virtual) {
    if (!has_room(g, g->node_count < GRAPH_NODES))
        return 0;
    Node node = g->node_count++;
    g->tensors[node] = *t;
    if (t->dtype)
        g->nodes[node] = DESCRIBE(
            g, CUDNN_BACKEND_TENSOR_DESCRIPTOR,
            ENUM_ATTRIBUTE(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, data_type(t->dtype)),
            {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, t->ndim, t->sizes},
            {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, t->ndim, t->strides},
            {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, &(int64_t){node + 1}},
            {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, 1, &t->alignment},
            {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, is_virtual, &(bool){true}},
            {CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, t->on_host, &(bool){true}});
    return node;
}

Descriptor graph_build(Graph *g, const CudnnProblem *problem, cudnnHandle_t handle) {
    *g = (Graph){0};
    for (int i = 0; i < CUDNN_OPERANDS; i++)
        add_tensor(g, &problem->key.operands[i], false);
    if (!g->status)
        problem->build(g, problem->key.settings);
    return DESCRIBE(
        g, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
        {CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, g->operation_count,
         (const void *)g->operations},
        {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1, (const void *)&handle});
}

Node graph_virtual(Graph *g, DType dtype, IntList sizes, const int64_t *strides) {
    CudnnTensor tensor = {dtype, .alignment = 16, .ndim = sizes.count};
    copy_ints(tensor.sizes, sizes.items, sizes.count);
    if (strides)
        copy_ints(tensor.strides, strides, sizes.count);
    else
        format_strides(sizes, FORMAT_CONTIGUOUS, tensor.strides);
    return add_tensor(g, &tensor, true);
}

Node graph_like(Graph *g, Node node, DType dtype) {
    return graph_virtual(g, dtype, (IntList){g->tensors[node].sizes, g->tensors[node].ndim}, NULL);
}

static Node add_pointwise(Graph *g, cudnnPointwiseMode_t mode, int64_t axis, Node out, Node x,
                          Node b, Node choice) {
    Descriptor function = DESCRIBE(
        g, CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
        ENUM_ATTRIBUTE(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode),
        ENUM_ATTRIBUTE(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE,
                       g->tensors[out].dtype == DTYPE_BOOL ? CUDNN_DATA_BOOLEAN : CUDNN_DATA_FLOAT),
        {CUDNN_ATTR_POINTWISE_AXIS, CUDNN_TYPE_INT64, axis >= 0, &axis});
    ADD_OPERATION(g, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
                  PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function),
                  NODE_ATTRIBUTE(g, CUDNN_ATTR_OPERATION_POINTWISE_XDESC, x),
                  NODE_ATTRIBUTE(g, CUDNN_ATTR_OPERATION_POINTWISE_YDESC, out),
                  NODE_ATTRIBUTE(g, CUDNN_ATTR_OPERATION_POINTWISE_BDESC, b),
                  NODE_ATTRIBUTE(g, CUDNN_ATTR_OPERATION_POINTWISE_TDESC, choice));
    return out;
}

Node graph_pointwise(Graph *g, cudnnPointwiseMode_t mode, Node out, Node x, Node b, Node choice) {
    return add_pointwise(g, mode, -1, out, x, b, choice);
}

Node graph_positions(Graph *g, Node like, int64_t axis) {
    return add_pointwise(g, CUDNN_POINTWISE_GEN_INDEX, axis, graph_like(g, like, DTYPE_INT32), like,
                         NO_NODE, NO_NODE);
}

Node graph_matmul(Graph *g, Node out, Node a, Node b) {
    Descriptor product = DESCRIBE(
        g, CUDNN_BACKEND_MATMUL_DESCRIPTOR,
        ENUM_ATTRIBUTE(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT));
    ADD_OPERATION(g, CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR,
                  NODE_ATTRIBUTE(g, CUDNN_ATTR_OPERATION_MATMUL_ADESC, a),
                  NODE_ATTRIBUTE(g, CUDNN_ATTR_OPERATION_MATMUL_BDESC, b),
                  NODE_ATTRIBUTE(g, CUDNN_ATTR_OPERATION_MATMUL_CDESC, out),
                  PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_MATMUL_DESC, product));
    return out;
}

Node graph_reduce(Graph *g, cudnnReduceTensorOp_t operation, Node out, Node x) {
    Descriptor reduction = DESCRIBE(
        g, CUDNN_BACKEND_REDUCTION_DESCRIPTOR,
        ENUM_ATTRIBUTE(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT),
        ENUM_ATTRIBUTE(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE,
                       operation));
    ADD_OPERATION(g, CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR,
                  PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_REDUCTION_DESC, reduction),
                  NODE_ATTRIBUTE(g, CUDNN_ATTR_OPERATION_REDUCTION_XDESC, x),
                  NODE_ATTRIBUTE(g, CUDNN_ATTR_OPERATION_REDUCTION_YDESC, out));
    return out;
}

// To cuDNN, this is a reshape whose result has the strides of the transpose.
Node graph_transpose(Graph *g, Node x, DType dtype) {
    const int64_t *sizes = g->tensors[x].sizes, *strides = g->tensors[x].strides;
    Node out = graph_virtual(g, dtype, INTS(sizes[0], sizes[1], sizes[3], sizes[2]),
                             (const int64_t[]){strides[0], strides[1], strides[3], strides[2]});
    ADD_OPERATION(g, CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR,
                  NODE_ATTRIBUTE(g, CUDNN_ATTR_OPERATION_RESHAPE_XDESC, x),
                  NODE_ATTRIBUTE(g, CUDNN_ATTR_OPERATION_RESHAPE_YDESC, out));
    return out;
}
