// Cuts a plan into tiles of its two inner dimensions, small enough to buffer in the L1 cache.
#pragma once

#include "core/plan.h"

typedef struct {
    const Plan *plan;
    int64_t columns, rows; // of a full tile
    int64_t across, down;  // tiles in a plane
    int64_t count;
} Tiling;

typedef struct {
    char *data[MAX_OPERANDS];
    int64_t columns, rows;
    int64_t left, column, row; // the walk: tiles to go, and where the next one starts
    const Tiling *tiling;
    Cursor plane;
} Tile;

// A tile has at most `capacity` elements. It may reorder the plan's outer dimensions.
void tiling_init(Tiling *tiling, Plan *plan, int64_t capacity);

// for (tile_seek(&tile, tiling, begin, end); tile_next(&tile);) visits tiles begin..end.
void tile_seek(Tile *tile, const Tiling *tiling, int64_t begin, int64_t end);
bool tile_next(Tile *tile);
