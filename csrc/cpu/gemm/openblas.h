// OpenBLAS, opened at first use.
#pragma once

#include "core/status.h"
#include "cpu/gemm/gemm.h"

bool openblas_available(void); // opens the library
Text openblas_version(void);   // empty without the library

// For one dtype of 32 or more bits, not an integer, and sizes from 1 to INT32_MAX. It runs on the calling thread.
Status openblas_gemm(const Gemm *problem);
