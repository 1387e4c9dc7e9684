// Cutting a tensor into views. Each is one node, so its derivative joins the gradients once.
#include "generated/ops/shape/split.h"

#include <unistd.h>

static int split_dim(const char *name, const Tensor *self, int64_t dim) {
    if (self->ndim)
        return wrap_dim(dim, self->ndim);
    set_error(PyExc_RuntimeError, "%s expects at least a 1-dimensional tensor", name);
    return -1;
}

static Tensor *part_of(Tensor *self, int dim, int64_t start, int64_t length) {
    int64_t sizes[MAX_DIMS];
    copy_ints(sizes, self->sizes, self->ndim);
    sizes[dim] = length;
    return tensor_view(self, self->offset + start * self->strides[dim],
                       (IntList){sizes, self->ndim}, self->strides);
}

// An empty or expanded tensor can have any number of parts, which would use up memory one by one.
static Tensors *new_parts(int64_t count) {
    if (count > 1 << 16 &&
        count / sysconf(_SC_PAGESIZE) > sysconf(_SC_PHYS_PAGES) / (int64_t)sizeof(Tensor))
        return fail(PyExc_MemoryError,
                    "cannot split a tensor into %ld parts: they exceed this machine's memory",
                    count);
    return tensors_new(count);
}

/* op _split_evenly(Tensor self, int length, int count, int dim) -> Tensor[]
 *   forms:  none
 *   view:   self
 *   node:   SplitBackward0
 *   d self: cat(grads, dim)
 */
static Tensors *split_evenly(Tensor *self, int64_t length, int64_t count, int64_t dim) {
    OWNED Tensors *parts = TRY(new_parts(count));
    for (int64_t i = 0; i < count; i++)
        TRY(tensors_put(
            parts, i,
            part_of(self, (int)dim, i * length, min_int(length, self->sizes[dim] - i * length))));
    return RETAIN(parts);
}

/* op split(Tensor self, int split_size, int dim=0) -> Tensor[]
 *   Views of one length along a dimension, of which the last may be shorter, or of given lengths.
 */
static Tensors *split(Tensor *self, int64_t split_size, int64_t dim) {
    int at = TRY_INT(split_dim("split", self, dim));
    int64_t size = self->sizes[at];
    if (split_size < 0)
        return fail(PyExc_RuntimeError,
                    "split expects split_size be non-negative, but got split_size=%ld", split_size);
    if (split_size == 0 && size)
        return fail(
            PyExc_RuntimeError,
            "split_size can only be 0 if dimension size is 0, but got dimension size of %ld", size);
    return mt__split_evenly(self, split_size, size ? ceil_div(size, split_size) : 1, at);
}

/* op split.sizes(Tensor self, int[] split_size, int dim=0) -> Tensor[]
 *   is: split_with_sizes(self, split_size, dim)
 */

/* op split.by_keyword(Tensor tensor, int split_size_or_sections, int dim=0) -> Tensor[]
 *   is: split(tensor, split_size_or_sections, dim)
 */

/* op split.sizes_by_keyword(Tensor tensor, int[] split_size_or_sections, int dim=0) -> Tensor[]
 *   is: split_with_sizes(tensor, split_size_or_sections, dim)
 */

/* op split_with_sizes(Tensor self, int[] split_sizes, int dim=0) -> Tensor[]
 *   Views of the given lengths along a dimension.
 *   view:   self
 *   d self: cat(grads, dim)
 */
static Tensors *split_with_sizes(Tensor *self, IntList split_sizes, int64_t dim) {
    int at = TRY_INT(split_dim("split", self, dim));
    int64_t total = 0;
    bool overflow = false;
    for (int64_t i = 0; i < split_sizes.count; i++) {
        if (split_sizes.items[i] < 0)
            return fail(PyExc_RuntimeError,
                        "split_with_sizes expects split_sizes have only non-negative entries, but "
                        "got split_sizes=%s",
                        INTS_TEXT(split_sizes));
        overflow |= __builtin_add_overflow(total, split_sizes.items[i], &total);
    }
    if (overflow || total != self->sizes[at])
        return fail(PyExc_RuntimeError,
                    "split_with_sizes expects split_sizes to sum exactly to %ld (input tensor's "
                    "size at dimension %ld), but got split_sizes=%s",
                    self->sizes[at], dim, INTS_TEXT(split_sizes));
    OWNED Tensors *parts = TRY(tensors_new(split_sizes.count));
    for (int64_t i = 0, start = 0; i < split_sizes.count; start += split_sizes.items[i++])
        TRY(tensors_put(parts, i, part_of(self, at, start, split_sizes.items[i])));
    return RETAIN(parts);
}

