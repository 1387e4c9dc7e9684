#include "core/status.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static _Thread_local Message message;

Message *status_message(void) { return &message; }

Status kernel_error(Status status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(message.text, sizeof message.text, format, values);
    va_end(values);
    return message.status = status;
}

// Libraries look for this wording to retry with a smaller batch.
Status out_of_memory(int64_t bytes) {
    return kernel_error(STATUS_RUNTIME_ERROR,
                        "DefaultCPUAllocator: can't allocate memory: you tried to allocate %" PRId64
                        " bytes",
                        bytes);
}
