// Runs work on cuDNN. The first time that a problem is seen, its graph is built and a plan is
// chosen; the plan, or cuDNN's refusal, is kept.
#pragma once

#include "core/array.h"
#include "cuda/api/cudnn.h"
#include "cuda/library.h"

enum { CUDNN_RANK = 5, CUDNN_OPERANDS = 15, CUDNN_SETTINGS = 10 };

typedef struct {
    int64_t dtype; // DTYPE_NONE where the problem lacks this operand
    int64_t on_host, alignment, ndim, sizes[CUDNN_RANK], strides[CUDNN_RANK];
} CudnnTensor;

typedef struct Graph Graph;

// Start from zeros. `build` may depend on nothing but the key.
typedef struct {
    void (*build)(Graph *graph, const int64_t *settings);
    struct {
        int64_t builder, device, count; // filled in here
        int64_t refused_notes;          // a set of numerical notes that rule an engine out
        int64_t timed;                  // how many candidates to time; 0 takes the first
        int64_t settings[CUDNN_SETTINGS];
        CudnnTensor operands[CUDNN_OPERANDS];
    } key;
    void *data[CUDNN_OPERANDS];
} CudnnProblem;

// Operand `index` is the graph's node of that number. A number stays on the host.
void cudnn_set_array(CudnnProblem *problem, int index, const Array *array);
void cudnn_set_number(CudnnProblem *problem, int index, const float *number);

// As 91901 for 9.19.1, or 0 if the library is absent.
int64_t cudnn_version(void);
bool cudnn_is_usable(void); // present and switched on

// `done` stays false if cuDNN declines, and the results may then hold anything.
Status cudnn_run(CudnnProblem *problem, bool *done);

typedef struct {
    int64_t searches, runs, refusals;
    Text refusal; // the reason for the latest
} CudnnCounts;

extern CudnnCounts cudnn_counts;

typedef FUNCTION_TABLE(CUDNN_FUNCTIONS) Cudnn;
extern Cudnn cudnn;
