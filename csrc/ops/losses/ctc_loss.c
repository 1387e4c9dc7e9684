// Connectionist temporal classification (Graves et al., 2006). math/itemwise/ctc.h has the steps.
#include "generated/ops/losses/ctc_loss.h"

#include "ops/losses/loss_reduction.h"
#include "ops/reductions/reduction.h"

enum { FRAMES, LABELS, START, EXTENTS };

static Tensor *impossible(IntList shape, const Tensor *like) {
    return mt_full(shape, scalar_float(-INFINITY), like->dtype, like->device);
}

/* op _ctc_emissions(Tensor log_probs, Tensor classes) -> Tensor
 *   forms: none
 *   is:    gather(log_probs, 2, expand(classes, [log_probs.shape[0], -1, -1]))
 */

/* op _ctc_slopes_from_shares(Tensor log_probs, Tensor shares, Tensor classes, Tensor losses,
 *                            Tensor extents, bool zero_infinity) -> Tensor
 *   Like PyTorch's, the slopes are those by the scores before a log_softmax. They pass through one
 *   unchanged, so they are right for log-probabilities that come from it.
 *   forms:       none
 *   let frames:  unsqueeze(arange(log_probs.shape[0], device=log_probs.device), 1)
 *   let lost:    losses == INFINITY
 *   let idle:    (frames >= select(extents, 1, 0)) | lost if zero_infinity
 *                else frames >= select(extents, 1, 0)
 *   let chances: exp(log_probs) if zero_infinity
 *                else masked_fill(exp(log_probs), unsqueeze(lost, 1), NAN)
 *   is:          masked_fill(scatter_add(chances, 2, expand_as(classes, shares), -shares),
 *                            unsqueeze(idle, 2), 0)
 */

static Tensor *no_second_derivative(void) {
    return fail(PyExc_NotImplementedError, "the second derivative of ctc_loss is not implemented");
}

/* op _ctc_slopes(Tensor log_probs, Tensor classes, Tensor leaps, Tensor extents, Tensor losses,
 *                Tensor paths, bool zero_infinity) -> Tensor
 *   forms:       none
 *   d log_probs: no_second_derivative()
 *   d classes:   none
 *   d leaps:     none
 *   d extents:   none
 *   d losses:    none
 *   d paths:     none
 */
static Tensor *slopes(Tensor *log_probs, Tensor *classes, Tensor *leaps, Tensor *extents,
                      Tensor *losses, Tensor *paths, bool zero_infinity) {
    OWNED Tensor *gathered = TRY(mt__ctc_emissions(log_probs, classes));
    OWNED Tensor *shares = TRY(mt_contiguous(gathered, FORMAT_CONTIGUOUS));
    OWNED Tensor *even = TRY(impossible(shape_of(leaps), leaps));
    OWNED Tensor *odd = TRY(impossible(shape_of(leaps), leaps));
    for (int64_t frame = log_probs->sizes[0] - 1; frame >= 0; frame--)
        TRY(run_ctc_retreat(classes->sizes[0], classes->sizes[1], shares, frame % 2 ? odd : even,
                            frame % 2 ? even : odd, paths, leaps, losses, extents, frame));
    return mt__ctc_slopes_from_shares(log_probs, shares, classes, losses, extents, zero_infinity);
}

/* op _ctc_paths(Tensor log_probs, Tensor classes, Tensor leaps, Tensor extents, bool zero_infinity)
 *       -> (Tensor losses, Tensor paths)
 *   forms:       none
 *   node:        CtcLossBackward0
 *   constant:    paths
 *   d log_probs: unsqueeze(grad_losses, 1) * _ctc_slopes(log_probs, classes, leaps, extents, losses,
 *                                                        paths, zero_infinity)
 *   d classes:   none
 *   d leaps:     none
 *   d extents:   none
 */
