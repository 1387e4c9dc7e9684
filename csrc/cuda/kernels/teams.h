// How a kernel's threads are grouped for work that several of them share, such as a sum.
#pragma once

#include "core/common.h"

enum { TEAM_BITS = 8, TEAM_THREADS = 1 << TEAM_BITS }; // in a block, unless one team is larger

// A block is divided into teams. Either a team's members are neighbours, which suits values that lie
// along a row, or they are so far apart that the teams are neighbours, which suits columns.
typedef struct {
    int size_bits, spacing_bits; // as powers of two
} Teams;

// There are `units` results that take `steps` loads each. A team makes one part of a unit, so the
// grid has `parts` blocks for each block's worth of units.
typedef struct {
    Teams teams;
    int parts;
    int64_t units, steps, share; // `share` is the steps in a part
} Split;

// Rows that each get a team, whose members hold a few packs at a time in registers.
typedef struct {
    Teams teams;
    int64_t count, length;
} Rows;

#define PACKS_HELD(width) ((width) == 1 ? 8 : (width) == 8 ? 2 : 4)
