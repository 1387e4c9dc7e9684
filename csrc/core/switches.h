// Settings of the whole process that let a back end trade repeatability or precision for speed.
#pragma once

#include "core/common.h"

typedef struct {
    bool deterministic; // the same input must give the same bits
} Switches;

extern Switches switches;
