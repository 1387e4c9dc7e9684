// Writing through indices. Values that meet in one element are combined in the order of their
// positions, by one thread, so the result does not depend on timing.
#include "generated/cpu/index_write.h"

#include "cpu/lookup.h"

typedef void (*Combiner)(char *element, const char *value);
typedef Status (*Writer)(const Runs *run, IndexedDim dim); // the stride of `dim` is in bytes

// Even if the indices have been checked, another thread may have changed them since.
INLINE Status write_run(const Runs *run, IndexedDim dim, int64_t size, Combiner combine) {
    char *table = run->data[TABLE];
    const char *values = run->data[VALUES], *index = run->data[INDEX];
    int64_t length = run->length, table_step = run->strides[TABLE],
            value_step = run->strides[VALUES], index_step = run->strides[INDEX];
    uint64_t row = resolve_index(index, dim);
    if (index_step == 0 && table_step == size && value_step == size && row < (uint64_t)dim.size) {
        table += row * dim.stride;
        SIMD for (int64_t i = 0; i < length; i++) combine(table + i * size, values + i * size);
        return STATUS_OK;
    }
    if (index_step == 0 && table_step == size && value_step == 0 && row < (uint64_t)dim.size) {
        _Alignas(16) char value[16];
        memcpy(value, values, size);
        table += row * dim.stride;
        SIMD for (int64_t i = 0; i < length; i++) combine(table + i * size, value);
        return STATUS_OK;
    }
    int64_t i = 0;
    if (table_step == 0 && index_step == sizeof(int64_t) && dim.stride == size)
        for (uint64_t at; i < length && (at = ((const uint64_t *)index)[i]) < (uint64_t)dim.size;
             i++)
            combine(table + at * size, values + i * value_step);
    for (; i < length; i++) {
        uint64_t at = resolve_index(index + i * index_step, dim);
        if (UNLIKELY(at >= (uint64_t)dim.size))
            return refuse_index(index + i * index_step, dim);
        combine(table + i * table_step + at * dim.stride, values + i * value_step);
    }
    return STATUS_OK;
}