static Tensors *follow_paths(Tensor *log_probs, Tensor *classes, Tensor *leaps, Tensor *extents,
                             bool zero_infinity UNUSED) {
    int64_t frames = log_probs->sizes[0], batch = classes->sizes[0], states = classes->sizes[1];
    OWNED Tensor *gathered = TRY(mt__ctc_emissions(log_probs, classes));
    OWNED Tensor *emissions = TRY(mt_contiguous(gathered, FORMAT_CONTIGUOUS));
    OWNED Tensor *paths = TRY(impossible(INTS(frames + 1, batch, states + 2), log_probs));
    OWNED Tensor *outset = TRY(mt_select(paths, 0, 0));
    OWNED Tensor *first_state = TRY(mt_select(outset, 1, 2));
    DISCARD(mt_zero_(first_state));
    for (int64_t frame = 0; frame < frames; frame++)
        TRY(run_ctc_advance(batch, states, paths, emissions, leaps, frame));
    OWNED Tensor *losses = TRY(tensor_empty(INTS(batch), log_probs->dtype, log_probs->device));
    TRY(run_ctc_finish(1, batch, losses, paths, extents, states));
    return PACK(losses, paths);
}

// Fills one column of the extents from a tensor or a sequence.
static bool read_lengths(const char *parameter, PyObject *given, int64_t batch, int64_t limit,
                         int64_t *column) {
    OWNED PyObject *numbers = Py_NewRef(given);
    if (is_tensor(given)) {
        if (!is_integer(((Tensor *)given)->dtype))
            return fail(PyExc_RuntimeError, "ctc_loss: %s must be integral, but its dtype is %s",
                        parameter, dtype_name(((Tensor *)given)->dtype));
        OWNED Tensor *flat = TRY(mt_flatten((Tensor *)given, 0, -1));
        REPLACE(numbers, TRY(PyObject_CallMethod((PyObject *)flat, "tolist", NULL)));
    }
    OWNED PyObject *items = TRY(PySequence_Tuple(numbers));
    if (PyTuple_GET_SIZE(items) != batch)
        return fail(PyExc_RuntimeError,
                    "ctc_loss: %s must be of size batch_size (%ld), but has %ld", parameter, batch,
                    PyTuple_GET_SIZE(items));
    for (int64_t i = 0; i < batch; i++) {
        int64_t length = PyNumber_AsSsize_t(PyTuple_GET_ITEM(items, i), PyExc_RuntimeError);
        TRY(!PyErr_Occurred());
        if (length < 0 || length > limit)
            return fail(PyExc_RuntimeError,
                        "ctc_loss: Expected %s to have value at %s %ld, but got value %ld",
                        parameter, length < 0 ? "least" : "most", length < 0 ? 0 : limit, length);
        column[i * EXTENTS] = length;
    }
    return true;
}

// The checked extents of the sequences, on the CPU.
static Tensor *find_extents(const Tensor *scores, const Tensor *targets, PyObject *input_lengths,
                            PyObject *target_lengths, int64_t *most_labels) {
    int64_t batch = scores->sizes[1], total = 0;
    bool padded = targets->ndim == 2;
    if (padded ? targets->sizes[0] != batch : targets->ndim != 1)
        return fail(PyExc_RuntimeError,
                    "ctc_loss: targets must be 1D, or have a row for each of %ld sequences, but "
                    "their shape is %s",
                    batch, SHAPE_TEXT(targets));
    OWNED Tensor *extents = TRY(tensor_empty(INTS(batch, EXTENTS), DTYPE_INT64, CPU_DEVICE));
    int64_t *data = TRY(tensor_mutable_data(extents));
    int64_t limit = min_int(targets->sizes[padded], INT32_MAX / 2);
    TRY(read_lengths("input_lengths", input_lengths, batch, scores->sizes[0], data + FRAMES));
    TRY(read_lengths("target_lengths", target_lengths, batch, limit, data + LABELS));
    for (int64_t i = 0; i < batch; i++, data += EXTENTS) {
        data[START] = padded ? i * targets->sizes[1] : total;
        total += data[LABELS];
        *most_labels = max_int(*most_labels, data[LABELS]);
    }
    if (!padded && total != targets->numel)
        return fail(
            PyExc_RuntimeError,
            "ctc_loss: Expected the target_lengths to add up to the %ld targets, but got %ld",
            targets->numel, total);
    return RETAIN(extents);
}

