// The CRC-32 that checkpoints carry, at the speed of memory, which zlib's is far from.
#include "generated/cpu/crc32.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

// In a polynomial, the highest bit stands for x^0.
#define POLYNOMIAL 0xEDB88320u
#define X_TO_THE(power) (0x80000000u >> (power))

enum { FOLD_BYTES = 64, PIECE = 1 << 17 }; // a piece is checked while it is still in the cache

static uint32_t multiply(uint32_t a, uint32_t b) {
    uint32_t product = 0;
    for (; a; a <<= 1, b = b >> 1 ^ POLYNOMIAL * (b & 1))
        product ^= b * (a >> 31);
    return product;
}

// What a checksum adds to that of a message which goes on for `bytes` more.
static uint32_t shifted(uint32_t checksum, int64_t bytes) {
    for (uint32_t power = X_TO_THE(8); bytes; bytes >>= 1, power = multiply(power, power))
        checksum = bytes & 1 ? multiply(checksum, power) : checksum;
    return checksum;
}

static uint32_t tables[8][256]; // what a byte adds when that many others follow it

static void fill_tables(void) {
    for (uint32_t i = 0; i < 8 * 256; i++)
        tables[i / 256][i % 256] =
            multiply(i < 256 ? i : tables[i / 256 - 1][i % 256], X_TO_THE(8));
}

static uint32_t by_tables(uint32_t state, const uint8_t *data, int64_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    for (; size >= 8; size -= 8, data += 8) {
        uint64_t word;
        memcpy(&word, data, 8);
        word ^= state;
        state = 0;
        for (int i = 0; i < 8; i++)
            state ^= tables[7 - i][word >> 8 * i & 0xFF];
    }
    for (; size > 0; size--)
        state = state >> 8 ^ tables[0][(state ^ *data++) & 0xFF];
    return state;
}

#ifdef __x86_64__
// A message keeps its remainder when 128 bits are multiplied by x^512 and added to those 512 later.
__attribute__((target("pclmul"))) static uint32_t by_folding(uint32_t state, const uint8_t *data,
                                                             int64_t size) {
    const __m128i powers = _mm_set_epi64x(0x1c6e41596, 0x154442bd4); // x^480 and x^544, reflected
    __m128i sums[4];
    uint8_t folded[FOLD_BYTES];
    memcpy(sums, data, FOLD_BYTES);
    sums[0] ^= _mm_cvtsi32_si128((int)state);
    for (int64_t at = FOLD_BYTES; at < size; at += FOLD_BYTES)
        for (int i = 0; i < 4; i++)
            sums[i] = _mm_clmulepi64_si128(sums[i], powers, 0x00) ^
                      _mm_clmulepi64_si128(sums[i], powers, 0x11) ^
                      _mm_loadu_si128((const __m128i *)(data + at) + i);
    memcpy(folded, sums, FOLD_BYTES);
    return by_tables(0, folded, FOLD_BYTES);
}
#endif

// Continues `checksum` over more bytes, as zlib's crc32 does.
ROUTINE(uint32_t, crc32, uint32_t checksum, const uint8_t *data, int64_t size) {
    uint32_t state = ~checksum;
#ifdef __x86_64__
    if (size >= 2 * FOLD_BYTES && __builtin_cpu_supports("pclmul")) {
        state = by_folding(state, data, size & -FOLD_BYTES);
        data += size & -FOLD_BYTES;
        size %= FOLD_BYTES;
    }
#endif
    return ~by_tables(state, data, size);
}

typedef struct {
    int descriptor;
    int64_t offset, size;
    uint8_t *target;
    _Atomic uint32_t *checksum;
    atomic_int *error;
} Reading;

static Status read_part(const void *context, int64_t begin, int64_t end) {
    const Reading *r = context;
    uint32_t checksum = 0;
    for (int64_t at = begin; at < end;) {
        ssize_t count =
            pread(r->descriptor, r->target + at, min_int(PIECE, end - at), r->offset + at);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0) {
            *r->error = count ? errno : EOF;
            break;
        }
        checksum = cpu_crc32(checksum, r->target + at, count);
        at += count;
    }
    *r->checksum ^= shifted(checksum, r->size - end);
    return STATUS_OK;
}

// Fills `target` from a file on all threads, and continues `checksum` over it. Returns 0, an errno,
// or EOF.
ROUTINE(int, read_with_crc32, int descriptor, int64_t offset, uint8_t *target, int64_t size,
        uint32_t *checksum) {
    _Atomic uint32_t total = shifted(*checksum, size);
    atomic_int error = 0;
    parallel_for(size, 2 * PIECE, read_part,
                 &(Reading){descriptor, offset, size, target, &total, &error});
    *checksum = total;
    return error;
}
