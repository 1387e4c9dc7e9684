// Connectionist temporal classification, a frame at a time. A row is a sequence, and a column one of
// its states: its labels, with a blank before, between and after them. All values are logarithms.
//
// `extents` has each sequence's frames, its labels, and where they start among the targets. Arrays
// that are read at neighbouring states have two spare ones, at minus infinity, so that the loops
// need no branches and vectorise.
#include "math/scalar/log_sum.h"

// Each state's class, and 0 in `leaps` if it can be entered from two states back.
// fault: RuntimeError a target is not one of the classes of log_probs
ITEMWISE(ctc_states, floating, real *leaps, int64_t *classes, const int64_t *targets,
         const int64_t *extents, int64_t blank, int64_t class_count) {
    const int64_t *own = targets + extents[3 * row + 2];
    bool labelled = column % 2 && column / 2 < extents[3 * row + 1];
    int64_t label = labelled ? own[column / 2] : blank;
    bool valid = label >= 0 && label < class_count;
    classes[row * columns + column] = valid ? label : blank;
    if (labelled && column > 1 && label != own[column / 2 - 1])
        leaps[row * (columns + 2) + column] = 0;
    FAULT_IF(!valid);
}

// From the chances of reaching each state before a frame, those after it.
ITEMWISE(ctc_advance, floating, real *paths, const real *emissions, const real *leaps,
         int64_t frame) {
    real *before = paths + (frame * rows + row) * (columns + 2) + column + 2;
    real stay = before[0], step = before[-1],
         leap = before[-2] + leaps[row * (columns + 2) + column];
    real reached = log_sum(stay, step, leap);
    before[rows * (columns + 2)] = reached + emissions[(frame * rows + row) * columns + column];
}

// A column per sequence.
ITEMWISE(ctc_finish, floating, real *losses, const real *paths, const int64_t *extents,
         int64_t states) {
    const int64_t *own = extents + 3 * column;
    const real *last = paths + (own[0] * columns + column) * (states + 2) + 2 + 2 * own[1];
    real total = log_sum(last[0], last[-1], REAL(-INFINITY));
    losses[column] = -total;
}

// From the chances of finishing from each state at the next frame, those at this one. Replaces the
// frame's emissions with the share of all paths that passes through each state, not as a logarithm.
ITEMWISE(ctc_retreat, floating, real *emissions, real *now, const real *next, const real *paths,
         const real *leaps, const real *losses, const int64_t *extents, int64_t frame) {
    int64_t at = row * (columns + 2) + column;
    real *emission = emissions + (frame * rows + row) * columns + column;
    real stay = next[at], step = next[at + 1], leap = next[at + 2] + leaps[at + 2];
    real rest = log_sum(stay, step, leap);
    int32_t frames_left = (int32_t)min_int(extents[3 * row] - 1 - frame, 1);
    uint32_t states_left = (uint32_t)(2 * extents[3 * row + 1]) - (uint32_t)column;
    real at_end = ((frames_left == 0) & (states_left < 2)) ? 0 : REAL(-INFINITY);
    rest = frames_left > 0 ? rest : at_end;
    now[at] = rest + (frames_left < 0 ? 0 : *emission);
    *emission = mt_exp(paths[(frame + 1) * rows * (columns + 2) + at + 2] + rest + losses[row]);
}
