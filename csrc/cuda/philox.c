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

// What a captured graph draws from one stream.
typedef struct {
    Philox *philox;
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
    *share = (Share){philox, 0, start};
    philox->references++;
    Status status = cuda_on_replay(capture, start_replay, release_share, share);
    if (status != STATUS_OK)
        release_share(share);
    return status;
}

Status philox_ticket(Philox *philox, Ticket *ticket) {
    CudaCapture *capture = cuda_capture();
    if (!capture) {
        *ticket = (Ticket){philox->seed, philox->offset, NULL};
        philox->offset += PHILOX_STEP;
        return STATUS_OK;
    }
    Share *share = cuda_replay_context(capture, draws_from, philox);
    if (!share)
        TRY_STATUS(add_share(capture, philox, &share));
    *ticket = (Ticket){0, share->used, share->start};
    share->used += PHILOX_STEP;
    return STATUS_OK;
}
