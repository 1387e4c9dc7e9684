#include "generated/ops/products/products.h"

#include "ops/products/products.h"

static bool check_operands(const char *name, const Tensor *a, const Tensor *b, const Blend *blend) {
    TRY(check_same_dtype(name, "mat1", a, "mat2", b));
    TRY(check_kind(name, a, KIND_INTEGER | KINDS_INEXACT));
    if (blend->addend)
        TRY(check_same_dtype(name, "input", blend->addend, "mat2", b));
    DType factors = is_inexact(a->dtype) ? arithmetic_dtype(a->dtype) : a->dtype;
    return (!blend->alpha.kind || check_scalar_fits(name, blend->alpha, factors)) &&
           (!blend->beta.kind || check_scalar_fits(name, blend->beta, factors));
}

static COLD bool refuse_sizes(const char *name, const Tensor *a, const Tensor *b) {
    return fail(PyExc_RuntimeError,
                "%s: mat1 and mat2 shapes cannot be multiplied (%ldx%ld and %ldx%ld): the operands "
                "have shapes %s and %s",
                name, product(a->sizes, 0, a->ndim - 1), a->sizes[a->ndim - 1],
                b->sizes[max_int(b->ndim - 2, 0)], b->ndim > 1 ? b->sizes[b->ndim - 1] : 1,
                SHAPE_TEXT(a), SHAPE_TEXT(b));
}

static bool product_shape(const char *name, const Tensor *a, const Tensor *b, Shape *shape) {
    if (a->sizes[a->ndim - 1] != b->sizes[max_int(b->ndim - 2, 0)])
        return refuse_sizes(name, a, b);
    shape_assign(shape, (IntList){a->sizes, max_int(a->ndim - 2, 0)});
    if (b->ndim > 2)
        TRY(broadcast_into(name, shape, (IntList){b->sizes, b->ndim - 2}));
    if (a->ndim > 1)
        shape->sizes[shape->ndim++] = a->sizes[a->ndim - 2];
    if (b->ndim > 1)
        shape->sizes[shape->ndim++] = b->sizes[b->ndim - 1];
    return true;
}

// A stack of matrices times one matrix is a single product if the stack's rows are evenly spaced.
// Copying them so costs less than reading `b` once for each matrix of the stack.
static bool gains_from_copy(const Tensor *a, const Tensor *b) {
    if (a->contiguous || a->ndim <= 2 || b->ndim != 2 || a->sizes[a->ndim - 2] >= b->sizes[1])
        return false;
    int64_t strides[2];
    IntList rows = INTS(product(a->sizes, 0, a->ndim - 1), a->sizes[a->ndim - 1]);
    return !strides_for_view(shape_of(a), a->strides, rows, strides);
}

static Tensor *write_product(const char *name, Tensor *a, Tensor *b, const Blend *blend,
                             IntList shape, Into into) {
    Tensor *target = into.tensor, *addend = blend->addend;
    TRY(check_same_dtype(name, "out", target, "mat2", b));
    bool direct = ints_equal(shape, shape_of(target)) && is_dense(target) &&
                  !may_overlap(target, a) && !may_overlap(target, b) &&
                  (!addend || same_elements(target, addend) || !may_overlap(target, addend));
    if (direct)
        return run_matmul(target, a, b, addend, blend->alpha, blend->beta) ? RETAIN(target) : NULL;
    OWNED Tensor *result = TRY(matrix_product(name, a, b, blend, INTO_NEW));
    TRY(prepare_target(name, into, shape, NULL, result->dtype, result->device));
    return mt_copy_(target, result, false);
}

Tensor *matrix_product(const char *name, Tensor *a, Tensor *b, const Blend *blend, Into into) {
    Shape shape;
    TRY(product_shape(name, a, b, &shape));
    TRY(check_operands(name, a, b, blend));
    if (blend->addend && !is_expandable(shape_of(blend->addend), shape_list(&shape)))
        return fail(PyExc_RuntimeError,
                    "%s: The expanded size of the tensor must match the existing size: cannot add "
                    "a tensor of shape %s to a product of shape %s",
                    name, SHAPE_TEXT(blend->addend), INTS_TEXT(shape_list(&shape)));
    OWNED Tensor *left =
        TRY(gains_from_copy(a, b) ? mt_contiguous(a, FORMAT_CONTIGUOUS) : RETAIN(a));
    if (into.tensor)
        return write_product(name, left, b, blend, shape_list(&shape), into);
    OWNED Tensor *result = TRY(tensor_empty(shape_list(&shape), a->dtype, a->device));
    TRY(run_matmul(result, left, b, blend->addend, blend->alpha, blend->beta));
    return RETAIN(result);
}

Tensor *times_conjugate(Tensor *grad, Scalar factor) {
    if (scalar_equals(factor, 1))
        return RETAIN(grad);
    OWNED Tensor *number = TRY(wrap_number(scalar_conj(factor)));
    return mt_mul(grad, number);
}

static Tensor *conjugate(Tensor *tensor) {
    return is_complex(tensor->dtype) ? mt_conj(tensor) : RETAIN(tensor);
}

Tensor *conjugate_transpose(Tensor *matrices) {
    OWNED Tensor *flipped = TRY(mt_transpose(matrices, -1, -2));
    return conjugate(flipped);
}

Tensor *as_rows(Tensor *tensor) {
    if (tensor->ndim == 2)
        return RETAIN(tensor);
    int last = tensor->ndim - 1;
    return mt_reshape(tensor, INTS(product(tensor->sizes, 0, last), size_at(tensor, last)));
}

// x @ y, stored by columns if `like` is such a matrix, so that it can become its .grad as it is.
static Tensor *product_like(const Tensor *like, Tensor *x, Tensor *y) {
    if (like->ndim != 2 || like->contiguous || like->strides[0] != 1 || x->ndim + y->ndim != 4)
        return mt_matmul(x, y);
    OWNED Tensor *left = TRY(mt_t(y));
    OWNED Tensor *right = TRY(mt_t(x));
    OWNED Tensor *flipped = TRY(mt_mm(left, right));
    return mt_t(flipped);
}

Tensor *left_factor_grad(Tensor *grad, Tensor *a, Tensor *b) {
    if (b->ndim == 1) {
        OWNED Tensor *column = TRY(mt_unsqueeze(grad, -1));
        OWNED Tensor *row = TRY(conjugate(b));
        return mt_mul(column, row);
    }
    OWNED Tensor *rows = TRY(a->ndim == 1 ? mt_unsqueeze(grad, -2) : RETAIN(grad));
    OWNED Tensor *adjoint = TRY(conjugate_transpose(b));
    return product_like(a, rows, adjoint);
}

Tensor *right_factor_grad(Tensor *grad, Tensor *a, Tensor *b) {
    OWNED Tensor *left = RETAIN(a);
    OWNED Tensor *right = TRY(b->ndim == 1 ? mt_unsqueeze(grad, -1) : RETAIN(grad));
    if (b->ndim <= 2) { // one product also sums over the batch
        REPLACE(left, TRY(as_rows(left)));
        REPLACE(right, TRY(as_rows(right)));
    } else if (a->ndim == 1) {
        REPLACE(left, TRY(mt_unsqueeze(left, 0)));
        REPLACE(right, TRY(mt_unsqueeze(right, -2)));
    }
    REPLACE(left, TRY(conjugate_transpose(left)));
    OWNED Tensor *result = TRY(product_like(b, left, right));
    return b->ndim == 1 ? mt_view(result, shape_of(b)) : RETAIN(result);
}
