// Scaled dot-product attention: a fused kernel for the usual case, and a composite for the rest.
#include "generated/ops/nn/attention.h"

#include "core/params/attention.h"
#include "core/switches.h"
#include "ops/random/generator.h"

#define NAME "scaled_dot_product_attention"

static Tensor *widened(Tensor *tensor) {
    return mt_to_dtype(tensor, arithmetic_dtype(tensor->dtype), false, false, FORMAT_NONE);
}

static Tensor *times(Tensor *tensor, double factor) {
    OWNED Tensor *number = TRY(wrap_number(scalar_float(factor)));
    return mt_mul(tensor, number);
}

static inline int64_t head_count(const Tensor *t) {
    return t->ndim > 2 ? t->sizes[t->ndim - 3] : 1;
}

// Keys or values in the arithmetic type, each head repeated for the queries that share it.
static Tensor *for_heads(Tensor *tensor, int64_t heads) {
    OWNED Tensor *wide = TRY(widened(tensor));
    if (head_count(tensor) == heads || head_count(tensor) == 1)
        return RETAIN(wide);
    int at = tensor->ndim - 2;
    OWNED Tensor *grouped = TRY(mt_unsqueeze(wide, at));
    Shape shape;
    shape_assign(&shape, shape_of(grouped));
    shape.sizes[at] = heads / head_count(tensor);
    OWNED Tensor *repeated = TRY(mt_expand(grouped, shape_list(&shape)));
    return mt_flatten(repeated, at - 1, at);
}

// The gradient of for_heads, for 4-D tensors.
static Tensor *sum_groups(Tensor *grad, const Tensor *like) {
    const int64_t *sizes = like->sizes;
    OWNED Tensor *grouped = TRY(mt_reshape(grad, INTS(sizes[0], sizes[1], -1, sizes[2], sizes[3])));
    return mt_sum(grouped, INTS(2), DROP_DIM, DTYPE_NONE);
}

static Tensor *matmul_transposed(Tensor *a, Tensor *b) {
    OWNED Tensor *columns = TRY(mt_transpose(b, -1, -2));
    return mt_matmul(a, columns);
}

static Tensor *transposed_matmul(Tensor *a, Tensor *b) {
    OWNED Tensor *rows = TRY(mt_transpose(a, -1, -2));
    return mt_matmul(rows, b);
}

static bool check_mask_shape(const Tensor *mask, IntList scores) {
    return is_expandable(shape_of(mask), scores) ||
           fail(PyExc_RuntimeError,
                NAME ": attn_mask of shape %s does not broadcast to the scores' shape %s",
                SHAPE_TEXT(mask), INTS_TEXT(scores));
}

static Tensor *attention_weights(Tensor *query, Tensor *key, Tensor *mask, bool causal,
                                 double scale) {
    OWNED Tensor *scaled = TRY(times(query, scale));
    OWNED Tensor *scores = TRY(matmul_transposed(scaled, key));
    if (causal) {
        IntList plane = {scores->sizes + scores->ndim - 2, 2};
        OWNED Tensor *all = TRY(mt_ones(plane, DTYPE_BOOL, scores->device));
        OWNED Tensor *future = TRY(mt_triu(all, 1));
        REPLACE(scores, TRY(mt_masked_fill(scores, future, scalar_float(-INFINITY))));
    }
    if (!mask)
        return mt_softmax(scores, -1, DTYPE_NONE);
    TRY(check_mask_shape(mask, shape_of(scores)));
    REPLACE(scores, TRY(mt_add(scores, mask)));
    // Softmax would make NaN of a row that is all -inf, and so would its derivative.
    OWNED Tensor *hidden = TRY(mt_isneginf(scores));
    OWNED Tensor *blind = TRY(mt_all(hidden, INTS(-1), KEEP_DIM));
    REPLACE(scores, TRY(mt_masked_fill(scores, blind, scalar_int(0))));
    OWNED Tensor *weights = TRY(mt_softmax(scores, -1, DTYPE_NONE));
    return mt_masked_fill(weights, blind, scalar_int(0));
}

