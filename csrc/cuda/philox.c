#include "cuda/philox.h"

#include <stdlib.h>

#include "cuda/graphs.h"
#include "cuda/transfer.h"

Philox *philox_new(void) {
    Philox *philox = malloc(sizeof *philox);
    if (philox)
        *philox = (Philox){.references = 1};
    return philox;
}

void philox_release(Philox *philox) {
    if (philox && --philox->references == 0)
        free(philox);
}

// What a captured graph draws from one stream. The offset moves during the capture, so that saving
// and restoring the state works there as a checkpoint needs, and it is put back afterwards.
typedef struct {
    Philox *philox;
    uint64_t seed, first; // the state at the first captured draw
    uint64_t used;
    uint64_t *start; // on the device: the seed and offset of the present replay
} Share;

static Status start_replay(void *context) {
    Share *share = context;
    uint64_t start[] = {share->philox->seed, share->philox->offset};
    TRY_STATUS(cuda_write(share->start, start, sizeof start));
    share->philox->offset += share->used;
    return STATUS_OK;
}

static void rewind_stream(void *context) {
    const Share *share = context;
    if (share->philox->seed == share->seed)
        share->philox->offset = share->first;
}

static void release_share(void *context) {
    philox_release(((Share *)context)->philox);
    free(context);
}

static bool draws_from(void *context, void *philox) { return ((Share *)context)->philox == philox; }

static Status add_share(CudaCapture *capture, Philox *philox, Share **added) {
    uint64_t *start = cuda_graph_memory(capture, 2 * sizeof *start);
    if (!start)
        return latest_status();
    Share *share = *added = malloc(sizeof *share);
    if (!share)
        return out_of_memory(sizeof *share);
    *share = (Share){philox, philox->seed, philox->offset, 0, start};
    philox->references++;
    Status status = cuda_on_replay(capture, start_replay, release_share, share);
    if (status == STATUS_OK)
        cuda_on_capture_end(capture, rewind_stream);
    else
        release_share(share);
    return status;
}

Status philox_ticket(Philox *philox, Ticket *ticket) {
    CudaCapture *capture = cuda_capture();
    Share *share = capture ? cuda_replay_context(capture, draws_from, philox) : NULL;
    if (capture && !share)
        TRY_STATUS(add_share(capture, philox, &share));
    *ticket = (Ticket){philox->seed, philox->offset, NULL};
    philox->offset += PHILOX_STEP;
    if (!share)
        return STATUS_OK;
    if (philox->seed != share->seed || ticket->offset < share->first)
        return kernel_error(
            STATUS_RUNTIME_ERROR,
            "a generator cannot be seeded again between draws that a CUDA graph captures");
    *ticket = (Ticket){0, ticket->offset - share->first, share->start};
    if (philox->offset - share->first > share->used)
        share->used = philox->offset - share->first;
    return STATUS_OK;
}
