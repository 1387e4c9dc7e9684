// What pointwise operators and copies share.
#pragma once

#include "core/plan.h"
#include "cuda/kernels/pointwise.h"
#include "cuda/launch.h"

// Runs a program built on kernels/pointwise.cuh, whose pack width it sets.
Status launch_pointwise(Program *program, const Plan *plan, PointwiseArguments *arguments);
