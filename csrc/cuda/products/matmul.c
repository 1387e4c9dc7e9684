// Brings a product of tensors into a form that cuBLAS takes, by merging, splitting and copying.
#include "generated/cuda/products/matmul.h"

#include "core/switches.h"
#include "cuda/products/product.h"

enum { A = OPERAND_A, B = OPERAND_B, C = OPERAND_C, ADDEND = OPERAND_ADDEND };
enum { M = DIM_M, N = DIM_N, K = DIM_K, BATCH = DIM_BATCH };
enum {
    THREADS = 256,
    MOST_BATCH = 65535,         // the limit of a grid's third dimension, which cuBLASLt inherits
    BYTES_PER_LAUNCH = 4 << 20, // about what a GPU copies in the time that a launch takes
};

// The rows and the columns of each operand.
static const int axes[PRODUCT_OPERANDS][2] = {{M, K}, {K, N}, {M, N}, {M, N}};

static Status multiply(Product *p);

static inline DType operand_dtype(const Product *p, int operand) {
    return operand < C ? p->factor_dtype : p->result_dtype;
}

static inline bool continues(const ProductDim *inner, const ProductDim *outer, int operand) {
    return outer->strides[operand] == inner->size * inner->strides[operand];
}

static bool merge_into(ProductDim *inner, const ProductDim *outer) {
    if (inner->size == 1) {
        *inner = *outer;
        return true;
    }
    for (int i = 0; i < PRODUCT_OPERANDS; i++)
        if (!continues(inner, outer, i))
            return false;
    inner->size *= outer->size;
    return true;
}

// Leaves at least one batch dimension. Matrices that share `b` become one taller one, if they can.
static void merge_batch(Product *p) {
    int last = BATCH - 1;
    for (int d = BATCH; d < p->ndim; d++) {
        ProductDim dim = p->dims[d];
        if (dim.size > 1 && (dim.strides[B] || !merge_into(&p->dims[M], &dim)) &&
            (last < BATCH || !merge_into(&p->dims[last], &dim)))
            p->dims[++last] = dim;
    }
    if (last < BATCH)
        p->dims[++last] = (ProductDim){.size = 1};
    p->ndim = last + 1;
}

// Computes `step` indices of one dimension at a time.
static Status multiply_in_parts(const Product *p, int d, int64_t step) {
    for (int64_t first = 0; first < p->dims[d].size; first += step) {
        Product part = *p;
        part.dims[d].size = min_int(step, p->dims[d].size - first);
        for (int i = 0; i < PRODUCT_OPERANDS; i++)
            if (part.data[i])
                part.data[i] += first * p->dims[d].strides[i] * dtype_size(operand_dtype(p, i));
        if (d == K && first) { // add to the sum so far
            part.data[ADDEND] = part.data[C];
            part.beta = scalar_int(1);
            for (int e = 0; e < p->ndim; e++)
                part.dims[e].strides[ADDEND] = part.dims[e].strides[C];
        }
        TRY_STATUS(multiply(&part));
    }
    return STATUS_OK;
}

static int shortest_batch_dim(const Product *p) {
    int shortest = BATCH;
    for (int d = BATCH + 1; d < p->ndim; d++)
        if (p->dims[d].size < p->dims[shortest].size)
            shortest = d;
    return shortest;
}

static Status multiply_plainly(const Product *p) {
    if (p->ndim > BATCH + 1)
        return multiply_in_parts(p, shortest_batch_dim(p), 1);
    MatmulArguments arguments = {.data = {p->data[A], p->data[B], p->data[C], p->data[ADDEND]}};
    memcpy(arguments.dims, p->dims, sizeof arguments.dims);
    scalar_store(arguments.alpha, arithmetic_dtype(p->result_dtype), p->alpha);
    scalar_store(arguments.beta, arithmetic_dtype(p->result_dtype), p->beta);
    int64_t items = p->dims[BATCH].size * p->dims[M].size * p->dims[N].size;
    return cuda_launch(
        &(Program){"matmul", "multiply", .types = {p->factor_dtype, p->result_dtype}},
        grid_for(items, THREADS), THREADS, &arguments);
}

// The same product, stated for the transpose of `c`.
static void transpose(Product *p) {
    char *a = p->data[A];
    p->data[A] = p->data[B], p->data[B] = a;
    ProductDim rows = p->dims[M];
    p->dims[M] = p->dims[N], p->dims[N] = rows;
    for (ProductDim *dim = p->dims; dim < p->dims + p->ndim; dim++) {
        int64_t stride = dim->strides[A];
        dim->strides[A] = dim->strides[B], dim->strides[B] = stride;
    }
}