// `a` is the element and `b` the value.
#define WRITER(name, type, expression)                                                             \
    INLINE void name##_one(char *element, const char *value) {                                     \
        UNUSED type a = *(type *)element, b = *(const type *)value;                                \
        *(type *)element = (type)(expression);                                                     \
    }                                                                                              \
    static Status name(const Runs *run, IndexedDim dim) {                                          \
        return write_run(run, dim, sizeof(type), name##_one);                                      \
    }

#define SUM_WRITERS(suffix, type)                                                                  \
    WRITER(add_##suffix, type, a + b)                                                              \
    WRITER(multiply_##suffix, type, 1u * a * b) // short integers must not overflow as int

// A NaN wins.
#define ORDER_WRITERS(suffix, type, is_nan)                                                        \
    WRITER(max_##suffix, type, a > b || (is_nan) ? a : b)                                          \
    WRITER(min_##suffix, type, a < b || (is_nan) ? a : b)

WRITER(assign_1, uint8_t, b)
WRITER(assign_2, uint16_t, b)
WRITER(assign_4, uint32_t, b)
WRITER(assign_8, uint64_t, b)
WRITER(assign_16, double _Complex, b)
SUM_WRITERS(u8, uint8_t) // signed sums and products have the same bits
SUM_WRITERS(u16, uint16_t)
SUM_WRITERS(u32, uint32_t)
SUM_WRITERS(u64, uint64_t)
SUM_WRITERS(f32, float)
SUM_WRITERS(f64, double)
SUM_WRITERS(c64, float _Complex)
SUM_WRITERS(c128, double _Complex)
ORDER_WRITERS(u8, uint8_t, false)
ORDER_WRITERS(i8, int8_t, false)
ORDER_WRITERS(i16, int16_t, false)
ORDER_WRITERS(i32, int32_t, false)
ORDER_WRITERS(i64, int64_t, false)
ORDER_WRITERS(f32, float, a != a)
ORDER_WRITERS(f64, double, a != a)

static Writer find_writer(DType dtype, Combine combine) {
    static const Writer assigners[] = {assign_1, assign_2, assign_4, assign_8, assign_16};
    static const Writer combiners[DTYPE_COUNT][4] = {
        [DTYPE_BOOL] = {max_u8, min_u8, max_u8, min_u8},
        [DTYPE_UINT8] = {add_u8, multiply_u8, max_u8, min_u8},
        [DTYPE_INT8] = {add_u8, multiply_u8, max_i8, min_i8},
        [DTYPE_INT16] = {add_u16, multiply_u16, max_i16, min_i16},
        [DTYPE_INT32] = {add_u32, multiply_u32, max_i32, min_i32},
        [DTYPE_INT64] = {add_u64, multiply_u64, max_i64, min_i64},
        [DTYPE_FLOAT32] = {add_f32, multiply_f32, max_f32, min_f32},
        [DTYPE_FLOAT64] = {add_f64, multiply_f64, max_f64, min_f64},
        [DTYPE_COMPLEX64] = {add_c64, multiply_c64},
        [DTYPE_COMPLEX128] = {add_c128, multiply_c128},
    };
    return combine == COMBINE_ASSIGN ? assigners[__builtin_ctzll(dtype_size(dtype))]
                                     : combiners[dtype][combine - COMBINE_ADD];
}

typedef struct {
    Plan plan;
    IndexedDim dim;
    Writer writer;
    int shared_dim; // the dimension of the plan that threads share
    bool by_range;  // buckets are ranges of rows, not hashes
} Writing;

// The sign bit says whether any index is out of range, so the loop has no branch.
static bool any_outside(const int64_t *index, int64_t length, IndexedDim dim) {
    uint64_t lowest = dim.from_end ? -dim.size : 0, highest = dim.size - 1, signs = 0;
    for (int64_t i = 0; i < length; i++)
        signs |= (index[i] - lowest) | (highest - index[i]);
    return signs >> 63;
}

static Status check_range(const void *context, int64_t begin, int64_t end) {
    const Writing *checking = context;
    IndexedDim dim = checking->dim;
    Runs run;
    for (runs_init(&run, &checking->plan, begin, end); runs_next(&run);) {
        int64_t step = run.strides[0];
        if (step == sizeof(int64_t) && !any_outside((int64_t *)run.data[0], run.length, dim))
            continue;
        for (int64_t i = 0; i < run.length; i++)
            if (resolve_index(run.data[0] + i * step, dim) >= (uint64_t)dim.size)
                return refuse_index(run.data[0] + i * step, dim);
    }
    return STATUS_OK;
}

static Status check_indices(In index, IndexedDim dim) {
    int64_t sizes[MAX_DIMS];
    for (int d = 0; d < index->ndim; d++)
        sizes[d] = index->strides[d] ? index->sizes[d] : 1;
    Array distinct;
    array_init(&distinct, index->data, index->dtype, (IntList){sizes, index->ndim}, index->strides);
    Writing checking;
    checking.dim = dim;
    plan_init(&checking.plan, MEMORY_ORDER, 1, (const Array *[]){&distinct});
    return parallel_for(distinct.numel, 2 * GRAIN, check_range, &checking);
}

static Status write_all(const Writing *writing, const Plan *plan) {
    Runs run;
    for (runs_init(&run, plan, 0, plan->numel); runs_next(&run);)
        TRY_STATUS(writing->writer(&run, writing->dim));
    return STATUS_OK;
}

static Status write_share(const void *context, int64_t begin, int64_t end) {
    const Writing *writing = context;
    int d = writing->shared_dim;
    Plan share = writing->plan;
    for (int i = 0; i < share.count; i++)
        share.data[i] += begin * share.strides[d][i];
    share.numel = share.numel / share.sizes[d] * (end - begin);
    share.sizes[d] = end - begin;
    return write_all(writing, &share);
}

enum { LONG_ROW = 32, BUCKET_BITS = 8 };

// Each thread visits all rows and writes those whose index hashes to one of its buckets. Cutting
// the rows instead would have the threads fight over prefetched cache lines.
static Status write_buckets(const void *context, int64_t begin, int64_t end) {
    const Writing *writing = context;
    uint64_t multiplier = writing->by_range ? UINT64_MAX / writing->dim.size : 0x9E3779B97F4A7C15;
    Runs run;
    for (runs_init(&run, &writing->plan, 0, writing->plan.numel); runs_next(&run);) {
        uint64_t row = resolve_index(run.data[INDEX], writing->dim);
        int64_t bucket = (int64_t)(row * multiplier >> (64 - BUCKET_BITS));
        if (bucket >= begin && bucket < end)
            TRY_STATUS(writing->writer(&run, writing->dim));
    }
    return STATUS_OK;
}

// Ranges leave each row with the thread that last copied or cleared it, but are fair only if the
// indices are spread evenly.
static bool is_evenly_spread(const Writing *writing) {
    enum { RANGE_BITS = 3 };
    int64_t loads[1 << RANGE_BITS] = {0}, rows = 0, most = 0;
    uint64_t multiplier = UINT64_MAX / writing->dim.size;
    Runs run;
    for (runs_init(&run, &writing->plan, 0, writing->plan.numel); runs_next(&run) && rows < 1024;
         rows++) {
        uint64_t row = resolve_index(run.data[INDEX], writing->dim);
        most = max_int(most, ++loads[row * multiplier >> (64 - RANGE_BITS)]);
    }
    return available_threads() <= 1 << RANGE_BITS && 3 * most << RANGE_BITS <= 4 * rows;
}

// Two positions that differ in a dimension of the table never meet. This is the outermost such
// dimension with work for every thread, or else the longest, or -1.
static int find_shared_dim(const Plan *plan) {
    int longest = -1;
    for (int d = plan->ndim - 1; d >= 0; d--) {
        if (plan->strides[d][TABLE] == 0)
            continue;
        if (plan->sizes[d] >= 4 * available_threads())
            return d;
        if (longest < 0 || plan->sizes[d] > plan->sizes[longest])
            longest = d;
    }
    return longest;
}

static Status write_values(Writing *writing, Out table, In index, In values, const Lookup *lookup) {
    const Plan *plan = &writing->plan;
    plan_lookup(&writing->plan, LOGICAL_ORDER, values, table, index, lookup);
    writing->dim = lookup->indexed;
    writing->dim.stride *= dtype_size(table->dtype);
    int d = writing->shared_dim = plan->numel < 2 * GRAIN ? -1 : find_shared_dim(plan);
    if (d < 0)
        return write_all(writing, plan);
    if (d == 0 && plan->strides[0][INDEX] == 0 && plan->sizes[0] >= LONG_ROW &&
        plan->numel >= LONG_ROW * plan->sizes[0]) {
        writing->by_range = writing->dim.size > 0 && is_evenly_spread(writing);
        return parallel_for(1 << BUCKET_BITS, grain_for(plan->numel >> BUCKET_BITS), write_buckets,
                            writing);
    }
    int64_t apart = ceil_div(256, plan->strides[d][TABLE]); // threads keep to their own cache lines
    return parallel_for(plan->sizes[d], max_int(grain_for(plan->numel / plan->sizes[d]), apart),
                        write_share, writing);
}

// Combines `values`, which have the table's dtype and broadcast to the lookup's shape, into the
// table. Only assignment serves 16-bit floats. Indices are int64; if one is out of range it gives
// STATUS_INDEX_ERROR and writes nothing, unless the table is disposable.
KERNEL(index_write, Out table, In index, In values, const Lookup *lookup, Combine combine) {
    Writing writing;
    if (!(writing.writer = find_writer(table->dtype, combine)))
        return unsupported_dtype(table->dtype);
    if (product(lookup->shape.sizes, 0, lookup->shape.ndim) == 0)
        return STATUS_OK;
    if (!lookup->disposable)
        TRY_STATUS(check_indices(index, lookup->indexed));
    Status status = write_values(&writing, table, index, values, lookup);
    if (status != STATUS_OK) // so that the index named is the first, for any number of threads
        TRY_STATUS(check_indices(index, lookup->indexed));
    return status;
}
