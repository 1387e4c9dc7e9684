// Joining arrays.
#include "generated/cpu/cat.h"

#include "core/regions.h"

// A contiguous result is made of rows, and each row of one piece of every part.
typedef struct {
    char *out;
    InList parts;
    int64_t rows, row_length, item_size;
} Join;

// The copy kernel avoids a slow case of memcpy, which only long pieces meet.
static inline void copy_piece(char *target, const char *source, int64_t count) {
    if (count < 2048)
        memcpy(target, source, count);
    else
        cpu_cast(target, DTYPE_UINT8, source, DTYPE_UINT8, count);
}

// Fills the result's elements begin..end, so that threads share the work whatever the shapes.
static Status join_range(const void *context, int64_t begin, int64_t end) {
    const Join *join = context;
    int64_t size = join->item_size, first_row = begin / join->row_length;
    // A few rows at a time stay in the cache while the parts take turns.
    int64_t band = ceil_div(8192, join->row_length), end_row = ceil_div(end, join->row_length);
    for (int64_t top = first_row; top < end_row; top += band) {
        int64_t column = 0, bottom = min_int(top + band, end_row);
        for (const Array *part = join->parts.items; column < join->row_length; part++) {
            int64_t length = part->numel / join->rows;
            for (int64_t row = top; row < bottom; row++) {
                int64_t start = row * join->row_length + column;
                int64_t from = max_int(start, begin), to = min_int(start + length, end);
                if (from < to)
                    copy_piece(join->out + from * size,
                               (char *)part->data + (row * length + from - start) * size,
                               (to - from) * size);
            }
            column += length;
        }
    }
    return STATUS_OK;
}

// Writes the parts one after another along `dim`. A part that lacks that dimension takes one index,
// and an empty one, of any shape, none. They have any dtypes and strides.
KERNEL(cat, Out out, InList parts, int64_t dim) {
    if (out->numel == 0)
        return STATUS_OK;
    Join join = {out->data, parts, product(out->sizes, 0, dim), product(out->sizes, dim, out->ndim),
                 dtype_size(out->dtype)};
    // Pieces of a few bytes are faster as strided columns than as calls of memcpy.
    bool bytewise = out->contiguous && (join.rows < 16 || join.row_length >= 4 * parts.count);
    for (const Array *part = parts.items; part < parts.items + parts.count; part++)
        bytewise &= part->numel == 0 || (part->contiguous && part->dtype == out->dtype);
    if (bytewise)
        return parallel_for(out->numel, 2 * GRAIN, join_range, &join);
    int64_t start = 0;
    for (const Array *part = parts.items; part < parts.items + parts.count; part++) {
        if (part->numel == 0)
            continue;
        Array place;
        start += place_part(&place, out, part, dim, start);
        TRY_STATUS(cpu_copy(&place, part));
    }
    return STATUS_OK;
}
