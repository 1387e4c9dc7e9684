#include "generated/ops/losses/loss_reduction.h"

#include "ops/losses/loss_reduction.h"

const char *settle_reduction(OptionalInt size_average, OptionalInt reduce, const char *reduction) {
    if (LIKELY(!size_average.given && !reduce.given))
        return reduction;
    reduction = !int_or(reduce, true) ? "none" : int_or(size_average, true) ? "mean" : "sum";
    TRY(warn(PyExc_UserWarning, "size_average and reduce are deprecated: use reduction='%s'",
             reduction));
    return reduction;
}

int parse_reduction(const char *name, OptionalInt size_average, OptionalInt reduce,
                    const char *reduction) {
    reduction = settle_reduction(size_average, reduce, reduction);
    return reduction ? choose(name, "reduction", reduction, "none|mean|sum", PyExc_ValueError) : -1;
}

const char *reduction_name(const char *name, int64_t reduction) {
    static const char *const names[] = {"none", "mean", "sum"};
    if (reduction < 0 || reduction >= COUNT_OF(names))
        return fail(PyExc_ValueError,
                    "%s: reduction must be 0 (none), 1 (mean) or 2 (sum), but got %ld", name,
                    reduction);
    return names[reduction];
}

Tensor *apply_reduction(Tensor *losses, int64_t reduction) {
    switch (reduction) {
    case LOSS_MEAN: return mt_mean(losses, NO_INTS, DROP_DIM, DTYPE_NONE);
    case LOSS_SUM: return mt_sum(losses, NO_INTS, DROP_DIM, DTYPE_NONE);
    default: return RETAIN(losses);
    }
}

Tensor *reduce_loss(const char *name, Tensor *losses, OptionalInt size_average, OptionalInt reduce,
                    const char *reduction) {
    return apply_reduction(losses, TRY_INT(parse_reduction(name, size_average, reduce, reduction)));
}

/* def _settle_reduction(bool? size_average, bool? reduce, object reduction) -> Any
 *   module: _C
 */
static PyObject *settle_for_python(OptionalInt size_average, OptionalInt reduce,
                                   PyObject *reduction) {
    if (!size_average.given && !reduce.given)
        return Py_NewRef(reduction);
    return PyUnicode_FromString(TRY(settle_reduction(size_average, reduce, NULL)));
}

#include "generated/ops/losses/loss_reduction.inc"
