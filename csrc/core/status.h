// How kernels report failure. The launcher turns a status into the Python exception of that name.
#pragma once

#include "core/common.h"

typedef enum {
    STATUS_OK,
    STATUS_RUNTIME_ERROR,
    STATUS_INDEX_ERROR,
    STATUS_VALUE_ERROR,
    STATUS_NOT_IMPLEMENTED,
} Status;

// Returns from the enclosing kernel unless `call` succeeded.
#define TRY_STATUS(call)                                                                           \
    do {                                                                                           \
        Status status_ = (call);                                                                   \
        if (UNLIKELY(status_ != STATUS_OK))                                                        \
            return status_;                                                                        \
    } while (0)

// The message of the calling thread's latest failure.
Text *status_message(void);

COLD PRINTF_LIKE(2, 3) Status kernel_error(Status status, const char *format, ...);
COLD Status out_of_memory(int64_t bytes);
