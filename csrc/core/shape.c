#include "core/shape.h"

#include <inttypes.h>
#include <stdio.h>

Text ints_text(IntList list) {
    Text out = {"["};
    size_t used = 1, room = sizeof out.text - 32;
    int64_t i = 0;
    for (; i < list.count && used < room; i++)
        used += snprintf(out.text + used, 24, "%s%" PRId64, i ? ", " : "", list.items[i]);
    snprintf(out.text + used, 8, "%s]", i < list.count ? ", ..." : "");
    return out;
}

int broadcast_with(Shape *shape, IntList other) {
    int missing = (int)other.count - shape->ndim;
    if (missing > 0) {
        for (int d = shape->ndim - 1; d >= 0; d--)
            shape->sizes[d + missing] = shape->sizes[d];
        copy_ints(shape->sizes, other.items, missing);
        shape->ndim += missing;
    }
    for (int back = 0; back < other.count; back++) {
        int64_t *size = &shape->sizes[shape->ndim - 1 - back];
        int64_t wanted = other.items[other.count - 1 - back];
        if (*size == 1)
            *size = wanted;
        else if (wanted != 1 && wanted != *size)
            return back;
    }
    return -1;
}

bool is_expandable(IntList from, IntList to) {
    if (from.count > to.count)
        return false;
    for (int64_t d = 0; d < from.count; d++)
        if (from.items[d] != 1 && from.items[d] != to.items[d + to.count - from.count])
            return false;
    return true;
}

int format_rank(MemoryFormat format) {
    return format == FORMAT_CHANNELS_LAST ? 4 : format == FORMAT_CHANNELS_LAST_3D ? 5 : -1;
}

// The dimension that is `step` places from the innermost.
static int64_t dim_at_step(MemoryFormat format, int64_t ndim, int64_t step) {
    if (format_rank(format) < 0)
        return ndim - 1 - step;
    return step == 0 ? 1 : step == ndim - 1 ? 0 : ndim - step;
}

void format_strides(IntList sizes, MemoryFormat format, int64_t *strides) {
    int64_t stride = 1, floor = format_rank(format) < 0;
    for (int64_t step = 0; step < sizes.count; step++) {
        int64_t d = dim_at_step(format, sizes.count, step);
        strides[d] = stride;
        stride *= max_int(sizes.items[d], floor);
    }
}

bool strides_have_format(IntList sizes, const int64_t *strides, MemoryFormat format) {
    int rank = format_rank(format);
    if (rank >= 0 && rank != sizes.count)
        return false;
    bool matches = true;
    int64_t stride = 1;
    for (int64_t step = 0; step < sizes.count; step++) {
        int64_t d = dim_at_step(format, sizes.count, step);
        matches &= sizes.items[d] == 1 || strides[d] == stride;
        stride *= sizes.items[d];
    }
    return matches || (stride == 0 && rank < 0);
}

MemoryFormat suggest_format(IntList sizes, const int64_t *strides) {
    if ((sizes.count != 4 && sizes.count != 5) || strides[1] == 0)
        return FORMAT_CONTIGUOUS;
    MemoryFormat format = sizes.count == 4 ? FORMAT_CHANNELS_LAST : FORMAT_CHANNELS_LAST_3D;
    int64_t covered = 0;
    for (int64_t step = 0; step < sizes.count; step++) {
        int64_t d = dim_at_step(format, sizes.count, step);
        bool ambiguous = d == 0 && covered == strides[1]; // only the batch has a size
        if (sizes.items[d] == 0 || strides[d] < covered || ambiguous)
            return FORMAT_CONTIGUOUS;
        covered = strides[d] * sizes.items[d];
    }
    return format;
}

bool strides_are_dense(IntList sizes, const int64_t *strides) {
    DimMask left = 0;
    for (int64_t d = 0; d < sizes.count; d++) {
        if (sizes.items[d] == 0)
            return true;
        left |= (DimMask)(sizes.items[d] > 1) << d;
    }
    for (int64_t stride = 1; left;) {
        DimMask before = left;
        FOR_EACH_BIT (d, before) {
            if (strides[d] == stride) {
                stride *= sizes.items[d];
                left ^= (DimMask)1 << d;
            }
        }
        if (left == before)
            return false;
    }
    return true;
}

bool strides_repeat(IntList sizes, const int64_t *strides) {
    bool repeats = false;
    for (int64_t d = 0; d < sizes.count; d++) {
        if (sizes.items[d] == 0)
            return false;
        repeats |= sizes.items[d] > 1 && strides[d] == 0;
    }
    return repeats;
}

// 1 if dimension `a` belongs outside `b`, -1 if inside, 0 if no example says.
static int compare_dims(IntList sizes, int count, const int64_t *const *examples, int a, int b) {
    for (int i = 0; i < count; i++) {
        int64_t stride_a = examples[i][a], stride_b = examples[i][b];
        if (stride_a == 0 || stride_b == 0)
            continue;
        if (stride_a != stride_b)
            return stride_a > stride_b ? 1 : -1;
        if (sizes.items[a] > sizes.items[b])
            return 1;
    }
    return 0;
}

void strides_like(IntList sizes, int count, const int64_t *const *examples, int64_t *strides) {
    int ndim = (int)sizes.count, order[MAX_DIMS]; // innermost first
    for (int i = 0; i < ndim; i++) {
        order[i] = ndim - 1 - i;
        for (int at = i, before = i - 1; before >= 0; before--) {
            int verdict = compare_dims(sizes, count, examples, order[before], order[at]);
            if (verdict < 0)
                break;
            if (verdict > 0) {
                int moved = order[at];
                order[at] = order[before];
                order[before] = moved;
                at = before;
            }
        }
    }
    int64_t stride = 1;
    for (int i = 0; i < ndim; i++) {
        strides[order[i]] = stride;
        stride *= max_int(sizes.items[order[i]], 1);
    }
}

int64_t strides_extent(IntList sizes, const int64_t *strides) {
    int64_t extent = 1, reach;
    bool overflow = false;
    for (int64_t d = 0; d < sizes.count; d++) {
        if (sizes.items[d] == 0)
            return 0;
        overflow |= __builtin_mul_overflow(sizes.items[d] - 1, strides[d], &reach);
        overflow |= __builtin_add_overflow(extent, reach, &extent);
    }
    return overflow ? -1 : extent;
}

bool strides_for_view(IntList sizes, const int64_t *strides, IntList wanted, int64_t *result) {
    if (sizes.count == 0 || product(sizes.items, 0, sizes.count) == 0) {
        if (ints_equal(sizes, wanted))
            copy_ints(result, strides, sizes.count);
        else
            format_strides(wanted, FORMAT_CONTIGUOUS, result);
        return true;
    }
    // Each run of dimensions that is evenly spaced in memory must be covered by whole new ones.
    int64_t next = wanted.count - 1;
    for (int64_t d = sizes.count - 1; d >= 0;) {
        int64_t unit = strides[d], run = sizes.items[d], covered = 1;
        for (d--; d >= 0 && (sizes.items[d] == 1 || strides[d] == run * unit); d--)
            run *= sizes.items[d];
        for (; next >= 0 && (covered < run || wanted.items[next] == 1); next--) {
            result[next] = covered * unit;
            covered *= wanted.items[next];
        }
        if (covered != run)
            return false;
    }
    return next < 0;
}
