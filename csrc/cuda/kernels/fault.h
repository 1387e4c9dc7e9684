// How a kernel reports bad data and leaves the context usable. The first thread to change `code`
// from 0 writes the values, and the host raises the exception at its next synchronisation.
#pragma once

typedef struct Fault {
    int32_t code; // from cuda_fault_code
    int64_t values[3];
} Fault;
