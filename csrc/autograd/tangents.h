// The tangents of forward-mode differentiation.
//
// A tangent belongs to a storage, not to a tensor: it is a shadow with the same layout. So views,
// aliases and saved tensors find theirs without help, and a write through one reaches all of them.
// A tensor that must not share the tangent, such as a detached one, gets a second Storage object
// over the same memory. Each level of nesting has its own shadows, and a level's tangents are
// computed with only the levels below it active.
#pragma once

#include "tensor/tensor.h"

bool enter_tangent_level(void);
bool exit_tangent_level(void);

// These four are for the innermost active level, of which there must be one.
bool has_tangent(const Tensor *tensor);
bool find_tangent(const Tensor *tensor, Tensor **tangent); // a new reference, or NULL
bool set_tangent(Tensor *tensor, Tensor *tangent);         // NULL stands for zeros
bool leave_tangent(Tensor *tensor); // this object loses its tangent, and its aliases keep theirs

// The same at every active level, of which there may be none.
bool has_any_tangent(const Tensor *tensor);
bool leave_all_tangents(Tensor *tensor);
