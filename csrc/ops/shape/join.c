// Joining tensors.
#include "generated/ops/shape/join.h"

// A vector without elements may be joined to tensors of any shape, and adds nothing.
static bool is_placeholder(const Tensor *t) { return t->ndim == 1 && t->numel == 0; }

static bool check_joinable(const Tensor *model, const Tensor *part, int dim, int64_t position) {
    if (part->ndim != model->ndim)
        return fail(PyExc_RuntimeError,
                    "cat: Tensors must have same number of dimensions: got %d and %d (shapes %s "
                    "and %s)",
                    model->ndim, part->ndim, SHAPE_TEXT(model), SHAPE_TEXT(part));
    for (int d = 0; d < model->ndim; d++)
        if (d != dim && part->sizes[d] != model->sizes[d])
            return fail(PyExc_RuntimeError,
                        "cat: Sizes of tensors must match except in dimension %d. Expected size "
                        "%ld but got size %ld for tensor number %ld in the list (shapes %s and %s)",
                        dim, model->sizes[d], part->sizes[d], position, SHAPE_TEXT(model),
                        SHAPE_TEXT(part));
    return true;
}

static Tensors *cat_backward(Tensor *grad, TensorList parts, int64_t dim) {
    OWNED Tensors *grads = TRY(tensors_new(parts.count));
    for (int64_t i = 0, start = 0; i < parts.count; i++) {
        const Tensor *part = parts.items[i];
        if (is_placeholder(part)) {
            TRY(tensors_put(grads, i, mt_zeros(INTS(0), grad->dtype, grad->device)));
            continue;
        }
        int64_t end = start + part->sizes[wrap_dim(dim, part->ndim)];
        TRY(tensors_put(grads, i, mt_slice(grad, dim, start, end, 1)));
        start = end;
    }
    return RETAIN(grads);
}

/* op cat(Tensor[] tensors, int dim=0) -> Tensor
 *   Joins tensors along a dimension that they have.
 *   forms:     function out
 *   alias:     concat concatenate
 *   autocast:  cpu=promote
 *   d tensors: cat_backward(grad, outline(tensors), dim)
 */
static Tensor *cat(TensorList tensors, int64_t dim) {
    if (tensors.count == 0)
        return fail(PyExc_ValueError, "cat(): expected a non-empty list of Tensors");
    const Tensor *model = tensors.items[0];
    MemoryFormat format = format_of(model);
    for (int64_t i = 0; i < tensors.count; i++) {
        const Tensor *part = tensors.items[i];
        if (part->ndim == 0)
            return fail(PyExc_RuntimeError,
                        "cat: zero-dimensional tensor (at position %ld) cannot be concatenated", i);
        model = is_placeholder(model) ? part : model;
        format =
            format != FORMAT_CONTIGUOUS && format == format_of(part) ? format : FORMAT_CONTIGUOUS;
    }
    int at = is_placeholder(model) ? 0 : TRY_INT(wrap_dim(dim, model->ndim));
    Shape shape;
    shape_assign(&shape, shape_of(model));
    shape.sizes[at] = 0;
    for (int64_t i = 0; i < tensors.count; i++) {
        const Tensor *part = tensors.items[i];
        if (is_placeholder(part))
            continue;
        TRY(check_joinable(model, part, at, i));
        if (__builtin_add_overflow(shape.sizes[at], part->sizes[at], &shape.sizes[at]))
            return fail(PyExc_RuntimeError, "cat: the size of dimension %d overflowed", at);
    }
    DType dtype = TRY(common_dtype("cat", tensors));
    OWNED Tensor *result =
        TRY(tensor_empty_format(shape_list(&shape), dtype, model->device, format));
    TRY(run_cat(result, tensors, at));
    return RETAIN(result);
}

/* op stack(Tensor[] tensors, int dim=0) -> Tensor
 *   Joins tensors of one shape along a new dimension.
 *   forms:     function out
 *   autocast:  cpu=promote
 *   d tensors: unbind(grad, dim)
 */
static Tensor *stack(TensorList tensors, int64_t dim) {
    if (tensors.count == 0)
        return fail(PyExc_RuntimeError, "stack expects a non-empty TensorList");
    const Tensor *first = tensors.items[0];
    int at = TRY_INT(wrap_dim(dim, first->ndim + 1));
    TRY(check_rank("stack", first->ndim + 1));
    for (int64_t i = 1; i < tensors.count; i++)
        if (!same_shape(first, tensors.items[i]))
            return fail(PyExc_RuntimeError,
                        "stack expects each tensor to be equal size, but got %s at entry 0 and %s "
                        "at entry %ld",
                        SHAPE_TEXT(first), SHAPE_TEXT(tensors.items[i]), i);
    int64_t sizes[MAX_DIMS], strides[MAX_DIMS];
    for (int d = 0; d < first->ndim; d++)
        sizes[d + (d >= at)] = first->sizes[d];
    sizes[at] = tensors.count;
    IntList shape = {sizes, first->ndim + 1};
    if (at < first->ndim && format_of(first) != FORMAT_CONTIGUOUS) { // cat keeps channels last
        OWNED Tensor *joined = TRY(cat(tensors, at));
        strides_for_view(shape_of(joined), joined->strides, shape, strides);
        return tensor_set_geometry(joined, 0, shape, strides) ? RETAIN(joined) : NULL;
    }
    DType dtype = TRY(common_dtype("stack", tensors));
    OWNED Tensor *result = TRY(tensor_empty(shape, dtype, common_device(tensors)));
    TRY(run_cat(result, tensors, at));
    return RETAIN(result);
}

static Tensor *cat_some(const char *name, TensorList tensors, int64_t dim) {
    return tensors.count ? mt_cat(tensors, dim)
                         : fail(PyExc_RuntimeError, "%s expects a non-empty TensorList", name);
}

/* op hstack(Tensor[] tensors) -> Tensor
 *   Joins along the second dimension, or vectors along their only one.
 *   forms: function out
 */
static Tensor *hstack(TensorList tensors) {
    OWNED Tensors *parts = TRY(mt_atleast_1d_each(tensors));
    return cat_some("hstack", tensors_list(parts), tensors.count && tensors.items[0]->ndim > 1);
}

/* op vstack(Tensor[] tensors) -> Tensor
 *   Joins along the first dimension. A vector is a row.
 *   forms: function out
 *   alias: row_stack
 */
static Tensor *vstack(TensorList tensors) {
    OWNED Tensors *parts = TRY(mt_atleast_2d_each(tensors));
    return cat_some("vstack", tensors_list(parts), 0);
}

/* op dstack(Tensor[] tensors) -> Tensor
 *   Joins along the third dimension, after atleast_3d().
 *   forms: function out
 */
static Tensor *dstack(TensorList tensors) {
    OWNED Tensors *parts = TRY(mt_atleast_3d_each(tensors));
    return cat_some("dstack", tensors_list(parts), 2);
}

/* op column_stack(Tensor[] tensors) -> Tensor
 *   Joins along the second dimension. A vector is a column.
 *   forms: function out
 */
static Tensor *column_stack(TensorList tensors) {
    OWNED Tensors *parts = TRY(tensors_new(tensors.count));
    for (int64_t i = 0; i < tensors.count; i++) {
        Tensor *t = tensors.items[i];
        TRY(tensors_put(parts, i, t->ndim > 1 ? RETAIN(t) : mt_view(t, INTS(t->numel, 1))));
    }
    return cat_some("column_stack", tensors_list(parts), 1);
}

#include "generated/ops/shape/join.inc"
