// CPU numbers among the operands of a CUDA kernel.
#pragma once

#include "core/array.h"
#include "core/status.h"

// Queues a write of the array's one element to `target` on the device, and points the array there.
// The value travels as a kernel's argument, so the host does not wait.
Status cuda_send_number(Array *array, void *target);
