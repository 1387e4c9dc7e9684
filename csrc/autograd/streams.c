#include "autograd/streams.h"

#include "cuda/memory.h"
#include "cuda/streams.h"

bool fork_stream(SideStreams *streams, Stream *stream) {
    Stream *callers = cuda_current_stream(stream->device);
    if (LIKELY(stream == callers))
        return true;
    for (int i = 0; i < streams->count; i++)
        if (streams->items[i] == stream)
            return true;
    Stream **grown = PyMem_Realloc(streams->items, (streams->count + 1) * sizeof(Stream *));
    if (!grown)
        return PyErr_NoMemory();
    streams->items = grown;
    streams->items[streams->count++] = stream;
    TRY_OK(cuda_order(stream, callers));
    return true;
}

bool join_streams(const SideStreams *streams) {
    for (int i = 0; i < streams->count; i++)
        TRY_OK(cuda_order(cuda_current_stream(streams->items[i]->device), streams->items[i]));
    return true;
}

bool hand_over(const Tensor *grad, Stream *consumer) {
    TRY(settle_storage(grad->storage, false));
    TRY_OK(cuda_order(consumer, cuda_current_stream(consumer->device)));
    TRY_OK(cuda_record_stream(storage_data(grad->storage), consumer));
    return true;
}
