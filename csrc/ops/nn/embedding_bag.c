// Sums, means and maxima of groups of embeddings, without the embeddings in between.
#include "generated/ops/nn/embedding_bag.h"

#include "core/params/bags.h"
#include "ops/indexing/access.h"
#include "ops/nn/embedding.h"

enum { BAG_SUM, BAG_MEAN, BAG_MAX };

static Bags describe(IntList table, const Tensor *indices, const Tensor *offsets, int64_t padding) {
    return (Bags){indices->numel, offsets->numel, table.items[0], table.items[1], padding, false};
}

// The launcher would convert a whole table that it cannot use as it is, however few rows are read.
static Tensor *rows_to_read(Tensor *weight, Tensor *indices, Bags *bags) {
    bool usable = weight->contiguous && weight->dtype == arithmetic_dtype(weight->dtype);
    bags->gathered = !usable && bags->indices < bags->vectors;
    return bags->gathered ? mt_index_select(weight, 0, indices) : RETAIN(weight);
}

/* op _bag_members(Tensor indices, Tensor offsets, int count, int padding)
 *       -> (Tensor owners, Tensor sizes)
 *   The bag of each index, which is -1 for padding, and the size of each bag.
 *   forms: none
 *   d:     none
 */
static Tensors *members(Tensor *indices, Tensor *offsets, int64_t count, int64_t padding) {
    OWNED Tensor *owners =
        TRY(mt_full(shape_of(indices), scalar_int(-1), DTYPE_INT64, indices->device));
    OWNED Tensor *sizes = TRY(tensor_empty(INTS(count), DTYPE_INT64, indices->device));
    TRY(run_bag_members(1, count, owners, sizes, indices, offsets,
                        describe(INTS(0, 0), indices, offsets, padding)));
    return PACK(owners, sizes);
}

/* op _bag_products(Tensor table, Tensor totals, Tensor indices, Tensor owners) -> Tensor
 *   For each index, the dot product of its vector with its bag's row of `totals`.
 *   forms:     none
 *   let pairs: index_select(table, 0, indices) * index_select(totals, 0, clamp_min(owners, 0))
 *   is:        new_zeros(table, indices.shape) if totals.shape[0] == 0
 *              else masked_fill(sum(pairs, [1]), owners < 0, 0)
 */

/* op _sum_bags(Tensor weight, Tensor? shares, Tensor indices, Tensor offsets, int count,
 *              int padding, bool mean, bool by_frequency) -> Tensor
 *   forms:      none
 *   node:       EmbeddingBagBackward0
 *   let bags:   _bag_members(indices, offsets, count, padding)
 *   let totals: grad / unsqueeze(clamp_min(bags[1], 1), 1) if mean else grad
 *   let spread: _spread_bags(totals, shares, indices, offsets, bags[0], weight.shape, padding)
 *   d weight:   divide_by_frequency(spread, long(indices)) if by_frequency else spread
 *   d shares:   _bag_products(weight, grad, indices, bags[0])
 *   d indices:  none
 *   d offsets:  none
 */
static Tensor *sum_bags(Tensor *weight, Tensor *shares, Tensor *indices, Tensor *offsets,
                        int64_t count, int64_t padding, bool mean, bool by_frequency UNUSED) {
    Bags bags = describe(shape_of(weight), indices, offsets, padding);
    OWNED Tensor *table = TRY(rows_to_read(weight, indices, &bags));
    OWNED Tensor *out = TRY(tensor_empty(INTS(count, bags.width), weight->dtype, weight->device));
    TRY(run_sum_bags(count, ceil_div(bags.width, BAG_CHUNK), out, table, shares, indices, offsets,
                     bags, mean));
    return RETAIN(out);
}

/* op _spread_bags(Tensor totals, Tensor? shares, Tensor indices, Tensor offsets, Tensor owners,
 *                 int[] shape, int padding) -> Tensor
 *   forms:     none
 *   d totals:  _sum_bags(grad, shares, indices, offsets, totals.shape[0], padding, False, False)
 *   d shares:  _bag_products(grad, totals, indices, owners)
 *   d indices: none
 *   d offsets: none
 *   d owners:  none
 */
static Tensor *spread_bags(Tensor *totals, Tensor *shares, Tensor *indices, Tensor *offsets,
                           Tensor *owners, IntList shape, int64_t padding) {
    Bags bags = describe(shape, indices, offsets, padding);
    OWNED Tensor *out = TRY(mt_zeros(shape, totals->dtype, totals->device));
    TRY(run_spread_bags(ceil_div(bags.width, BAG_CHUNK), bags.indices, out, totals, shares, indices,
                        owners, bags));
    return RETAIN(out);
}

