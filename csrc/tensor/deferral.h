// What the layers below the dispatcher know of `compile`, which puts operators on a tape and runs
// them later (ops/deferral/tape.h). Eager code meets only the flags in storages and thread state.
#pragma once

#include "tensor/launch.h"

// Filled in when the first tape is opened.
typedef struct {
    bool (*settle)(Storage *storage, bool writing);
    bool (*finish)(void);
} TapeHooks;

extern TapeHooks tape_hooks;

// Runs what this thread has deferred. An exception that is set stays so, unless the tape raises.
static inline bool finish_deferred(void) { return !tape_hooks.finish || tape_hooks.finish(); }

// While `thread_state.rehearsing` is set, bodies check their arguments and shape their results, but
// new storages get no data and kernels do not run. What cannot be rehearsed fails in this way.
COLD bool refuse_rehearsal(void);

// Stands in for a launch: it counts the writes, and the launch in `rehearsed_launches`.
COLD bool rehearse_launch(const LaunchGroup *groups, int count, int traits);
extern _Thread_local int rehearsed_launches;
