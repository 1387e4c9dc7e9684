// The cells that a point of a grid reads, and their weights, for float and for double.
#pragma once

#include "core/params/grid.h"
#include "math/scalar/real.h"

// Names the version for the `real` in force.
#define FOR_GRID(name) PASTE(name##_, real)

#define real float
#include "math/scalar/grid_taps_functions.h"
#undef real

#define real double
#include "math/scalar/grid_taps_functions.h"
#undef real