/* op chunk(Tensor self, int chunks, int dim=0) -> Tensor[]
 *   At most `chunks` views of one length along a dimension; the last may be shorter.
 */
static Tensors *chunk(Tensor *self, int64_t chunks, int64_t dim) {
    int at = TRY_INT(split_dim("chunk", self, dim));
    if (chunks <= 0)
        return fail(PyExc_RuntimeError, "chunk expects `chunks` to be greater than 0, got: %ld",
                    chunks);
    return self->sizes[at] ? split(self, ceil_div(self->sizes[at], chunks), at)
                           : mt__split_evenly(self, 0, chunks, at);
}

// The same memory, with no tie to the whole and a version count for each part.
static Tensors *untracked(Tensors *views) {
    OWNED Tensors *parts = TRY(tensors_new(tensors_count(views)));
    for (int64_t i = 0; i < tensors_count(views); i++) {
        Tensor *view = tensors_at(views, i);
        TRY(tensors_put(parts, i,
                        tensor_on_storage(view->storage, view->dtype, view->offset, shape_of(view),
                                          view->strides)));
    }
    return RETAIN(parts);
}

/* op unsafe_split(Tensor self, int split_size, int dim=0) -> Tensor[]
 *   As split(), but the parts may be written in place. Gradients are right only if either the input
 *   or the parts are left unwritten.
 *   is:     untracked(split(self, split_size, dim))
 *   d self: cat(grads, dim)
 */

/* op unsafe_split_with_sizes(Tensor self, int[] split_sizes, int dim=0) -> Tensor[]
 *   split_with_sizes(), on the terms of unsafe_split().
 *   is:     untracked(split_with_sizes(self, split_sizes, dim))
 *   d self: cat(grads, dim)
 */

/* op unsafe_chunk(Tensor self, int chunks, int dim=0) -> Tensor[]
 *   chunk(), on the terms of unsafe_split().
 *   is:     untracked(chunk(self, chunks, dim))
 *   d self: cat(grads, dim)
 */

/* op unbind(Tensor self, int dim=0) -> Tensor[]
 *   The view at each index of a dimension.
 *   view:   self
 *   d self: stack(grads, dim)
 */
static Tensors *unbind(Tensor *self, int64_t dim) {
    if (self->ndim == 0)
        return fail(PyExc_IndexError, "Dimension specified as %ld but tensor has no dimensions",
                    dim);
    int64_t count = self->sizes[TRY_INT(wrap_dim(dim, self->ndim))];
    OWNED Tensors *parts = TRY(new_parts(count));
    for (int64_t i = 0; i < count; i++)
        TRY(tensors_put(parts, i, mt_select(self, dim, i)));
    return RETAIN(parts);
}

/* op tensor_split.by_tensor(Tensor self, Tensor tensor_indices_or_sections, int dim=0) -> Tensor[]
 */
static Tensors *split_by_tensor(Tensor *self, Tensor *cuts, int64_t dim) {
    if (cuts->dtype != DTYPE_INT64 || cuts->ndim > 1)
        return fail(PyExc_RuntimeError,
                    "tensor_split expected tensor_indices_or_sections to be an int64 scalar or "
                    "vector, but got %s of shape %s",
                    dtype_name(cuts->dtype), SHAPE_TEXT(cuts));
    OWNED Tensor *host = TRY(mt_to(cuts, CPU_DEVICE, DTYPE_NONE, false, true, FORMAT_CONTIGUOUS));
    const int64_t *numbers = TRY(tensor_data(host));
    return host->ndim ? mt_tensor_split_at(self, (IntList){numbers, host->numel}, dim)
                      : mt_tensor_split(self, *numbers, dim);
}

