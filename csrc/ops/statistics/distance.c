// Distances between all pairs of points.
#include "generated/ops/statistics/distance.h"

#include "math/scalar/distance.h"
#include "ops/reductions/reduction.h"

enum { FEW_POINTS = 25 }; // up to here the Euclidean distance is exact, and not a matrix product

static int64_t point_count(const Tensor *t) { return t->sizes[t->ndim - 2]; }
static int64_t width_of(const Tensor *t) { return t->sizes[t->ndim - 1]; }

static int64_t items_for(int64_t sums, const Tensor *t) {
    return t->device.type == DEVICE_CPU ? ceil_div(sums, CPU_DISTANCE_LANES) : sums;
}

static Tensor *measure(IntList shape, Tensor *a, Tensor *b, double p, bool condensed) {
    if (width_of(a) == 0)
        return mt_zeros(shape, a->dtype, a->device);
    OWNED Tensor *result = TRY(tensor_empty(shape, a->dtype, a->device));
    OWNED Tensor *turned = TRY(mt_mT(b));
    TRY(result->numel == 0 ||
        run_pair_distances(product(a->sizes, 0, a->ndim - 1), items_for(point_count(b), a), result,
                           a, turned, point_count(a), point_count(b), width_of(a), p, condensed));
    return RETAIN(result);
}

/* op _distance_slopes(Tensor gaps, Tensor distances, float p) -> Tensor
 *   What the gradient kernel computes, in a form that has a derivative.
 *   forms:     none
 *   let ratio: masked_fill(divide_unless_zero(abs(gaps), distances), gaps == 0, 1)
 *   is:        divide_unless_zero(gaps, distances) if p == 2
 *              else sign(gaps) * (abs(gaps) == distances) if p == INFINITY
 *              else sign(gaps) * ratio ** (p - 1)
 */

static Tensor *fused_grad(Tensor *grad, Tensor *distances, Tensor *a, Tensor *b, double p,
                          bool condensed) {
    if (p == 0 || grad->numel == 0)
        return mt_zeros(shape_of(a), a->dtype, a->device);
    OWNED Tensor *result = TRY(tensor_empty(shape_of(a), a->dtype, a->device));
    TRY(run_pair_distances_grad(product(a->sizes, 0, a->ndim - 1), items_for(width_of(a), a),
                                result, grad, distances, a, b, point_count(a), point_count(b),
                                width_of(a), p, condensed));
    return RETAIN(result);
}

/* op _cdist_grad(Tensor grad, Tensor distances, Tensor a, Tensor b, float p) -> Tensor
 *   forms:    none
 *   let gaps: unsqueeze(a, -2) - unsqueeze(b, -3)
 *   is:       fused_grad(grad, distances, a, b, p, False) if p == 0 or not recording
 *             else sum(unsqueeze(grad, -1) * _distance_slopes(gaps, unsqueeze(distances, -1), p),
 *                      [-2])
 */

/* op _cdist(Tensor x1, Tensor x2, float p) -> Tensor
 *   The batch dimensions are equal.
 *   forms: none
 *   node:  CdistBackward0
 *   d x1:  _cdist_grad(grad, result, x1, x2, p)
 *   d x2:  _cdist_grad(mT(grad), mT(result), x2, x1, p)
 */
static Tensor *exact_distances(Tensor *x1, Tensor *x2, double p) {
    Shape shape;
    shape_assign(&shape, shape_of(x1));
    shape.sizes[shape.ndim - 1] = point_count(x2);
    return measure(shape_list(&shape), x1, x2, p, false);
}

/* op _squared_distances(Tensor a, Tensor b) -> Tensor
 *   |a|^2 - 2 a.b + |b|^2, as one product.
 *   forms:  none
 *   let aa: sum(a * a, [-1], True)
 *   let bb: sum(b * b, [-1], True)
 *   is:     cat([a * -2, aa, ones_like(aa)], -1) @ mT(cat([b, ones_like(bb), bb], -1))
 */

/* op _euclidean_dist(Tensor x1, Tensor x2) -> Tensor
 *   forms:    none
 *   let w:    divide_unless_zero(grad, result)
 *   d x1, x2: (x1 * sum(w, [-1], True) - w @ x2, x2 * mT(sum(w, [-2], True)) - mT(w) @ x1)
 */