static bool suits_cublas(const Product *p, int operand) {
    const int *own = axes[operand];
    return leading_stride(p, operand, own[0], own[1]) ||
           (operand != C && leading_stride(p, operand, own[1], own[0]));
}

static bool has_one_batch_stride(const Product *p, int operand) {
    for (int d = BATCH + 1; d < p->ndim; d++)
        if (!continues(&p->dims[d - 1], &p->dims[d], operand))
            return false;
    return true;
}

// Lists an operand's dimensions, outermost first as they should lie in a copy, and counts them. A
// matrix keeps its orientation, and one that the whole batch shares stays one.
static int list_dims(const Product *p, int operand, int *listed) {
    bool shared =
        operand < C && !p->dims[BATCH].strides[operand] && has_one_batch_stride(p, operand);
    int count = 0;
    for (int d = p->ndim - 1; d >= BATCH && !shared; d--)
        listed[count++] = d;
    bool by_columns = operand < C && p->dims[axes[operand][0]].strides[operand] == 1;
    listed[count++] = axes[operand][by_columns];
    listed[count++] = axes[operand][!by_columns];
    return count;
}

static void view_operand(Array *view, const Product *p, int operand, const int *dims, int count) {
    int64_t sizes[MAX_DIMS], strides[MAX_DIMS];
    for (int i = 0; i < count; i++)
        sizes[i] = p->dims[dims[i]].size, strides[i] = p->dims[dims[i]].strides[operand];
    array_init(view, p->data[operand], operand_dtype(p, operand), (IntList){sizes, count}, strides);
}

static int64_t copied_bytes(const Product *p, int operand) {
    int dims[MAX_DIMS];
    int64_t bytes = dtype_size(operand_dtype(p, operand));
    for (int i = list_dims(p, operand, dims); i--;)
        bytes *= p->dims[dims[i]].size;
    return bytes;
}

static Status multiply_with_copy(Product *p, int operand) {
    int dims[MAX_DIMS], count = list_dims(p, operand, dims);
    Array original, copy;
    view_operand(&original, p, operand, dims, count);
    CUDA_SCRATCH char *memory = cuda_scratch(copied_bytes(p, operand));
    if (!memory)
        return latest_status();
    array_init(&copy, memory, original.dtype, array_shape(&original), NULL);
    p->data[operand] = memory;
    for (int i = 0; i < count; i++)
        p->dims[dims[i]].strides[operand] = copy.strides[i];
    if (operand != C)
        TRY_STATUS(cuda_copy(&copy, &original));
    TRY_STATUS(multiply(p));
    return operand == C ? cuda_copy(&original, &copy) : STATUS_OK;
}

// cuBLAS adds only to the result itself, so that must first hold the addend.
static Status move_addend_to_result(Product *p) {
    int dims[MAX_DIMS], count = list_dims(p, C, dims);
    Array result, addend;
    view_operand(&result, p, C, dims, count);
    view_operand(&addend, p, ADDEND, dims, count);
    p->data[ADDEND] = p->data[C];
    for (int d = 0; d < p->ndim; d++)
        p->dims[d].strides[ADDEND] = p->dims[d].strides[C];
    return addend.data == result.data ? STATUS_OK : cuda_copy(&result, &addend);
}

// Several batch dimensions take either a launch for each index of the short ones, or copies.
static Status multiply_nested_batch(Product *p) {
    int64_t matrices = 1, longest = 1, cost_of_copies = 0;
    for (int d = BATCH; d < p->ndim; d++)
        matrices *= p->dims[d].size, longest = max_int(longest, p->dims[d].size);
    int uneven = ADDEND;
    for (int i = C; i >= A; i--)
        if (!has_one_batch_stride(p, i))
            uneven = i, cost_of_copies += 1 + copied_bytes(p, i) / BYTES_PER_LAUNCH;
    if (matrices / longest <= cost_of_copies + 1)
        return multiply_in_parts(p, shortest_batch_dim(p), 1);
    if (uneven != ADDEND)
        return multiply_with_copy(p, uneven);
    TRY_STATUS(move_addend_to_result(p));
    return multiply(p);
}

