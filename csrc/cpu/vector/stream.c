// Stores that pass the caches by. They spare large results the reading of what they overwrite.
#include "generated/cpu/vector/stream.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { LINE = 64 };

// Other threads may see the bytes only after cpu_finish_streams().
ROUTINE(void, stream, char *target, const char *source, int64_t nbytes) {
#ifdef __AVX2__
    int64_t head = min_int(nbytes, (int64_t)(-(uintptr_t)target % LINE));
    if (head)
        memcpy(target, source, head);
    target += head, source += head, nbytes -= head;
    for (; nbytes >= LINE; nbytes -= LINE, target += LINE, source += LINE)
        for (int i = 0; i < LINE; i += 32)
            _mm256_stream_si256((__m256i *)(target + i),
                                _mm256_loadu_si256((const __m256i *)(source + i)));
#endif
    if (nbytes)
        memcpy(target, source, nbytes);
}

ROUTINE(void, finish_streams, void) {
#ifdef __AVX2__
    _mm_sfence();
#endif
}