/* op _bag_winners(Tensor weight, Tensor indices, Tensor offsets, int count, int padding) -> Tensor
 *   forms: none
 *   d:     none
 */
static Tensor *winners(Tensor *weight, Tensor *indices, Tensor *offsets, int64_t count,
                       int64_t padding) {
    Bags bags = describe(shape_of(weight), indices, offsets, padding);
    OWNED Tensor *table = TRY(rows_to_read(weight, indices, &bags));
    OWNED Tensor *out = TRY(tensor_empty(INTS(count, bags.width), DTYPE_INT64, weight->device));
    TRY(run_bag_winners(count, ceil_div(bags.width, BAG_CHUNK), out, table, indices, offsets,
                        bags));
    return RETAIN(out);
}

/* op _pool_bags(Tensor weight, Tensor? shares, Tensor indices, Tensor offsets, int count,
 *               int padding, int mode, bool by_frequency) -> Tensor[]
 *   The result, and for maxima the indices that they come from.
 *   forms:     none
 *   let found: _bag_winners(weight, indices, offsets, count, padding)
 *   let rows:  clamp_min(found, 0)
 *   is:        (masked_fill(gather(weight, 0, rows), found < 0, 0), rows) if mode == BAG_MAX
 *              else (_sum_bags(weight, shares, indices, offsets, count, padding, mode == BAG_MEAN,
 *                              by_frequency), None)
 */

typedef struct {
    Tensor *weight, *shares;
    int64_t mode;
    OptionalInt padding;
    bool by_frequency, sparse;
} Pooling;

// Returns the padding index plus one, or -1.
static int64_t check_pooling(const Pooling *p, const Tensor *indices) {
    const char *name = "embedding_bag";
    if (!check_sparse_request(name, p->weight, p->sparse) ||
        !check_kind(name, p->weight, KIND_FLOATING) ||
        !check_index_dtype(name, indices, PyExc_RuntimeError) ||
        (p->shares &&
         !check_same_dtype(name, "weight", p->weight, "per_sample_weights", p->shares)))
        return -1;
    int64_t size = p->weight->sizes[0], padding = p->padding.value;
    if (!p->padding.given)
        return 0;
    if (padding >= -size && padding < size)
        return (padding < 0 ? padding + size : padding) + 1;
    set_error(
        PyExc_RuntimeError,
        "%s: padding_idx must be within the number of embeddings, %ld through %ld, but got %ld",
        name, -size, size - 1, padding);
    return -1;
}

static int64_t bag_count(const char *name, const Tensor *offsets, bool include_last_offset) {
    if (!check_index_dtype(name, offsets, PyExc_RuntimeError))
        return -1;
    if (offsets->numel < include_last_offset)
        set_error(PyExc_RuntimeError, "%s: include_last_offset needs at least 1 offset", name);
    return offsets->numel - include_last_offset;
}

/* op embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False,
 *       int mode=0, bool sparse=False, Tensor? per_sample_weights=None,
 *       bool include_last_offset=False, int? padding_idx=None) -> Tensor[]
 *   nn.functional.embedding_bag with a mode of 0 (sum), 1 (mean) or 2 (max). Also returns the bag of
 *   each index, the size of each bag, and the indices of the maxima.
 */
static Tensors *embedding_bag(Tensor *weight, Tensor *indices, Tensor *offsets, bool by_frequency,
                              int64_t mode, bool sparse, Tensor *shares, bool include_last_offset,
                              OptionalInt padding_idx) {
    if (weight->ndim != 2 || indices->ndim != 1 || offsets->ndim != 1 ||
        (shares && !same_shape(shares, indices)))
        return fail(PyExc_RuntimeError,
                    "embedding_bag: expected a 2D weight, 1D indices and offsets, and a sample "
                    "weight per index, but got weight %s, indices %s and offsets %s",
                    SHAPE_TEXT(weight), SHAPE_TEXT(indices), SHAPE_TEXT(offsets));
    if (mode < BAG_SUM || mode > BAG_MAX || (shares && mode != BAG_SUM) ||
        (by_frequency && mode == BAG_MAX))
        return fail(PyExc_RuntimeError,
                    "embedding_bag: mode must be 0, 1 or 2, but got %ld; per_sample_weights need "
                    "0, and scale_grad_by_freq 0 or 1",
                    mode);
    Pooling pooling = {weight, shares, mode, padding_idx, by_frequency, sparse};
    int64_t padding = TRY_INT(check_pooling(&pooling, indices)) - 1;
    int64_t count = TRY_INT(bag_count("embedding_bag", offsets, include_last_offset));
    OWNED Tensors *pooled =
        TRY(mt__pool_bags(weight, shares, indices, offsets, count, padding, mode, by_frequency));
    OWNED Tensors *bags = TRY(mt__bag_members(indices, offsets, count, padding));
    return PACK(tensors_at(pooled, 0), tensors_at(bags, 0), tensors_at(bags, 1),
                tensors_at(mode == BAG_MAX ? pooled : bags, 1));
}

