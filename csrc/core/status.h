// How kernels report failure. The launcher turns a status into the Python exception of that name.
#pragma once

#include "core/common.h"

typedef enum {
    STATUS_OK,
    STATUS_RUNTIME_ERROR,
    STATUS_INDEX_ERROR,
    STATUS_VALUE_ERROR,
    STATUS_NOT_IMPLEMENTED,
    STATUS_OUT_OF_MEMORY,     // of a GPU
    STATUS_ACCELERATOR_ERROR, // a GPU's driver refused
} Status;

// Returns from the enclosing kernel unless `call` succeeded.
#define TRY_STATUS(call)                                                                           \
    do {                                                                                           \
        Status status_ = (call);                                                                   \
        if (UNLIKELY(status_ != STATUS_OK))                                                        \
            return status_;                                                                        \
    } while (0)

typedef struct {
    Status status;
    char text[1000];
} Message;

// The calling thread's latest failure, for callers of functions that fail by returning NULL.
Message *status_message(void);
static inline Status latest_status(void) { return status_message()->status; }

COLD PRINTF_LIKE(2, 3) Status kernel_error(Status status, const char *format, ...);
COLD Status out_of_memory(int64_t bytes);
