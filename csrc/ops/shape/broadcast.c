// Views that give tensors a common shape or a least number of dimensions.
#include "generated/ops/shape/broadcast.h"

/* op broadcast_to(Tensor self, int[] size) -> Tensor
 *   The same as expand().
 *   is: expand(self, size)
 */

/* op broadcast_tensors(Tensor[] tensors) -> Tensor[]
 *   Views of the tensors with their common shape.
 */
static Tensors *broadcast_tensors(TensorList tensors) {
    Shape shape;
    TRY(tensors.count == 0 || broadcast_shape("broadcast_tensors", tensors, &shape));
    OWNED Tensors *views = TRY(tensors_new(tensors.count));
    for (int64_t i = 0; i < tensors.count; i++) {
        Tensor *t = tensors.items[i];
        bool fits = ints_equal(shape_of(t), shape_list(&shape));
        TRY(tensors_put(views, i, fits ? RETAIN(t) : mt_expand(t, shape_list(&shape))));
    }
    return RETAIN(views);
}

/* op meshgrid(Tensor[] tensors, *, str? indexing=None) -> Tensor[]
 *   For each vector, a view that holds its coordinate at every point of the grid. With indexing="xy"
 *   the first two dimensions are exchanged.
 */
static Tensors *meshgrid(TensorList tensors, const char *indexing) {
    if (tensors.count == 0)
        return fail(PyExc_RuntimeError, "meshgrid expects a non-empty TensorList");
    TRY(check_rank("meshgrid", tensors.count));
    if (!indexing)
        TRY(warn(PyExc_UserWarning, "meshgrid: pass the indexing argument; the default is \"ij\""));
    bool exchange =
        indexing &&
        TRY_INT(choose("meshgrid", "indexing", indexing, "ij|xy", PyExc_RuntimeError)) &&
        tensors.count > 1;
    int64_t grid[MAX_DIMS], line[MAX_DIMS];
    for (int64_t i = 0; i < tensors.count; i++) {
        const Tensor *t = tensors.items[i], *first = tensors.items[0];
        if (t->ndim > 1)
            return fail(PyExc_RuntimeError,
                        "meshgrid: Expected 0D or 1D tensor in the tensor list but got shape %s",
                        SHAPE_TEXT(t));
        if (t->dtype != first->dtype || !same_device(t->device, first->device))
            return fail(
                PyExc_RuntimeError,
                "meshgrid expects all tensors to have the same dtype and device, but got %s "
                "on %s and %s on %s",
                dtype_name(first->dtype), device_text(first->device).text, dtype_name(t->dtype),
                device_text(t->device).text);
        grid[exchange && i < 2 ? 1 - i : i] = t->numel;
        line[i] = 1;
    }
    OWNED Tensors *views = TRY(tensors_new(tensors.count));
    for (int64_t i = 0; i < tensors.count; i++) {
        int64_t dim = exchange && i < 2 ? 1 - i : i;
        line[dim] = grid[dim];
        OWNED Tensor *turned = TRY(mt_view(tensors.items[i], (IntList){line, tensors.count}));
        TRY(tensors_put(views, i, mt_expand(turned, (IntList){grid, tensors.count})));
        line[dim] = 1;
    }
    return RETAIN(views);
}

/* op cartesian_prod(Tensor[] tensors) -> Tensor
 *   A row for each way to take one element from every vector.
 */
static Tensor *cartesian_prod(TensorList tensors) {
    for (int64_t i = 0; i < tensors.count; i++)
        if (tensors.items[i]->ndim != 1)
            return fail(PyExc_RuntimeError, "cartesian_prod: Expect a 1D vector, but got shape %s",
                        SHAPE_TEXT(tensors.items[i]));
    if (tensors.count == 1)
        return RETAIN(tensors.items[0]);
    OWNED Tensors *grids = TRY(meshgrid(tensors, "ij"));
    OWNED Tensor *points = TRY(mt_stack(tensors_list(grids), -1));
    return mt_flatten(points, 0, -2);
}

static Tensors *map_tensors(TensorList tensors, Tensor *(*function)(Tensor *)) {
    OWNED Tensors *results = TRY(tensors_new(tensors.count));
    for (int64_t i = 0; i < tensors.count; i++)
        TRY(tensors_put(results, i, function(tensors.items[i])));
    return RETAIN(results);
}

/* op atleast_1d(Tensor self) -> Tensor
 *   A scalar becomes a vector. Several tensors give a tuple.
 *   forms: function
 *   is:    self if self.ndim > 0 else unsqueeze(self, 0)
 */

/* op atleast_2d(Tensor self) -> Tensor
 *   A scalar or a vector becomes a matrix of one row. Several tensors give a tuple.
 *   forms: function
 *   is:    self if self.ndim > 1 else view(self, [1, self.numel])
 */

/* op atleast_3d(Tensor self) -> Tensor
 *   Like atleast_2d(), and a matrix gets a last dimension. Several tensors give a tuple.
 *   forms: function
 *   is:    self if self.ndim > 2 else unsqueeze(atleast_2d(self), 2)
 */

/* op atleast_1d.each(Tensor[] tensors) -> Tensor[]
 */
static Tensors *all_1d(TensorList tensors) { return map_tensors(tensors, mt_atleast_1d); }

/* op atleast_2d.each(Tensor[] tensors) -> Tensor[]
 */
static Tensors *all_2d(TensorList tensors) { return map_tensors(tensors, mt_atleast_2d); }

/* op atleast_3d.each(Tensor[] tensors) -> Tensor[]
 */
static Tensors *all_3d(TensorList tensors) { return map_tensors(tensors, mt_atleast_3d); }

#include "generated/ops/shape/broadcast.inc"
