// The instruction set that the loops use, chosen once at import.
#pragma once

#include "core/status.h"

// On aarch64 the baseline includes NEON and is the only build.
typedef enum { ISA_BASELINE, ISA_AVX2, ISA_AVX512, ISA_COUNT } Isa;

#ifdef __x86_64__
#define FOR_EACH_ISA(baseline, avx2, avx512) baseline, avx2, avx512
#else
#define FOR_EACH_ISA(baseline, avx2, avx512) baseline
#endif

extern Isa cpu_isa;
extern const char *const isa_names[ISA_COUNT];

// Picks the best set that the processor has, or the one that MYTORCH_CPU_CAPABILITY names.
Status choose_isa(void);
