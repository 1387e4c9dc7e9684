// What every CPU kernel includes.
//
// KERNEL(name, parameters) defines the CPU side of a back-end function. The generator reads the
// signature and writes `run_name`, which operators call with tensors in place of In and Out, and
// declares `cpu_name` for other kernels. Files under cpu/vector/ are built once per instruction
// set; there `cpu_name` is a generated function that picks the right build.
#pragma once

#include "core/plan.h"
#include "core/scalar.h"
#include "core/status.h"
#include "cpu/memory.h"
#include "cpu/threads.h"

#ifdef ISA_SUFFIX
#define CPU_NAME(name) PASTE(cpu_##name, ISA_SUFFIX)
#else
#define CPU_NAME(name) cpu_##name
#endif

#define KERNEL(name, ...) Status CPU_NAME(name)(__VA_ARGS__)

// A kernel that changes shared state, such as a generator, so no Python thread may run beside it.
#define EXCLUSIVE_KERNEL(name, ...) Status CPU_NAME(name)(__VA_ARGS__)

// A function for other CPU code only: it gets `cpu_name`, but no launcher.
#define ROUTINE(type, name, ...) type CPU_NAME(name)(__VA_ARGS__)

// Put before a loop whose iterations are independent, even if its arrays are the same one.
#define SIMD _Pragma("omp simd")

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

static inline Status unsupported_dtype(DType dtype) {
    return kernel_error(STATUS_NOT_IMPLEMENTED, "not implemented for '%s'",
                        dtype_info[dtype].legacy_name);
}
