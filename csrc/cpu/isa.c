#include "cpu/isa.h"

#include <stdlib.h>

Isa cpu_isa;
const char *const isa_names[ISA_COUNT] = {"default", "avx2", "avx512"};

static Isa best_isa(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return ISA_BASELINE;
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return avx512 ? ISA_AVX512 : ISA_AVX2;
#else
    return ISA_BASELINE;
#endif
}

Status choose_isa(void) {
    const char *forced = getenv("MYTORCH_CPU_CAPABILITY");
    Isa best = cpu_isa = best_isa();
    if (!forced || !*forced)
        return STATUS_OK;
    for (Isa isa = ISA_BASELINE; isa <= best; isa++) {
        if (strcmp(forced, isa_names[isa]) == 0) {
            cpu_isa = isa;
            return STATUS_OK;
        }
    }
    return kernel_error(
        STATUS_VALUE_ERROR,
        "MYTORCH_CPU_CAPABILITY is '%s', but this processor can run only default%s%s", forced,
        best >= ISA_AVX2 ? ", avx2" : "", best >= ISA_AVX512 ? ", avx512" : "");
}
