// Copies between devices.
#pragma once

#include "ops/op.h"

// `source` is broadcast and converted. Neither tensor has a pending operation.
bool copy_across(Tensor *self, Tensor *source, bool non_blocking);