static Tensor *dropped(Tensor *weights, Tensor *kept, double dropout_p) {
    if (!kept)
        return RETAIN(weights);
    OWNED Tensor *survivors = TRY(mt_mul(weights, kept));
    return times(survivors, 1 / (1 - dropout_p));
}

// The gradients from operators, so that they have derivatives of their own.
static Tensors *composed_grads(Tensor *grad, Tensor *query, Tensor *key, Tensor *value,
                               Tensor *mask, Tensor *kept, double dropout_p, bool causal,
                               double scale) {
    SCOPED_SET(thread_state.autocast_enabled, 0);
    OWNED Tensor *g = TRY(widened(grad));
    OWNED Tensor *q = TRY(widened(query));
    OWNED Tensor *k = TRY(for_heads(key, head_count(query)));
    OWNED Tensor *v = TRY(for_heads(value, head_count(query)));
    OWNED Tensor *weights = TRY(attention_weights(q, k, mask, causal, scale));
    OWNED Tensor *slopes = TRY(matmul_transposed(g, v));
    REPLACE(slopes, TRY(dropped(slopes, kept, dropout_p)));
    OWNED Tensor *mean = TRY(mt_mul(slopes, weights));
    REPLACE(mean, TRY(mt_sum(mean, INTS(-1), KEEP_DIM, DTYPE_NONE)));
    REPLACE(slopes, TRY(mt_sub(slopes, mean)));
    REPLACE(slopes, TRY(mt_mul(slopes, weights)));
    REPLACE(slopes, TRY(times(slopes, scale)));
    REPLACE(weights, TRY(dropped(weights, kept, dropout_p)));
    OWNED Tensor *grad_key = TRY(transposed_matmul(slopes, q));
    OWNED Tensor *grad_value = TRY(transposed_matmul(weights, g));
    OWNED Tensors *grads = TRY(tensors_new(3));
    TRY(tensors_put(grads, 0, mt_matmul(slopes, k)));
    TRY(tensors_put(grads, 1, sum_groups(grad_key, key)));
    TRY(tensors_put(grads, 2, sum_groups(grad_value, value)));
    return RETAIN(grads);
}

// The heads lie in memory as those of `like` do. So if they were split off by a transpose, joining
// them again needs no copy.
static Tensor *empty_heads(const Tensor *like, int64_t width) {
    IntList sizes = INTS(like->sizes[0], like->sizes[1], like->sizes[2], width);
    int64_t strides[4];
    strides_like(sizes, 1, (const int64_t *[]){like->strides}, strides);
    if (strides[3] != 1)
        return tensor_empty(sizes, like->dtype, like->device);
    return tensor_empty_strided(sizes, strides, like->dtype, like->device);
}

static Tensor *full_mask(Tensor *mask, const Tensor *query, const Tensor *key) {
    return mt_expand(mask, INTS(query->sizes[0], query->sizes[1], query->sizes[2], key->sizes[2]));
}

static Tensors *attention_grads(Tensor *grad, Tensor *output, Tensor *statistics, Tensor *query,
                                Tensor *key, Tensor *value, Tensor *mask, Tensor *kept,
                                double dropout_p, bool causal, double scale) {
    if (is_recording() || grad->neg)
        return composed_grads(grad, query, key, value, mask, kept, dropout_p, causal, scale);
    OWNED Tensor *expanded = mask ? TRY(full_mask(mask, query, key)) : NULL;
    OWNED Tensor *grad_query = TRY(empty_heads(query, query->sizes[3]));
    OWNED Tensor *grad_key = TRY(empty_heads(key, key->sizes[3]));
    OWNED Tensor *grad_value = TRY(empty_heads(value, value->sizes[3]));
    TRY(run_attention_backward(grad_query, grad_key, grad_value, grad, output, statistics, query,
                               key, value, expanded, kept,
                               (Attention){scale, 1 / (1 - dropout_p), causal}));
    return PACK(grad_query, grad_key, grad_value);
}

