// The arguments of kernels that walk many dense tensors in one launch.
#pragma once

#include "core/params/optimizer.h"

enum { MANY_THREADS = 256, MANY_PACK = 4, MANY_CHUNK = 4096, MANY_TENSORS = 56 };
enum { MANY_ARRAYS = 2 + MAX_OPTIMIZER_STATES };

// Each block takes one chunk of one tensor. Complex numbers count as two reals.
typedef struct {
    int32_t count;
    uint32_t block_ends[MANY_TENSORS];
    int64_t lengths[MANY_TENSORS];
    void *data[MANY_TENSORS][MANY_ARRAYS];
} Many;

typedef struct {
    Many grads;
    const float *factor, *unless;
    float *found_inf;
} UnscaleArguments;

// A step's number, or where on the device it is kept.
typedef union {
    double given;
    void *counter;
} StepNumber;

typedef struct {
    Many arrays; // parameter, gradient, states
    StepNumber numbers[MANY_TENSORS];
    OptimizerStep step;
    const float *found_inf, *lr;
} OptimizerArguments;

enum { MOST_COUNTERS = 448 };

typedef struct {
    int32_t count;
    const float *found_inf;
    void *counters[MOST_COUNTERS];
} CountArguments;

typedef struct {
    float *scale;
    int32_t *tracker;
    const float *found_inf;
    double growth, backoff;
    int64_t interval;
} ScaleArguments;
