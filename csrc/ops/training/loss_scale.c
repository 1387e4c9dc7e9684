// The operators behind GradScaler.
#include "generated/ops/training/loss_scale.h"

#include "ops/training/many.h"

/* op _amp_foreach_non_finite_check_and_unscale_(Tensor![] self, Tensor! found_inf,
 *                                               Tensor inv_scale) -> object
 *   Multiplies the tensors by `inv_scale`, and sets `found_inf` to 1 if a result is not finite.
 *   forms: function
 *   d:     none
 */
static PyObject *check_and_unscale(TensorList grads, Tensor *found_inf, Tensor *inv_scale) {
    TRY(check_single("unscale", "found_inf", found_inf, DTYPE_FLOAT32));
    TRY(check_single("unscale", "inv_scale", inv_scale, DTYPE_FLOAT32));
    for (int64_t i = 0; i < grads.count; i++)
        TRY(check_kind("unscale", grads.items[i], KINDS_INEXACT));
    OWNED Tensors *packed = TRY(packed_like(grads, NO_TENSORS));
    TRY(run_unscale(tensors_list(packed), inv_scale, found_inf, NULL));
    TRY(write_back(grads, packed));
    Py_RETURN_NONE;
}

/* op _amp_update_scale_(Tensor! self, Tensor! growth_tracker, Tensor found_inf,
 *                       float scale_growth_factor, float scale_backoff_factor,
 *                       int growth_interval) -> Tensor
 *   Shrinks the scale after a bad step, and grows it after `growth_interval` good ones in a row.
 *   forms: function
 *   d:     none
 */
static Tensor *update_scale(Tensor *self, Tensor *tracker, Tensor *found_inf, double growth,
                            double backoff, int64_t interval) {
    TRY(check_single("update_scale", "the scale", self, DTYPE_FLOAT32));
    TRY(check_single("update_scale", "growth_tracker", tracker, DTYPE_INT32));
    TRY(check_single("update_scale", "found_inf", found_inf, DTYPE_FLOAT32));
    TRY(run_update_scale(self, tracker, found_inf, growth, backoff, interval));
    return RETAIN(self);
}

#include "generated/ops/training/loss_scale.inc"
