// The cells that a block of points reads, and their weights, for float and for double.
#pragma once

#include "core/params/grid.h"
#include "math/scalar/real.h"

#ifdef __cplusplus
#define GRID_BLOCK CUDA_GRID_BLOCK
#else
#define GRID_BLOCK CPU_GRID_BLOCK
#endif

#define FOR_EACH_POINT(p) for (int p = 0; p < GRID_BLOCK; p++)

// Names the version for the `real` in force.
#define FOR_GRID(name) PASTE(name##_, real)

#define real float
#include "math/scalar/grid_taps_functions.h"
#undef real

#define real double
#include "math/scalar/grid_taps_functions.h"
#undef real