/* op _fused_attention(Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? kept,
 *                     float dropout_p, bool causal, float scale) -> Tensor
 *   forms:               none
 *   node:                ScaledDotProductAttentionBackward0
 *   d query, key, value: attention_grads(grad, None, None, query, key, value, mask, kept,
 *       dropout_p, causal, scale)
 *   d mask, kept:        none
 */
static Tensor *fused_attention(Tensor *query, Tensor *key, Tensor *value, Tensor *mask,
                               Tensor *kept, double dropout_p, bool causal, double scale) {
    OWNED Tensor *expanded = mask ? TRY(full_mask(mask, query, key)) : NULL;
    OWNED Tensor *output = TRY(empty_heads(query, value->sizes[3]));
    TRY(run_attention(output, NULL, query, key, value, expanded, kept,
                      (Attention){scale, 1 / (1 - dropout_p), causal}));
    return RETAIN(output);
}

/* op _saving_attention(Tensor query, Tensor key, Tensor value, Tensor? mask, bool causal,
 *                      float scale) -> (Tensor output, Tensor statistics)
 *   Keeps what cuDNN's backward pass needs, so the output must not be changed in place.
 *   forms:               none
 *   node:                ScaledDotProductCudnnAttentionBackward0
 *   constant:            statistics
 *   d query, key, value: attention_grads(grad_output, output, statistics, query, key, value, mask,
 *       None, 0.0, causal, scale)
 *   d mask:              none
 */
static Tensors *saving_attention(Tensor *query, Tensor *key, Tensor *value, Tensor *mask,
                                 bool causal, double scale) {
    const int64_t *sizes = query->sizes;
    OWNED Tensor *expanded = mask ? TRY(full_mask(mask, query, key)) : NULL;
    OWNED Tensor *output = TRY(empty_heads(query, value->sizes[3]));
    OWNED Tensor *statistics =
        TRY(tensor_empty(INTS(sizes[0], sizes[1], sizes[2], 1), DTYPE_FLOAT32, query->device));
    TRY(run_attention(output, statistics, query, key, value, expanded, NULL,
                      (Attention){scale, 1, causal}));
    return PACK(output, statistics);
}

static Tensor *mask_as_numbers(Tensor *mask, DType dtype, double hidden_score) {
    OWNED Tensor *seen = TRY(tensor_from_scalar(scalar_float(0), dtype));
    OWNED Tensor *hidden = TRY(tensor_from_scalar(scalar_float(hidden_score), dtype));
    return mt_where(mask, seen, hidden);
}

static Tensor *additive_mask(Tensor *mask) {
    return mask->dtype == DTYPE_BOOL ? mask_as_numbers(mask, DTYPE_FLOAT32, -INFINITY)
                                     : RETAIN(mask);
}

// cuDNN keeps each row's logsumexp, which a mask of arbitrary numbers could make infinite or round
// away. So it gets only bool masks, and only without a second mask to hide a row's last keys.
static bool may_save_statistics(const Tensor *query, const Tensor *mask, double dropout_p,
                                bool causal) {
    return query->device.type == DEVICE_CUDA && is_16_bit_float(query->dtype) && dropout_p == 0 &&
           switches.cudnn && (switches.cudnn_attention || switches.flash_attention) &&
           (!mask || (mask->dtype == DTYPE_BOOL && mask->ndim > 0 && !causal));
}

// A query that may look nowhere looks everywhere, and its output is then replaced with zeros.
static Tensor *attend_saving(Tensor *query, Tensor *key, Tensor *value, Tensor *mask, bool causal,
                             double scale) {
    enum { LOWEST_FLOAT16 = -65504 };
    OWNED Tensor *blind = NULL;
    OWNED Tensor *numbers = NULL;
    if (mask) {
        Shape shape = {4, {1, 1, query->sizes[2], key->sizes[2]}};
        TRY(broadcast_into(NAME, &shape, shape_of(mask)));
        OWNED Tensor *rows = TRY(mt_expand(mask, shape_list(&shape)));
        OWNED Tensor *sighted = TRY(mt_any(rows, INTS(-1), KEEP_DIM));
        blind = TRY(mt_logical_not(sighted));
        OWNED Tensor *seen = TRY(mt_logical_or(rows, blind));
        numbers = TRY(mask_as_numbers(seen, query->dtype, LOWEST_FLOAT16));
    }
    OWNED Tensors *results = TRY(mt__saving_attention(query, key, value, numbers, causal, scale));
    Tensor *output = tensors_at(results, 0);
    return blind ? mt_masked_fill(output, blind, scalar_int(0)) : RETAIN(output);
}