/* op _reduce_ctc(Tensor losses, Tensor extents, int reduction, bool zero_infinity) -> Tensor
 *   forms:    none
 *   let kept: masked_fill(losses, losses == INFINITY, 0) if zero_infinity else losses
 *   is:       mean(kept / clamp_min(select(extents, 1, 1), 1)) if reduction == LOSS_MEAN
 *             else apply_reduction(kept, reduction)
 */

/* op ctc_loss.nn(Tensor log_probs, Tensor targets, object input_lengths, object target_lengths,
 *                int blank=0, str reduction="mean", object zero_infinity=False) -> Tensor
 *   Minus the log-probability of all alignments of (frames, [batch,] classes) with the targets, which
 *   are padded rows or end to end. "mean" first divides each loss by its target's length.
 *   module:   nn
 *   autocast: float32
 */
static Tensor *ctc_loss(Tensor *log_probs, Tensor *targets, PyObject *input_lengths,
                        PyObject *target_lengths, int64_t blank, const char *reduction,
                        PyObject *zero_infinity) {
    int mode = TRY_INT(parse_reduction("ctc_loss", NO_INT, NO_INT, reduction));
    bool zeroed = TRY_INT(PyObject_IsTrue(zero_infinity)), batched = log_probs->ndim == 3;
    if ((!batched && log_probs->ndim != 2) || log_probs->numel == 0)
        return fail(
            PyExc_RuntimeError,
            "ctc_loss: log_probs tensor must not be empty, and 2-D or 3-D, but its shape is %s",
            SHAPE_TEXT(log_probs));
    TRY(check_kind("ctc_loss", log_probs, KIND_FLOATING) &&
        check_kind("ctc_loss", targets, KINDS_REAL));
    OWNED Tensor *wide = TRY(widened(log_probs));
    OWNED Tensor *scores = TRY(batched ? RETAIN(wide) : mt_unsqueeze(wide, 1));
    int64_t batch = scores->sizes[1], class_count = scores->sizes[2], most_labels = 0;
    if (blank < 0 || blank >= class_count)
        return fail(PyExc_RuntimeError,
                    "ctc_loss: blank must be in label range, but got %ld for %ld classes", blank,
                    class_count);
    OWNED Tensor *found =
        TRY(find_extents(scores, targets, input_lengths, target_lengths, &most_labels));
    OWNED Tensor *extents = TRY(mt_to(found, scores->device, DTYPE_NONE, true, false, FORMAT_NONE));
    OWNED Tensor *labels =
        TRY(mt_to(targets, scores->device, DTYPE_INT64, false, false, FORMAT_NONE));

    int64_t states = 2 * most_labels + 1;
    OWNED Tensor *classes = TRY(tensor_empty(INTS(batch, states), DTYPE_INT64, scores->device));
    OWNED Tensor *leaps = TRY(impossible(INTS(batch, states + 2), scores));
    TRY(run_ctc_states(batch, states, leaps, classes, labels, extents, blank, class_count));
    OWNED Tensors *followed = TRY(mt__ctc_paths(scores, classes, leaps, extents, zeroed));
    OWNED Tensor *loss = TRY(mt__reduce_ctc(tensors_at(followed, 0), extents, mode, zeroed));
    if (!batched && loss->ndim)
        REPLACE(loss, TRY(mt_select(loss, 0, 0)));
    return mt_to_dtype(loss, log_probs->dtype, false, false, FORMAT_NONE);
}

/* op ctc_loss(Tensor log_probs, Tensor targets, object input_lengths, object target_lengths,
 *             int blank=0, int reduction=1, object zero_infinity=False) -> Tensor
 *   nn.functional.ctc_loss, with a reduction of 0 (none), 1 (mean) or 2 (sum).
 *   is: ctc_loss(log_probs, targets, input_lengths, target_lengths, blank,
 *                reduction_name("ctc_loss", reduction), zero_infinity)
 */

#include "generated/ops/losses/ctc_loss.inc"
