// How an image or a volume is sampled at the points of a grid.
#pragma once

#include "core/common.h"

typedef enum { GRID_LINEAR, GRID_NEAREST, GRID_CUBIC } GridMode;
typedef enum { OUTSIDE_ZEROS, OUTSIDE_BORDER, OUTSIDE_REFLECTION } GridPadding;

enum {
    GRID_GROUP = 16, // the channels that share the work of finding a point's cells
    // The points of one item. The CPU vectorises across them, and a GPU has a thread for each.
    CPU_GRID_BLOCK = 64,
    CUDA_GRID_BLOCK = 1,
    ORDER_BITS = 8,
};

typedef struct {
    int32_t sizes[3]; // in the order of a point's coordinates: width, height, depth
    int64_t channels, groups, area, points;
    int rank;
    GridMode mode;
    GridPadding padding;
    bool align_corners;
    int orders; // how often it is differentiated by each coordinate, in ORDER_BITS each
} GridSampling;
