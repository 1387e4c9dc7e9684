// Learning what an operator would return, without running its kernels.
#pragma once

#include "ops/dispatch/operator.h"

// The results, on promised storages. NULL, with no exception, if the body failed or needs data.
PyObject *rehearse(const Operator *op, const Value *args, Into into);

// For a body that might do anything: it gets stand-ins for the tensors, which have no data.
typedef struct {
    MappedArgs stand_ins;
    PyObject *result;
    bool returns_self; // the result is the stand-in of `self`, which the body wrote
} Rehearsal;

void rehearsal_free(Rehearsal *rehearsal);

// False, with no exception, unless all that the body does is to launch kernels that fill new
// tensors or write to its arguments.
bool rehearse_on_stand_ins(Rehearsal *rehearsal, const Operator *op, const Value *args, Into into);

// The tensors of a result that is one tensor or a tuple. None becomes NULL. False for other results.
enum { MAX_RESULTS = 64 };
bool list_results(PyObject *result, Tensor **items, int64_t *count);
