// The fast part of the CRC-32 that checkpoints carry. serialization/_checksums.py has the rest.
#include "generated/bindings/checksum.h"

enum { FOLD_BYTES = 64, LEAST_BYTES_WITHOUT_GIL = 1 << 16 };

#ifdef __x86_64__
#include <immintrin.h>

static bool can_fold(void) { return __builtin_cpu_supports("pclmul"); }

// A message keeps its remainder when 128 bits are multiplied by x^512 and added to those 512 later.
__attribute__((target("pclmul"))) static void fold(char *folded, const char *data, int64_t size,
                                                   uint32_t state) {
    const __m128i powers = _mm_set_epi64x(0x1c6e41596, 0x154442bd4); // x^480 and x^544, reflected
    __m128i sums[4];
    memcpy(sums, data, FOLD_BYTES);
    sums[0] ^= _mm_cvtsi32_si128((int)state);
    for (int64_t at = FOLD_BYTES; at < size; at += FOLD_BYTES)
        for (int i = 0; i < 4; i++)
            sums[i] = _mm_clmulepi64_si128(sums[i], powers, 0x00) ^
                      _mm_clmulepi64_si128(sums[i], powers, 0x11) ^
                      _mm_loadu_si128((const __m128i *)(data + at) + i);
    memcpy(folded, sums, FOLD_BYTES);
}
#else
static bool can_fold(void) { return false; }
static void fold(char *folded UNUSED, const char *data UNUSED, int64_t size UNUSED,
                 uint32_t state UNUSED) {}
#endif

/* def _fold_for_crc32(object data, int state) -> Any
 *   64 bytes that take a CRC-32 register from 0 to where `data` takes it from `state`. None if the
 *   processor cannot, or the length is not a positive multiple of 64.
 *   module: _C
 */
static PyObject *fold_for_crc32(PyObject *data, int64_t state) {
    Py_buffer view;
    if (PyObject_GetBuffer(data, &view, PyBUF_SIMPLE) < 0)
        return NULL;
    char folded[FOLD_BYTES] = {0};
    bool folds = can_fold() && view.len && view.len % FOLD_BYTES == 0;
    PyThreadState *paused =
        folds && view.len >= LEAST_BYTES_WITHOUT_GIL ? PyEval_SaveThread() : NULL;
    if (folds)
        fold(folded, view.buf, view.len, (uint32_t)state);
    if (paused)
        PyEval_RestoreThread(paused);
    PyBuffer_Release(&view);
    return folds ? PyBytes_FromStringAndSize(folded, FOLD_BYTES) : Py_NewRef(Py_None);
}

#include "generated/bindings/checksum.inc"
