// What the files of mytorch._C._cuda share. python/mytorch/cuda has the public interface.
#pragma once

#include "bindings/binding.h"
#include "cuda/context.h"

// TRY for a call to the driver.
#define TRY_DRIVER(call)                                                                           \
    do {                                                                                           \
        CUresult result_ = (call);                                                                 \
        if (UNLIKELY(result_ != CUDA_SUCCESS))                                                     \
            return fail_status(cuda_error(result_, #call), NULL);                                  \
    } while (0)

CudaDevice *device_at(int64_t index); // the current one for -1
Stream *stream_with_id(int64_t id);
