// Einstein summation, as a series of products of two terms.
#include "generated/ops/products/einsum.h"

#include "ops/products/einsum.h"

// A tensor whose dimensions are its labels in rising order, each at its full size.
typedef struct {
    Tensor *tensor; // owned
    DimMask labels;
} Term;

// The dimension that a label has among `labels`.
static inline int64_t position(DimMask labels, int64_t label) {
    return __builtin_popcountll(labels & all_dims(label));
}

static double volume(const Labels *labels, DimMask some) {
    double result = 1;
    FOR_EACH_BIT (label, some)
        result *= (double)labels->sizes[label];
    return result;
}

static void append(Shape *list, int64_t item) { list->sizes[list->ndim++] = item; }

static void append_sizes(Shape *shape, const Labels *labels, DimMask some) {
    FOR_EACH_BIT (label, some)
        append(shape, labels->sizes[label]);
}

static Tensor *permuted(Tensor *tensor, const Shape *order) {
    for (int d = 0; d < order->ndim; d++)
        if (order->sizes[d] != d)
            return mt_permute(tensor, shape_list(order));
    return RETAIN(tensor);
}

// Sorts the dimensions, given the label of each.
static Tensor *sorted_by_label(Tensor *tensor, const Shape *labels, DimMask all) {
    Shape order;
    order.ndim = labels->ndim;
    for (int d = 0; d < labels->ndim; d++)
        order.sizes[position(all, labels->sizes[d])] = d;
    return permuted(tensor, &order);
}

static void remove_item(Shape *list, int at) {
    list->ndim--;
    memmove(list->sizes + at, list->sizes + at + 1, (list->ndim - at) * sizeof(int64_t));
}

// Drops the dimensions that only broadcast, and takes the diagonal of those with one label.
static bool make_term(Tensor *operand, const Subscripts *subscripts, const Labels *labels,
                      Term *term) {
    OWNED Tensor *tensor = RETAIN(operand);
    Shape present = {0}; // the label of each dimension
    for (int d = 0; d < operand->ndim; d++) {
        int label = subscripts->of_dim[d];
        if (operand->sizes[d] != labels->sizes[label]) {
            REPLACE(tensor, TRY(mt_select(tensor, present.ndim, 0)));
        } else {
            append(&present, label);
            term->labels |= (DimMask)1 << label;
        }
    }
    for (int a = 0; a < present.ndim; a++) {
        for (int b = a + 1; b < present.ndim; b++) {
            int64_t label = present.sizes[a];
            if (present.sizes[b] != label)
                continue;
            REPLACE(tensor, TRY(mt_diagonal(tensor, 0, a, b)));
            remove_item(&present, b);
            remove_item(&present, a);
            append(&present, label);
            b = a; // another dimension has moved to `a`
        }
    }
    term->tensor = sorted_by_label(tensor, &present, term->labels);
    return term->tensor;
}

static bool keep_only(Term *term, DimMask wanted, DType dtype) {
    Shape dims = {0};
    FOR_EACH_BIT (label, term->labels & ~wanted)
        append(&dims, position(term->labels, label));
    if (dims.ndim)
        REPLACE(term->tensor, TRY(mt_sum(term->tensor, shape_list(&dims), DROP_DIM, dtype)));
    term->labels &= wanted;
    return true;
}

// A view with a dimension for each of `all`, of size 1 where the term lacks the label.
static Tensor *aligned(const Term *term, DimMask all, const Labels *labels) {
    if (term->labels == all)
        return RETAIN(term->tensor);
    Shape shape = {0};
    FOR_EACH_BIT (label, all)
        append(&shape, has_bit(term->labels, label) ? labels->sizes[label] : 1);
    return mt_view(term->tensor, shape_list(&shape));
}

// The batch keeps its separate dimensions, which saves a copy where they could not be merged.
static Tensor *as_matrices(const Term *term, DimMask batch, DimMask rows, DimMask columns,
                           const Labels *labels) {
    Shape order = {0}, shape = {0};
    TRY(check_rank("einsum()", __builtin_popcountll(batch) + 2));
    FOR_EACH_BIT (label, batch)
        append(&order, position(term->labels, label));
    append_sizes(&shape, labels, batch);
    for (int side = 0; side < 2; side++) {
        int64_t size = 1;
        FOR_EACH_BIT (label, side ? columns : rows) {
            append(&order, position(term->labels, label));
            size *= labels->sizes[label];
        }
        append(&shape, size);
    }
    OWNED Tensor *grouped = TRY(permuted(term->tensor, &order));
    return mt_reshape(grouped, shape_list(&shape));
}

