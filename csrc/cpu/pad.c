// Padding in one pass over the result.
#include "generated/cpu/pad.h"

#include "core/params/pad.h"

enum { NARROW_BORDER = 64 };

// A row runs along the last padded dimension. Its items are the blocks of the dimensions after it.
typedef struct {
    Out out;
    In in;
    const int64_t *before;
    PadMode mode;
    int dim;
    int64_t item_size;
    const char *constant_row;
    int64_t sources[NARROW_BORDER]; // border_source() of the first items, which all rows share
} Padding;

// Where item `i` of a row's two borders comes from, or -1.
static inline int64_t border_source(const Padding *p, int64_t i) {
    int64_t before = p->before[p->dim], size = p->in->sizes[p->dim];
    return source_index(i - before + (i < before ? 0 : size), size, p->mode);
}

INLINE void pad_row(const Padding *p, char *out, const char *in, int64_t item_size) {
    int64_t before = p->before[p->dim], size = p->in->sizes[p->dim];
    int64_t border = p->out->sizes[p->dim] - size;
    const char *constant = p->constant_row;
    memcpy(out + before * item_size, in, size * item_size);
    for (int64_t i = 0; i < border; i++) {
        int64_t from = LIKELY(i < NARROW_BORDER) ? p->sources[i] : border_source(p, i);
        memcpy(out + (i < before ? i : i + size) * item_size,
               from < 0 ? constant : in + from * item_size, item_size);
    }
}

// The number of the input's row for the result's row at `index`, or -1.
static inline int64_t source_row(const Padding *p, const int64_t *index) {
    int64_t row = 0;
    for (int d = 0; d < p->dim; d++) {
        int64_t from = source_index(index[d] - p->before[d], p->in->sizes[d], p->mode);
        if (from < 0)
            return -1;
        row = row * p->in->sizes[d] + from;
    }
    return row;
}

static Status pad_rows(const void *context, int64_t begin, int64_t end) {
    const Padding *p = context;
    int64_t index[MAX_DIMS], out_width = p->out->sizes[p->dim] * p->item_size,
                             in_width = p->in->sizes[p->dim] * p->item_size;
    for (int64_t d = p->dim - 1, rest = begin; d >= 0; rest /= p->out->sizes[d--])
        index[d] = rest % p->out->sizes[d];
    int inner = p->dim - 1;
    for (int64_t row = begin, from = -1; row < end; row++) {
        char *out = (char *)p->out->data + row * out_width;
        // Within the input's own rows, each simply follows the one before.
        bool follows = from >= 0 && index[inner] > p->before[inner] &&
                       index[inner] < p->before[inner] + p->in->sizes[inner];
        from = follows ? from + 1 : source_row(p, index);
        if (from < 0)
            memcpy(out, p->constant_row, out_width);
        else if (p->item_size == 4) // a constant size turns memcpy into one move
            pad_row(p, out, (char *)p->in->data + from * in_width, 4);
        else
            pad_row(p, out, (char *)p->in->data + from * in_width, p->item_size);
        for (int d = p->dim - 1; d >= 0 && ++index[d] == p->out->sizes[d]; d--)
            index[d] = 0;
    }
    return STATUS_OK;
}

// Copies `in` to start at index before[d] of each dimension of `out`, and fills the rest. Both are
// contiguous. A reflected border is narrower than `in`, and a circular one no wider.
KERNEL(pad, Out out, In in, const int64_t *before, PadMode mode, Scalar value) {
    if (in->numel == 0)
        return cpu_fill(out, value);
    if (in->numel == out->numel)
        return cpu_copy(out, in);
    int dim = out->ndim - 1;
    while (out->sizes[dim] == in->sizes[dim])
        dim--;
    int64_t block = product(out->sizes, dim + 1, out->ndim), row = block * out->sizes[dim];
    // Whole rows are constant only where an outer dimension is padded too.
    bool outer = out->numel / out->sizes[dim] != in->numel / in->sizes[dim];
    int64_t constants = mode != PAD_CONSTANT ? 1 : outer ? row : block;
    SCRATCH char *constant_row = TRY_SCRATCH(constants, dtype_size(out->dtype));
    Array filler;
    array_init(&filler, constant_row, out->dtype, INTS(constants), NULL);
    TRY_STATUS(cpu_fill(&filler, value));
    Padding padding = {out,          in, before, mode, dim, block * dtype_size(out->dtype),
                       constant_row, {0}};
    for (int64_t i = 0; i < min_int(out->sizes[dim] - in->sizes[dim], NARROW_BORDER); i++)
        padding.sources[i] = border_source(&padding, i);
    return parallel_for(out->numel / row, grain_for(row / 2), pad_rows, &padding);
}
