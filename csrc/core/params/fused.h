// A fused kernel as the back ends see it. python/mytorch/compiler/_fusion plans it.
//
// Its elements form a grid whose axis 0 runs along a row and whose axis 1 counts rows. The grid is
// cut into units, which threads share, and a unit is computed one block at a time.
#pragma once

#include "core/params/pointwise.h"
#include "core/params/reduce.h"

enum { FUSED_AXES = 8, FUSED_TENSORS = 128 };
enum { IN_SCRATCH = -1, PACKED = -1 };

// Where the values of a block lie. All distances are in bytes.
typedef struct {
    int tensor; // counting the outputs and then the inputs, or IN_SCRATCH
    DType dtype;
    int64_t offset;
    int64_t unit_steps[FUSED_AXES];
    int64_t column_step, row_step;     // from the unit's corner to the block's
    int64_t column_stride, row_stride; // within the block, whose rows may be PACKED
} FusedPlace;

typedef enum {
    FUSED_MOVE,        // converts, gathers or scatters
    FUSED_MOVE_STEADY, // the same, unless the source has not moved since the last time
    FUSED_SPREAD,      // the same, in the first block of a row only
    FUSED_STREAM,      // copies packed values to memory, past the caches
    FUSED_APPLY,       // runs a pointwise loop on packed values
    FUSED_FOLD_ALONG,  // adds the block to the totals of its rows
    FUSED_FOLD_ACROSS, // or of its columns
    FUSED_DIVIDE,      // finishes the totals of rows
} FusedAction;

typedef struct {
    FusedAction action;
    int64_t places[MAX_OPERANDS]; // the target, and then the sources
    const PointwiseKernel *kernel;
    DType arithmetic;
    int64_t scalars[MAX_POINTWISE_SCALARS]; // tensors
    ReduceParams reduce;
} FusedStep;

// Steps that run on each block of some rows before the next sweep starts.
typedef struct {
    int first, end;
    bool per_row; // they compute one value for each row
} FusedSweep;

typedef struct {
    int axes;
    int64_t sizes[FUSED_AXES];
    int64_t unit_columns, unit_rows, block_columns, block_rows;
    int64_t scratch_bytes;
    int place_count, step_count, sweep_count;
    int fetched;        // so many of the first places are prefetched,
    int64_t fetch_lead; // this many elements ahead
    FusedPlace *places;
    FusedStep *steps;
    FusedSweep *sweeps;
} FusedLoops;

enum { FUSED_FAULTS = 4 };

typedef struct {
    FusedLoops loops; // for the CPU
    const char *file; // the rest is for CUDA
    int64_t blocks;
    int threads;
    const char *faults[FUSED_FAULTS];
} FusedProgram;
