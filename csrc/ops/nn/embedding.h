// What embedding and embedding_bag share.
#pragma once

#include "ops/op.h"

// `sparse` describes only the weight's gradient, so it is refused only where there would be one.
bool check_sparse_request(const char *name, const Tensor *weight, bool sparse);

// Divides each row of `total` by how often `rows` names it.
Tensor *divide_by_frequency(Tensor *total, Tensor *rows);