static Tensor *distances_by_product(Tensor *x1, Tensor *x2) {
    OWNED Tensor *squares = TRY(mt__squared_distances(x1, x2));
    DISCARD(mt_relu_(squares)); // rounding can make one negative
    return mt_sqrt_(squares);
}

static bool check_points(const char *name, const Tensor *points, double p) {
    if (!is_floating(points->dtype) || dtype_info[points->dtype].storage_only)
        return fail(PyExc_RuntimeError, "%s only supports floating-point dtypes, but got %s", name,
                    dtype_name(points->dtype));
    return p >= 0 ||
           fail(PyExc_RuntimeError, "%s only supports non-negative p values, but got %g", name, p);
}

static Tensor *in_batch(Tensor *points, Shape batch) {
    batch.sizes[batch.ndim++] = point_count(points);
    batch.sizes[batch.ndim++] = width_of(points);
    OWNED Tensor *wide = TRY(widened(points));
    return mt_expand(wide, shape_list(&batch));
}

/* op cdist(Tensor x1, Tensor x2, float p=2.0,
 *          str compute_mode="use_mm_for_euclid_dist_if_necessary") -> Tensor
 *   The p-norm distance of each row of `x1` to each row of `x2`. For p=2 and more than 25 rows it is
 *   a matrix product, which is faster but imprecise for close points, unless `compute_mode` is
 *   "donot_use_mm_for_euclid_dist". "use_mm_for_euclid_dist" always takes the product.
 *   forms:    function
 *   autocast: float32
 */
static Tensor *cdist(Tensor *x1, Tensor *x2, double p, const char *compute_mode) {
    enum { IF_NECESSARY, ALWAYS, NEVER };
    int mode = TRY_INT(choose("cdist", "compute_mode", compute_mode,
                              "use_mm_for_euclid_dist_if_necessary|use_mm_for_euclid_dist|"
                              "donot_use_mm_for_euclid_dist",
                              PyExc_ValueError));
    if (x1->ndim < 2 || x2->ndim < 2 || width_of(x1) != width_of(x2))
        return fail(PyExc_RuntimeError,
                    "cdist: X1 and X2 must be at least 2D and have the same number of columns, but "
                    "their shapes are %s and %s",
                    SHAPE_TEXT(x1), SHAPE_TEXT(x2));
    TRY(check_points("cdist", x1, p) && check_same_dtype("cdist", "x1", x1, "x2", x2));
    Shape batch;
    shape_assign(&batch, (IntList){x1->sizes, x1->ndim - 2});
    TRY(broadcast_into("cdist", &batch, (IntList){x2->sizes, x2->ndim - 2}));
    OWNED Tensor *a = TRY(in_batch(x1, batch));
    OWNED Tensor *b = TRY(in_batch(x2, batch));
    bool many = max_int(point_count(a), point_count(b)) > FEW_POINTS;
    bool by_product = p == 2 && (mode == ALWAYS || (mode == IF_NECESSARY && many));
    OWNED Tensor *result = TRY(by_product ? mt__euclidean_dist(a, b) : mt__cdist(a, b, p));
    return mt_type_as(result, x1);
}

/* op _symmetric(Tensor condensed, int count) -> Tensor
 *   forms:     none
 *   let above: triu(ones([count, count], dtype=DTYPE_BOOL, device=condensed.device), 1)
 *   let upper: masked_scatter(new_zeros(condensed, [count, count]), above, condensed)
 *   is:        upper + mT(upper)
 */

/* op pdist(Tensor self, float p=2) -> Tensor
 *   The p-norm distance of each row to each later one.
 *   module:   mytorch nn
 *   forms:    function
 *   autocast: cuda=float32
 *   let n:    self.shape[0]
 *   d self:   _cdist_grad(_symmetric(grad, n), _symmetric(result, n), self, self, p) if recording
 *             else fused_grad(grad, result, self, self, p, True)
 */
static Tensor *pdist(Tensor *self, double p) {
    if (self->ndim != 2)
        return fail(PyExc_RuntimeError, "pdist only supports 2D tensors, but got shape %s",
                    SHAPE_TEXT(self));
    TRY(check_points("pdist", self, p));
    int64_t count = point_count(self), twice;
    if (__builtin_mul_overflow(count, count - 1, &twice))
        return fail(PyExc_RuntimeError, "pdist: the number of pairs of %ld rows overflowed", count);
    return measure(INTS(twice / 2), self, self, p, true);
}

#include "generated/ops/statistics/distance.inc"