// Multiplies, and sums over the shared labels that are not in `result`.
static Tensor *multiply_terms(const Term *a, const Term *b, DimMask result, const Labels *labels) {
    DimMask batch = a->labels & b->labels & result, summed = a->labels & ~result;
    if (volume(labels, summed) == 1) {
        OWNED Tensor *x = TRY(aligned(a, result, labels));
        OWNED Tensor *y = TRY(aligned(b, result, labels));
        return mt_mul(x, y);
    }
    DimMask rows = a->labels & ~b->labels, columns = b->labels & ~a->labels;
    if (rows && columns &&
        (columns & -columns) < (rows & -rows)) // in this order it needs no sorting
        return multiply_terms(b, a, result, labels);
    OWNED Tensor *x = TRY(as_matrices(a, batch, rows, summed, labels));
    OWNED Tensor *y = TRY(as_matrices(b, batch, summed, columns, labels));
    OWNED Tensor *matrices = TRY(mt_matmul(x, y));
    Shape shape = {0}, order = {0};
    const DimMask groups[] = {batch, rows, columns};
    for (int i = 0; i < COUNT_OF(groups); i++) {
        append_sizes(&shape, labels, groups[i]);
        FOR_EACH_BIT (label, groups[i])
            append(&order, (int64_t)label);
    }
    OWNED Tensor *unmerged = TRY(mt_reshape(matrices, shape_list(&shape)));
    return sorted_by_label(unmerged, &order, result);
}

// The labels of terms i and j that the output or another term has too.
static DimMask still_needed(const Term *terms, int64_t count, int64_t i, int64_t j,
                            const Labels *labels) {
    DimMask needed = all_dims(labels->n_output);
    for (int64_t other = 0; other < count; other++)
        needed |= other == i || other == j ? 0 : terms[other].labels;
    return needed & (terms[i].labels | terms[j].labels);
}

// Greedy: of the pairs that share a label, the one whose product shrinks the data most.
static void choose_pair(const Term *terms, int64_t count, const Labels *labels, int64_t pair[2]) {
    double best = INFINITY;
    pair[0] = 0, pair[1] = 1;
    for (int64_t i = 0; i < count; i++) {
        for (int64_t j = i + 1; j < count; j++) {
            if (!(terms[i].labels & terms[j].labels))
                continue;
            double growth = volume(labels, still_needed(terms, count, i, j, labels)) -
                            volume(labels, terms[i].labels) - volume(labels, terms[j].labels);
            if (growth < best)
                best = growth, pair[0] = i, pair[1] = j;
        }
    }
}

static Tensor *evaluate(const char *equation, TensorList operands, Term *terms,
                        Subscripts *subscripts) {
    Labels labels;
    TRY(read_equation(equation, operands, &labels, subscripts));
    for (int64_t i = 0; i < operands.count; i++)
        TRY(make_term(operands.items[i], &subscripts[i], &labels, &terms[i]));
    for (int64_t count = operands.count, pair[2]; count > 1; count--) {
        choose_pair(terms, count, &labels, pair);
        Term *a = &terms[pair[0]], *b = &terms[pair[1]];
        DimMask result = still_needed(terms, count, pair[0], pair[1], &labels);
        bool contracts = a->labels & b->labels & ~result; // then integers must not widen
        TRY(keep_only(a, result | b->labels, contracts ? a->tensor->dtype : DTYPE_NONE));
        TRY(keep_only(b, result | a->labels, contracts ? b->tensor->dtype : DTYPE_NONE));
        REPLACE(a->tensor, TRY(multiply_terms(a, b, result, &labels)));
        a->labels = result;
        Py_CLEAR(b->tensor);
        memmove(b, b + 1, (count - 1 - pair[1]) * sizeof(Term));
        terms[count - 1].tensor = NULL;
    }
    TRY(keep_only(terms, all_dims(labels.n_output), DTYPE_NONE));
    return terms->tensor == operands.items[0] ? mt_alias(terms->tensor) : RETAIN(terms->tensor);
}

/* op einsum(str equation, Tensor[] tensors) -> Tensor
 *   module:   _C
 *   autocast: cuda=lower
 */
static Tensor *einsum(const char *equation, TensorList tensors) {
    if (tensors.count == 0)
        return fail(PyExc_RuntimeError, "einsum(): must provide at least one operand");
    Term *terms = PyMem_Calloc(tensors.count, sizeof(Term) + sizeof(Subscripts));
    if (!terms)
        return (Tensor *)PyErr_NoMemory();
    Tensor *result = evaluate(equation, tensors, terms, (Subscripts *)(terms + tensors.count));
    for (int64_t i = 0; i < tensors.count; i++)
        Py_XDECREF(terms[i].tensor);
    PyMem_Free(terms);
    return result;
}

#include "generated/ops/products/einsum.inc"