// Which weights dropout keeps. These are the draws that dropout would make.
static Tensor *draw_kept(IntList sizes, Device device, double dropout_p) {
    OWNED Tensor *kept = TRY(tensor_empty(sizes, DTYPE_BOOL, device));
    return draw_into(kept, (Distribution){DRAW_BERNOULLI, .a = 1 - dropout_p}, NULL);
}

static Tensor *attend_recomputing(Tensor *query, Tensor *key, Tensor *value, Tensor *mask,
                                  double dropout_p, bool causal, double scale) {
    IntList sizes = INTS(query->sizes[0], query->sizes[1], query->sizes[2], key->sizes[2]);
    OWNED Tensor *numbers = mask ? TRY(additive_mask(mask)) : NULL;
    OWNED Tensor *kept = dropout_p > 0 ? TRY(draw_kept(sizes, query->device, dropout_p)) : NULL;
    return mt__fused_attention(query, key, value, numbers, kept, dropout_p, causal, scale);
}

static bool can_fuse(const Tensor *query, const Tensor *key, const Tensor *value,
                     const Tensor *mask, bool grouped) {
    int ndim = query->ndim;
    if (arithmetic_dtype(query->dtype) != DTYPE_FLOAT32 || ndim > 4 || key->ndim != ndim ||
        value->ndim != ndim || !query->numel || !key->numel || !value->numel || query->neg ||
        key->neg || value->neg || (mask && (mask->neg || is_differentiated(mask))))
        return false;
    return ints_equal((IntList){key->sizes, ndim - 1}, (IntList){value->sizes, ndim - 1}) &&
           key->sizes[ndim - 1] == query->sizes[ndim - 1] &&
           (ndim < 4 || key->sizes[0] == query->sizes[0]) &&
           (grouped || head_count(key) == head_count(query) || head_count(key) == 1);
}

static Tensor *with_four_dims(Tensor *tensor) {
    if (tensor->ndim == 4)
        return RETAIN(tensor);
    const int64_t *plane = tensor->sizes + tensor->ndim - 2;
    return mt_view(tensor, INTS(1, head_count(tensor), plane[0], plane[1]));
}

static Tensor *attend_fused(Tensor *query, Tensor *key, Tensor *value, Tensor *mask,
                            double dropout_p, bool causal, double scale) {
    OWNED Tensor *q = TRY(with_four_dims(query));
    OWNED Tensor *k = TRY(with_four_dims(key));
    OWNED Tensor *v = TRY(with_four_dims(value));
    int64_t sizes[] = {q->sizes[0], q->sizes[1], q->sizes[2], k->sizes[2]};
    IntList given = {sizes + 4 - query->ndim, query->ndim};
    if (mask)
        TRY(check_mask_shape(mask, given));
    OWNED Tensor *output = TRY(may_save_statistics(q, mask, dropout_p, causal)
                                   ? attend_saving(q, k, v, mask, causal, scale)
                                   : attend_recomputing(q, k, v, mask, dropout_p, causal, scale));
    if (query->ndim == 4)
        return RETAIN(output);
    sizes[3] = v->sizes[3];
    return mt_view(output, given);
}

