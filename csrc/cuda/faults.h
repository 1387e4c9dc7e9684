// Errors that kernels find in their data, such as an index out of range.
#pragma once

#include "cuda/context.h"
#include "cuda/kernels/fault.h"

// Where kernels on the entered device report to.
static inline Fault *cuda_fault_slot(void) { return (Fault *)(uintptr_t)cuda_device()->fault_slot; }

// A positive code that stands for this exception. The format, which is copied, may print up to
// three int64 values. Equal arguments give the same code, by a search: keep it in a static.
int cuda_fault_code(Status status, const char *format);

// Fails with the device's pending fault, if it has one, and clears it.
Status cuda_check_faults(int index);

Status cuda_make_fault_record(CudaDevice *device);
