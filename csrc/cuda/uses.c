#include "cuda/uses.h"

#include <stdlib.h>

#include "cuda/graphs.h"

struct Use {
    Use *next;
    Stream *stream;
    CUevent event; // kept when the entry is recycled
    bool marked;
};

static Use *spare[CUDA_MAX_DEVICES];

Status uses_add(Use **uses, Stream *stream) {
    for (const Use *use = *uses; use; use = use->next)
        if (use->stream == stream)
            return STATUS_OK;
    Use *use = spare[stream->device];
    if (use)
        spare[stream->device] = use->next;
    else if (!(use = calloc(1, sizeof(Use))))
        return out_of_memory(sizeof(Use));
    *use = (Use){.next = *uses, .stream = stream, .event = use->event};
    *uses = use;
    return STATUS_OK;
}

// On an error the memory stays out of use. The driver repeats the error to the next caller.
static bool has_passed(Use *use, bool wait) {
    if (cuda_enter(use->stream->device) != STATUS_OK)
        return false;
    if (!use->event && driver.cuEventCreate(&use->event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        return false;
    if (!use->marked) {
        use->marked = driver.cuEventRecord(use->event, use->stream->handle) == CUDA_SUCCESS;
        if (!use->marked || !wait)
            return false;
    }
    return (wait ? driver.cuEventSynchronize : driver.cuEventQuery)(use->event) == CUDA_SUCCESS;
}

bool uses_finished(Use **uses, bool wait) {
    if (!*uses || cuda_captures_under_way)
        return !*uses;
    CUDA_KEEP_ENTERED;
    for (Use **link = uses, *use; (use = *link);) {
        if (has_passed(use, wait)) {
            *link = use->next;
            use->next = spare[use->stream->device];
            spare[use->stream->device] = use;
        } else {
            link = &use->next;
        }
    }
    return !*uses;
}
