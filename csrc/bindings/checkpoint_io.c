// What save and load need that Python's library lacks, or does slowly.
#include "generated/bindings/checkpoint_io.h"

#include <fcntl.h>

#include "cpu/threads.h"

enum { LEAST_BYTES_WITHOUT_GIL = 1 << 16 };

/* def _crc32(object data, int checksum=0) -> int
 *   The same as zlib.crc32.
 *   module: _C
 */
static PyObject *checksum_of(PyObject *data, int64_t before) {
    Py_buffer view;
    TRY(PyObject_GetBuffer(data, &view, PyBUF_SIMPLE) == 0);
    PyThreadState *paused = view.len >= LEAST_BYTES_WITHOUT_GIL ? PyEval_SaveThread() : NULL;
    uint32_t checksum = cpu_crc32((uint32_t)before, view.buf, view.len);
    if (paused)
        PyEval_RestoreThread(paused);
    PyBuffer_Release(&view);
    return PyLong_FromUnsignedLong(checksum);
}

/* def _read_with_crc32(int descriptor, int offset, object target, int checksum) -> int
 *   Fills `target` from a file, and continues `checksum` over it.
 *   module: _C
 */
static PyObject *read_checked(int64_t descriptor, int64_t offset, PyObject *target,
                              int64_t before) {
    Py_buffer view;
    TRY(PyObject_GetBuffer(target, &view, PyBUF_WRITABLE) == 0);
    uint32_t checksum = (uint32_t)before;
    background_work_begin();
    PyThreadState *paused = PyEval_SaveThread();
    int error = cpu_read_with_crc32((int)descriptor, offset, view.buf, view.len, &checksum);
    background_work_end();
    PyEval_RestoreThread(paused);
    PyBuffer_Release(&view);
    if (error == EOF)
        return fail(PyExc_EOFError, "it ends too soon");
    errno = error;
    return error ? PyErr_SetFromErrno(PyExc_OSError) : PyLong_FromUnsignedLong(checksum);
}

/* def _start_writeback(int descriptor) -> None
 *   Starts to send a file's data to the disk. This is a hint, and fsync reports any failure.
 *   module: _C
 */
static PyObject *start_writeback(int64_t descriptor UNUSED) {
#ifdef SYNC_FILE_RANGE_WRITE
    PyThreadState *paused = PyEval_SaveThread();
    sync_file_range((int)descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    PyEval_RestoreThread(paused);
#endif
    Py_RETURN_NONE;
}

#include "generated/bindings/checkpoint_io.inc"
