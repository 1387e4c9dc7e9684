#include "tensor/deferral.h"

TapeHooks tape_hooks;
_Thread_local int rehearsed_launches;

bool refuse_rehearsal(void) { return fail(PyExc_RuntimeError, "this operator cannot be deferred"); }

bool run_tapes_of(Storage *storage, bool writing) {
    return thread_state.rehearsing ? refuse_rehearsal() : tape_hooks.settle(storage, writing);
}

bool rehearse_launch(const LaunchGroup *groups, int count, int traits) {
    if (traits & KERNEL_EXCLUSIVE) // random draws keep their place in the program
        return refuse_rehearsal();
    for (const LaunchGroup *group = groups; group < groups + count; group++) {
        for (int64_t i = 0; group->written && i < group->tensors.count; i++) {
            const Tensor *t = group->tensors.items[i];
            if (!t)
                continue;
            if (t->storage->data || (!t->contiguous && strides_repeat(shape_of(t), t->strides)))
                return refuse_rehearsal();
            t->storage->writes++;
        }
    }
    rehearsed_launches++;
    return true;
}
