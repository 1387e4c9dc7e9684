// The compiled function that a thread is in, and how `compile` treats each operator.
#pragma once

#include "ops/dispatch/operator.h"

// python/mytorch/compiler/_traits.py has the same numbers.
typedef enum {
    TRAIT_FUSABLE = 1,    // the default backend takes it, though it is not pointwise
    TRAIT_BARRIER = 2,    // it changes or observes how operators run, so the tape runs first
    TRAIT_DISALLOWED = 4, // it breaks the graph
    TRAIT_READS = 8,      // it makes Python numbers, which the session sees first
    TRAIT_ARRAY = 16,     // it makes a NumPy array, for which the session may offer a stand-in
} Trait;

typedef struct {
    PyObject *traits;        // a dictionary from operators' names to sets of traits
    PyObject *default_cache; // serves every tape of DEFER_FUSABLE, in backward passes too
    int64_t least_fused;     // on the CPU, operators with fewer elements than this just run
} DeferralSettings;

extern DeferralSettings deferral_settings;

// Both are borrowed from the call that set them. The cache is that of DEFER_ALL.
extern _Thread_local PyObject *current_session, *session_cache;

int traits_of(const Operator *op);
void forget_traits(void);

// Tells the session, if any, that the program needs a value to go on. That ends the graph.
bool announce_break(const char *cause);
