// How an image or a volume is sampled at the points of a grid.
#pragma once

#include "core/common.h"

typedef enum { GRID_LINEAR, GRID_NEAREST, GRID_CUBIC } GridMode;
typedef enum { OUTSIDE_ZEROS, OUTSIDE_BORDER, OUTSIDE_REFLECTION } GridPadding;

enum {
    GRID_GROUP = 8, // the channels that share the work of finding a point's cells
    ORDER_BITS = 8,
};

typedef struct {
    int64_t sizes[3]; // in the order of a point's coordinates: width, height, depth
    int64_t channels, groups, area;
    int rank;
    GridMode mode;
    GridPadding padding;
    bool align_corners;
    int orders; // how often it is differentiated by each coordinate, in ORDER_BITS each
} GridSampling;