// The epilogue is kept to the ordinary layer: one true matrix product, with an aligned bias.
static bool adds_bias(const Product *p) {
    const ProductDim *dims = p->dims;
    return is_floating(p->result_dtype) && p->factor_dtype == p->result_dtype &&
           dims[BATCH].size == 1 && dims[N].size > 1 && dims[K].size > 1 &&
           dims[M].size < 32 * (int64_t)MOST_BATCH && !dims[M].strides[ADDEND] &&
           dims[N].strides[ADDEND] == 1 && scalar_equals(p->beta, 1) &&
           p->data[ADDEND] != p->data[C] && (uintptr_t)p->data[ADDEND] % 16 == 0;
}

// Changes `p` as it goes.
static Status multiply(Product *p) {
    merge_batch(p);
    if (p->dims[K].size == 0 || !is_inexact(p->result_dtype))
        return multiply_plainly(p);
    for (int d = M; d <= K; d++)
        if (p->dims[d].size > INT32_MAX)
            return multiply_in_parts(p, d, 1 << 30);
    if (!suits_cublas(p, C) && leading_stride(p, C, N, M))
        transpose(p);
    for (int i = A; i <= C; i++)
        if (!suits_cublas(p, i))
            return multiply_with_copy(p, i);
    if (p->ndim > BATCH + 1)
        return multiply_nested_batch(p);
    if (p->dims[BATCH].size > MOST_BATCH)
        return multiply_in_parts(p, BATCH, MOST_BATCH);
    bool done = false;
    if (p->data[ADDEND] && adds_bias(p))
        TRY_STATUS(multiply_with_cublas(p, true, &done));
    if (done)
        return STATUS_OK;
    if (p->data[ADDEND])
        TRY_STATUS(move_addend_to_result(p));
    TRY_STATUS(multiply_with_cublas(p, false, &done));
    return done ? STATUS_OK : multiply_plainly(p);
}

// The stride of a dimension counted from the last, which is 0 where the array is broadcast.
static inline int64_t stride_from_end(const Array *array, int back) {
    int d = array ? array->ndim - 1 - back : -1;
    return d >= 0 && array->sizes[d] != 1 ? array->strides[d] : 0;
}

static Status blend_product(Out out, In a, In b, In addend, Scalar alpha, Scalar beta, bool tf32) {
    if (out->numel == 0)
        return STATUS_OK;
    if (scalar_equals(beta, 0)) // as in BLAS, a factor of 0 keeps NaN from spreading
        addend = NULL;
    Product p;
    p.data[A] = a->data, p.data[B] = b->data, p.data[C] = out->data;
    p.data[ADDEND] = addend ? addend->data : NULL;
    p.factor_dtype = a->dtype, p.result_dtype = out->dtype, p.tf32 = tf32;
    p.alpha = alpha, p.beta = beta;
    bool has_rows = a->ndim > 1, has_columns = b->ndim > 1;
    p.dims[M] = p.dims[N] = (ProductDim){.size = 1};
    if (has_rows)
        p.dims[M] = (ProductDim){a->sizes[a->ndim - 2],
                                 {stride_from_end(a, 1), 0, stride_from_end(out, has_columns),
                                  stride_from_end(addend, has_columns)}};
    if (has_columns)
        p.dims[N] = (ProductDim){
            b->sizes[b->ndim - 1],
            {0, stride_from_end(b, 0), stride_from_end(out, 0), stride_from_end(addend, 0)}};
    p.dims[K] = (ProductDim){scalar_equals(alpha, 0) ? 0 : a->sizes[a->ndim - 1],
                             {stride_from_end(a, 0), stride_from_end(b, has_columns)}};
    p.ndim = BATCH;
    for (int d = 2, back = has_rows + has_columns; back < out->ndim; d++, back++)
        p.dims[p.ndim++] =
            (ProductDim){out->sizes[out->ndim - 1 - back],
                         {stride_from_end(a, d), stride_from_end(b, d), stride_from_end(out, back),
                          stride_from_end(addend, back)}};
    return multiply(&p);
}

Status multiply_arrays(Out out, In a, In b, In addend, double alpha, bool tf32) {
    return blend_product(out, a, b, addend, scalar_float(alpha), scalar_int(1), tf32);
}

KERNEL(matmul, Out out, In a, In b, In addend, Scalar alpha, Scalar beta) {
    return blend_product(out, a, b, addend, alpha.kind ? alpha : scalar_int(1),
                         beta.kind ? beta : scalar_int(1), switches.matmul_tf32);
}
