// The settings of scaled dot-product attention.
#pragma once

#include "core/common.h"

typedef struct {
    double scale;      // of the scores, before the mask is added
    double kept_scale; // of the weights that dropout keeps
    bool causal;       // query i sees the keys 0..i
} Attention;
