// On a GPU each node runs on the stream of its forward. To its caller, a backward pass behaves as
// if all its work had been queued on the caller's current streams.
#pragma once

#include "autograd/node.h"
#include "cuda/context.h"

// The streams that a pass has used besides its caller's.
typedef struct {
    Stream **items;
    int count;
} SideStreams;

// Call with the caller's streams current, before a node runs on `stream`.
bool fork_stream(SideStreams *streams, Stream *stream);
bool join_streams(const SideStreams *streams);

// The stream on which `node` will use the gradient, if it is not the current one.
static inline Stream *other_consumer(const Node *node, const Tensor *grad) {
    Stream *stream = node->stream;
    bool differs = UNLIKELY(stream) && grad->device.type == DEVICE_CUDA &&
                   grad->device.index == stream->device &&
                   stream != cuda_current_stream(stream->device);
    return differs ? stream : NULL;
}

// Lets `consumer` use a gradient that the current stream has made.
bool hand_over(const Tensor *grad, Stream *consumer);