static bool check_layout(const Tensor *input, const Tensor *weight, const Tensor *offsets,
                         const Tensor *shares) {
    const char *problem = shares && !same_shape(shares, input)
                              ? "per_sample_weights must have the same shape as the input"
                          : weight->ndim != 2 ? "weight has to be a 2D Tensor"
                          : input->ndim == 2 && offsets
                              ? "if input is 2D, then offsets has to be None"
                          : input->ndim == 2               ? NULL
                          : input->ndim != 1               ? "input has to be 1D or 2D Tensor"
                          : !offsets || offsets->ndim != 1 ? "offsets has to be a 1D Tensor"
                                                           : NULL;
    return !problem || fail(PyExc_ValueError, "embedding_bag: %s, but got input %s and weight %s",
                            problem, SHAPE_TEXT(input), SHAPE_TEXT(weight));
}

/* op _row_offsets(Tensor input) -> Tensor
 *   forms: none
 *   is:    arange(input.shape[0], device=input.device) * input.shape[1]
 */

/* op embedding_bag.nn(Tensor input, Tensor weight, Tensor? offsets=None, float? max_norm=None,
 *       float norm_type=2, bool scale_grad_by_freq=False, str mode="mean", bool sparse=False,
 *       Tensor? per_sample_weights=None, bool include_last_offset=False, int? padding_idx=None)
 *       -> Tensor
 *   The sum, mean or max of the embeddings in each bag. The bags are the rows of a 2D input, or start
 *   at `offsets` in a 1D one. `padding_idx` is left out, and an empty bag gives zeros.
 *   module: nn
 */
static Tensor *embedding_bag_nn(Tensor *input, Tensor *weight, Tensor *offsets,
                                OptionalFloat max_norm, double norm_type, bool by_frequency,
                                const char *mode_name, bool sparse, Tensor *shares,
                                bool include_last_offset, OptionalInt padding_idx) {
    const char *name = "embedding_bag";
    TRY(check_layout(input, weight, offsets, shares));
    int mode = TRY_INT(choose(name, "mode", mode_name, "sum|mean|max", PyExc_ValueError));
    if (mode == BAG_MAX && (by_frequency || sparse))
        return fail(PyExc_ValueError, "%s: max mode does not support %s", name,
                    by_frequency ? "scaling the gradient by the frequency" : "sparse weights");
    if (shares && mode != BAG_SUM)
        return fail(PyExc_NotImplementedError,
                    "%s: per_sample_weights is only supported for mode='sum' (got mode='%s')", name,
                    mode_name);
    Pooling pooling = {weight, shares, mode, padding_idx, by_frequency, sparse};
    int64_t padding = TRY_INT(check_pooling(&pooling, input)) - 1;
    OWNED Tensor *starts = TRY(offsets ? RETAIN(offsets) : mt__row_offsets(input));
    int64_t count = TRY_INT(bag_count(name, starts, offsets && include_last_offset));
    OWNED Tensor *indices = TRY(mt_flatten(input, 0, -1));
    OWNED Tensor *factors = shares ? TRY(mt_flatten(shares, 0, -1)) : NULL;
    if (max_norm.given) {
        SCOPED_SET(thread_state.grad_disabled, true);
        SCOPED_SET(thread_state.tangent_levels, 0);
        DISCARD(mt_embedding_renorm_(weight, indices, max_norm.value, norm_type));
    }
    OWNED Tensors *pooled =
        TRY(mt__pool_bags(weight, factors, indices, starts, count, padding, mode, by_frequency));
    return RETAIN(tensors_at(pooled, 0));
}

#include "generated/ops/nn/embedding_bag.inc"
