// The checks that pointwise declarations in csrc/math name, and helpers for their formulas.
#pragma once

#include "ops/dispatch/pointwise.h"

bool check_alpha(const char *name, Tensor *const *inputs, const Scalar *scalars, DType common);
bool check_subtraction(const char *name, Tensor *const *inputs, const Scalar *scalars,
                       DType common);
bool check_negation(const char *name, Tensor *const *inputs, const Scalar *scalars, DType common);
bool check_scalar_operand(const char *name, Tensor *const *inputs, const Scalar *scalars,
                          DType common);
bool check_factor(const char *name, Tensor *const *inputs, const Scalar *scalars, DType common);
bool check_addcdiv(const char *name, Tensor *const *inputs, const Scalar *scalars, DType common);
bool check_lerp(const char *name, Tensor *const *inputs, const Scalar *scalars, DType common);
bool check_same_dtypes(const char *name, Tensor *const *inputs, const Scalar *scalars,
                       DType common);
bool check_complex_parts(const char *name, Tensor *const *inputs, const Scalar *scalars,
                         DType common);
bool check_bounds(const char *name, Tensor *const *inputs, const Scalar *scalars, DType common);
bool check_both_bounds(const char *name, Tensor *const *inputs, const Scalar *scalars,
                       DType common);
bool check_scalar_bounds(const char *name, Tensor *const *inputs, const Scalar *scalars,
                         DType common);
bool check_order(const char *name, Tensor *const *inputs, const Scalar *scalars, DType common);

// 1 - x. A Python number stays one, so that it does not take part in promotion.
Tensor *one_minus(Tensor *x);

Tensor *fill_value(const char *name, Tensor *value, DType dtype); // must be 0-d; converted
Tensor *real_only(const char *name, Tensor *self);                // `self`, unless it is complex
Tensor *no_derivative(const char *name);                          // always raises
Tensor *missing_derivative(const char *name); // the same, with NotImplementedError
Tensor *sgn_gradient(Tensor *grad, Tensor *self, Tensor *result);
