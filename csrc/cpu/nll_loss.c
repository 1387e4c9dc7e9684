// The negative log-likelihood, which touches one score per sample.
//
// Scores are [classes], [batch, classes] or [batch, classes, positions], floating, with any strides.
// `target` is contiguous int64, one per sample. `weight` is absent, or contiguous with one entry per
// class. A mean divides by the total weight of the samples that count.
#include "generated/cpu/nll_loss.h"

#include "core/params/loss.h"

typedef struct {
    int64_t batch, classes, positions;
    int64_t batch_stride, class_stride, position_stride;
} Layout;

static Layout layout_of(In scores) {
    const int64_t *sizes = scores->sizes, *strides = scores->strides;
    switch (scores->ndim) {
    case 1: return (Layout){1, sizes[0], 1, 0, strides[0], 0};
    case 2: return (Layout){sizes[0], sizes[1], 1, strides[0], strides[1], 0};
    default: return (Layout){sizes[0], sizes[1], sizes[2], strides[0], strides[1], strides[2]};
    }
}

static inline int64_t score_offset(const Layout *layout, int64_t n, int64_t label, int64_t at) {
    return n * layout->batch_stride + label * layout->class_stride + at * layout->position_stride;
}

static inline double load(In array, int64_t offset) {
    if (LIKELY(array->dtype == DTYPE_FLOAT32))
        return ((const float *)array->data)[offset];
    return scalar_load((char *)array->data + offset * dtype_size(array->dtype), array->dtype).real;
}

static inline void store(Out array, int64_t offset, double value) {
    if (LIKELY(array->dtype == DTYPE_FLOAT32))
        ((float *)array->data)[offset] = (float)value;
    else
        scalar_store((char *)array->data + offset * dtype_size(array->dtype), array->dtype,
                     scalar_float(value));
}

static inline bool is_class(int64_t label, int64_t classes) {
    return label >= 0 && label < classes;
}

static COLD Status refuse_label(int64_t label, int64_t sample, int64_t classes) {
    return kernel_error(STATUS_INDEX_ERROR,
                        "Target %ld is out of bounds. There are %ld classes (sample %ld).", label,
                        classes, sample);
}

// `out` is contiguous: one value per sample, or one in all.
KERNEL(nll_loss, Out out, In scores, In target, In weight, LossReduction reduction,
       int64_t ignore_index) {
    Layout layout = layout_of(scores);
    const int64_t *labels = target->data;
    double total = 0, total_weight = 0;
    for (int64_t n = 0, i = 0; n < layout.batch; n++) {
        for (int64_t at = 0; at < layout.positions; at++, i++) {
            int64_t label = labels[i];
            double loss = 0;
            if (label != ignore_index) {
                if (!is_class(label, layout.classes))
                    return refuse_label(label, i, layout.classes);
                double share = weight ? load(weight, label) : 1;
                loss = -share * load(scores, score_offset(&layout, n, label, at));
                total_weight += share;
            }
            total += loss;
            if (reduction == LOSS_NONE)
                store(out, i, loss);
        }
    }
    if (reduction != LOSS_NONE)
        store(out, 0, reduction == LOSS_MEAN ? total / total_weight : total);
    return STATUS_OK;
}

// `out` is laid out as scores, and holds zeros. `grad` is contiguous.
KERNEL(nll_loss_backward, Out out, In grad, In target, In weight, LossReduction reduction,
       int64_t ignore_index) {
    Layout layout = layout_of(out);
    const int64_t *labels = target->data;
    double divisor = reduction != LOSS_MEAN;
    for (int64_t i = 0; reduction == LOSS_MEAN && i < target->numel; i++) {
        int64_t label = labels[i];
        if (label != ignore_index && is_class(label, layout.classes))
            divisor += weight ? load(weight, label) : 1;
    }
    double scale = -1 / divisor;
    for (int64_t n = 0, i = 0; n < layout.batch; n++) {
        for (int64_t at = 0; at < layout.positions; at++, i++) {
            int64_t label = labels[i];
            if (label == ignore_index)
                continue;
            if (!is_class(label, layout.classes))
                return refuse_label(label, i, layout.classes);
            double share = weight ? load(weight, label) * scale : scale;
            store(out, score_offset(&layout, n, label, at),
                  share * load(grad, reduction == LOSS_NONE ? i : 0));
        }
    }
    return STATUS_OK;
}
