// The arguments of the attention kernels for small problems.
#pragma once

#include "cuda/kernels/attention.h"

// A team of lanes holds a row of queries or keys, each lane some packs of it.
enum { TEAM_LANES = 8, WARP_TEAMS = 4, PACK_ITEMS = 4 };

typedef struct {
    RowSource query, key, value, mask, kept, output, statistics;
    RowSource grad, grad_query, grad_key, grad_value;
    RowSource summaries; // PACK_ITEMS floats for each query, between the two backward kernels
    int32_t batches, heads, key_heads, queries, keys, width, value_width, causal;
    float scale, kept_scale;
} SmallAttentionArguments;