static Tensor *attend_composed(Tensor *query, Tensor *key, Tensor *value, Tensor *mask,
                               double dropout_p, bool causal, double scale, bool grouped) {
    OWNED Tensor *q = TRY(widened(query));
    OWNED Tensor *k = TRY(grouped ? for_heads(key, head_count(query)) : widened(key));
    OWNED Tensor *v = TRY(grouped ? for_heads(value, head_count(query)) : widened(value));
    OWNED Tensor *numbers = mask ? TRY(additive_mask(mask)) : NULL;
    OWNED Tensor *weights = TRY(attention_weights(q, k, numbers, causal, scale));
    if (dropout_p > 0)
        REPLACE(weights, TRY(mt_dropout(weights, dropout_p, true)));
    OWNED Tensor *output = TRY(mt_matmul(weights, v));
    return mt_to_dtype(output, query->dtype, false, false, FORMAT_NONE);
}

static bool check_inputs(const Tensor *query, const Tensor *key, const Tensor *value,
                         const Tensor *mask, bool grouped) {
    if (key->dtype != query->dtype || value->dtype != query->dtype)
        return fail(PyExc_RuntimeError,
                    NAME ": Expected query, key, and value to have the same dtype, but got %s, %s "
                         "and %s",
                    dtype_name(query->dtype), dtype_name(key->dtype), dtype_name(value->dtype));
    TRY(check_kind(NAME, query, KIND_FLOATING));
    int64_t rank = min_int(query->ndim, min_int(key->ndim, value->ndim));
    if (rank < 2 + grouped)
        return fail(rank < 2 ? PyExc_RuntimeError : PyExc_IndexError,
                    NAME ": Expected query, key, and value to all be at least %d dimensional, but "
                         "got shapes %s, %s and %s",
                    2 + grouped, SHAPE_TEXT(query), SHAPE_TEXT(key), SHAPE_TEXT(value));
    if (mask && mask->dtype != DTYPE_BOOL && mask->dtype != DTYPE_FLOAT32 &&
        mask->dtype != query->dtype)
        return fail(PyExc_RuntimeError,
                    NAME ": Expected attn_mask dtype to be bool or float or to match query dtype, "
                         "but got %s for a %s query",
                    dtype_name(mask->dtype), dtype_name(query->dtype));
    int64_t heads = head_count(query), counts[] = {head_count(key), head_count(value)};
    for (int i = 0; grouped && i < 2; i++)
        if (counts[i] ? heads % counts[i] : heads)
            return fail(PyExc_RuntimeError,
                        NAME ": Number of heads in key and value must divide the number of heads "
                             "in query, but they have %ld, %ld and %ld",
                        counts[0], counts[1], heads);
    return true;
}

/* op scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None,
 *                                 float dropout_p=0.0, bool is_causal=False, *, float? scale=None,
 *                                 bool enable_gqa=False) -> Tensor
 *   softmax(scale * query @ key.mT + attn_mask) @ value. A bool mask is True where a query may look,
 *   and a query that may look nowhere gives zeros. With enable_gqa, consecutive heads of the query
 *   share a head of the key and the value.
 *   module:   nn
 *   autocast: lower
 */
static Tensor *scaled_dot_product_attention(Tensor *query, Tensor *key, Tensor *value,
                                            Tensor *attn_mask, double dropout_p, bool is_causal,
                                            OptionalFloat scale, bool enable_gqa) {
    TRY(check_inputs(query, key, value, attn_mask, enable_gqa));
    if (!(dropout_p >= 0 && dropout_p <= 1))
        return fail(PyExc_RuntimeError,
                    NAME ": dropout probability has to be between 0 and 1, but got %g", dropout_p);
    double factor = float_or(scale, 1 / sqrt((double)query->sizes[query->ndim - 1]));
    bool fused =
        switches.efficient_attention || switches.flash_attention || switches.cudnn_attention;
    if (!fused && !switches.math_attention)
        return fail(PyExc_RuntimeError,
                    "No viable backend for " NAME " was found: all of them are switched off");
    if (fused && dropout_p < 1 && can_fuse(query, key, value, attn_mask, enable_gqa))
        return attend_fused(query, key, value, attn_mask, dropout_p, is_causal, factor);
    return attend_composed(query, key, value, attn_mask, dropout_p, is_causal, factor, enable_gqa);
}

#include "generated/ops/nn/attention.inc"
