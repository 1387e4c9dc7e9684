// The hinge loss for several labels a sample. A row of `labels` ends at its first -1.
#include "core/common.h"

// A row per sample, and one column.
// fault: RuntimeError argument #2 'target' is out of range
ITEMWISE(mark_labels, floating, bool *marked, const int64_t *labels, int64_t classes) {
    bool open = true;
    for (int64_t k = row * classes; k < (row + 1) * classes; k++) {
        FAULT_IF(labels[k] < -1 || labels[k] >= classes);
        open = open && labels[k] >= 0;
        if (open)
            marked[row * classes + labels[k]] = true;
    }
}

// For each class that is no label, how far the labels are from leading it by 1. Adds the slopes.
ITEMWISE(label_shortfalls, floating, real *terms, real *slopes, const real *scores,
         const int64_t *labels, const bool *marked) {
    int64_t start = row * columns;
    real sum = 0, active = 0;
    for (int64_t k = 0; k < columns && !marked[start + column]; k++) {
        int64_t label = labels[start + k];
        if (label < 0 || label >= columns)
            break;
        real gap = 1 - scores[start + label] + scores[start + column];
        if (gap > 0) {
            sum += gap;
            active += 1;
            ACCUMULATE(slopes + start + label, -1);
        }
    }
    terms[start + column] = sum;
    ACCUMULATE(slopes + start + column, active);
}