/* op tensor_split(Tensor self, int sections, int dim=0) -> Tensor[]
 *   Exactly so many views of nearly one length, or the views between the given indices.
 */
static Tensors *tensor_split(Tensor *self, int64_t sections, int64_t dim) {
    int at = TRY_INT(split_dim("tensor_split", self, dim));
    if (sections <= 0)
        return fail(PyExc_RuntimeError,
                    "tensor_split: number of sections must be larger than 0, got %ld", sections);
    OWNED Tensors *parts = TRY(new_parts(sections));
    for (int64_t i = 0, start = 0, size = self->sizes[at]; i < sections; i++) {
        int64_t end = start + size / sections + (i < size % sections);
        TRY(tensors_put(parts, i, mt_slice(self, at, start, end, 1)));
        start = end;
    }
    return RETAIN(parts);
}

/* op tensor_split.at(Tensor self, int[] indices, int dim=0) -> Tensor[]
 */
static Tensors *split_at(Tensor *self, IntList indices, int64_t dim) {
    int at = TRY_INT(split_dim("tensor_split", self, dim));
    OWNED Tensors *parts = TRY(tensors_new(indices.count + 1));
    for (int64_t i = 0; i <= indices.count; i++)
        TRY(tensors_put(parts, i,
                        mt_slice(self, at, i ? indices.items[i - 1] : 0,
                                 i < indices.count ? indices.items[i] : INT64_MAX, 1)));
    return RETAIN(parts);
}

static bool check_least_dims(const char *name, const Tensor *self, int least) {
    if (self->ndim < least)
        set_error(PyExc_RuntimeError,
                  "%s requires a tensor with at least %d dimension, but got the shape %s", name,
                  least, SHAPE_TEXT(self));
    return self->ndim >= least;
}

static Tensors *equal_parts(const char *name, Tensor *self, int64_t sections, int dim, int least) {
    TRY(check_least_dims(name, self, least));
    if (sections <= 0 || self->sizes[dim] % sections)
        return fail(PyExc_RuntimeError,
                    "%s attempted to split along dimension %d, but the size of the dimension %ld "
                    "is not divisible by the split_size %ld",
                    name, dim, self->sizes[dim], sections);
    return tensor_split(self, sections, dim);
}

static Tensors *parts_at(const char *name, Tensor *self, IntList indices, int dim, int least) {
    TRY(check_least_dims(name, self, least));
    return split_at(self, indices, dim);
}

/* op hsplit(Tensor self, int sections) -> Tensor[]
 *   Views of equal parts of the columns, or of the parts between the given indices.
 */
static Tensors *hsplit(Tensor *self, int64_t sections) {
    return equal_parts("hsplit", self, sections, self->ndim > 1, 1);
}

/* op hsplit.at(Tensor self, int[] indices) -> Tensor[]
 */
static Tensors *hsplit_at(Tensor *self, IntList indices) {
    return parts_at("hsplit", self, indices, self->ndim > 1, 1);
}

/* op vsplit(Tensor self, int sections) -> Tensor[]
 *   Views of equal parts of the rows, or of the parts between the given indices.
 */
static Tensors *vsplit(Tensor *self, int64_t sections) {
    return equal_parts("vsplit", self, sections, 0, 2);
}

/* op vsplit.at(Tensor self, int[] indices) -> Tensor[]
 */
static Tensors *vsplit_at(Tensor *self, IntList indices) {
    return parts_at("vsplit", self, indices, 0, 2);
}

/* op dsplit(Tensor self, int sections) -> Tensor[]
 *   Views of equal parts of the third dimension, or of the parts between the given indices.
 */
static Tensors *dsplit(Tensor *self, int64_t sections) {
    return equal_parts("dsplit", self, sections, 2, 3);
}

/* op dsplit.at(Tensor self, int[] indices) -> Tensor[]
 */
static Tensors *dsplit_at(Tensor *self, IntList indices) {
    return parts_at("dsplit", self, indices, 2, 3);
}

#include "generated/ops/shape/split.inc"
