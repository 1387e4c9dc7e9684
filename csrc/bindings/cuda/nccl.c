// NCCL's calls. distributed/_nccl is the only caller, and answers for communicators and addresses.
// Any of them may wait for another process, so they run without the GIL.
#include "generated/bindings/cuda/nccl.h"

#include "bindings/cuda/runtime.h"
#include "cuda/api/nccl.h"
#include "cuda/library.h"
#include "cuda/streams.h"

static FUNCTION_TABLE(NCCL_FUNCTIONS) nccl;
static Library library = LIBRARY("NCCL", "libnccl.so.2", nccl, NCCL_FUNCTIONS);

static bool check_result(ncclResult_t result, const char *doing) {
    if (result == ncclSuccess || result == ncclInProgress)
        return true;
    return fail(PyExc_RuntimeError, "NCCL error in %s: %s. %s", doing,
                nccl.ncclGetErrorString(result), nccl.ncclGetLastError(NULL));
}

#define TRY_NCCL(doing, call)                                                                      \
    do {                                                                                           \
        TRY_OK(library_open(&library));                                                            \
        ncclResult_t result_;                                                                      \
        {                                                                                          \
            CUDA_WITHOUT_GIL;                                                                      \
            result_ = (call);                                                                      \
        }                                                                                          \
        TRY(check_result(result_, doing));                                                         \
    } while (0)

/* def nccl_version() -> int
 *   module: cuda
 */
static PyObject *nccl_version(void) {
    int version = 0;
    TRY_OK(library_open(&library));
    TRY(check_result(nccl.ncclGetVersion(&version), "ncclGetVersion"));
    return PyLong_FromLong(version);
}

/* def nccl_unique_id() -> bytes
 *   module: cuda
 */
static PyObject *nccl_unique_id(void) {
    ncclUniqueId id;
    TRY_OK(cuda_enter(-1));
    TRY_NCCL("ncclGetUniqueId", nccl.ncclGetUniqueId(&id));
    return PyBytes_FromStringAndSize(id.internal, sizeof id);
}

/* def nccl_connect(int index, object unique_id, int rank, int size) -> int
 *   Waits for all ranks, and returns the communicator.
 *   module: cuda
 */
static PyObject *nccl_connect(int64_t index, PyObject *unique_id, int64_t rank, int64_t size) {
    ncclUniqueId id;
    ncclComm_t communicator = NULL;
    if (!PyBytes_Check(unique_id) || PyBytes_GET_SIZE(unique_id) != sizeof id)
        return fail(PyExc_ValueError, "an NCCL id is %zu bytes", sizeof id);
    memcpy(&id, PyBytes_AS_STRING(unique_id), sizeof id);
    TRY_OK(cuda_enter(TRY(device_at(index))->index));
    TRY_NCCL("ncclCommInitRank", nccl.ncclCommInitRank(&communicator, (int)size, id, (int)rank));
    return PyLong_FromVoidPtr(communicator);
}

/* def nccl_close(int index, int communicator, bool abort) -> None
 *   With `abort` its kernels stop waiting, and leave their results undefined.
 *   module: cuda
 */
static bool nccl_close(int64_t index, int64_t communicator, bool abort) {
    TRY_OK(cuda_enter(TRY(device_at(index))->index));
    TRY_NCCL("closing",
             (abort ? nccl.ncclCommAbort : nccl.ncclCommDestroy)((ncclComm_t)communicator));
    return true;
}

/* def nccl_check(int communicator) -> None
 *   Raises if the network has failed.
 *   module: cuda
 */
static bool nccl_check(int64_t communicator) {
    ncclResult_t state = ncclSuccess;
    TRY_OK(library_open(&library));
    TRY(check_result(nccl.ncclCommGetAsyncError((ncclComm_t)communicator, &state), "a query"));
    return check_result(state, "the background");
}

/* def nccl_is_past(int index, int event) -> bool
 *   Like an event's query, but it leaves faults for the program's next wait, and captures intact.
 *   module: cuda
 */
static PyObject *nccl_is_past(int64_t index, int64_t event) {
    TRY_OK(cuda_enter(TRY(device_at(index))->index));
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    TRY_DRIVER(driver.cuThreadExchangeStreamCaptureMode(&mode));
    CUresult result = driver.cuEventQuery((CUevent)event);
    TRY_DRIVER(driver.cuThreadExchangeStreamCaptureMode(&mode));
    if (result != CUDA_ERROR_NOT_READY)
        TRY_DRIVER(result);
    return PyBool_FromLong(result == CUDA_SUCCESS);
}

/* def nccl_begin(Tensor[] written) -> None
 *   Opens a group of calls, which `nccl_end` must close.
 *   module: cuda
 */
static bool nccl_begin(TensorList written) {
    for (int64_t i = 0; i < written.count; i++)
        if (written.items[i]->numel)
            TRY(tensor_mutable_data(written.items[i]));
    TRY_NCCL("ncclGroupStart", nccl.ncclGroupStart());
    return true;
}

/* def nccl_end() -> None
 *   module: cuda
 */
static bool nccl_end(void) {
    TRY_NCCL("ncclGroupEnd", nccl.ncclGroupEnd());
    return true;
}

static int64_t datatype_of(DType dtype) {
    static const struct {
        DType ours;
        ncclDataType_t theirs;
    } table[] = {{DTYPE_INT8, ncclInt8},       {DTYPE_UINT8, ncclUint8},
                 {DTYPE_INT32, ncclInt32},     {DTYPE_UINT32, ncclUint32},
                 {DTYPE_INT64, ncclInt64},     {DTYPE_UINT64, ncclUint64},
                 {DTYPE_FLOAT16, ncclFloat16}, {DTYPE_BFLOAT16, ncclBfloat16},
                 {DTYPE_FLOAT32, ncclFloat32}, {DTYPE_FLOAT64, ncclFloat64}};
    for (int i = 0; i < COUNT_OF(table); i++)
        if (table[i].ours == dtype)
            return table[i].theirs;
    set_error(PyExc_RuntimeError, "NCCL has no dtype %s", dtype_name(dtype));
    return -1;
}

static bool is_named(const char *name, const char *candidate) { return !strcmp(name, candidate); }

/* def nccl_call(int communicator, int stream, str name, int source, int target, int count, DType dtype, str op, int peer) -> None
 *   module: cuda
 */
static bool nccl_call(int64_t communicator, int64_t stream_id, const char *name, int64_t source,
                      int64_t target, int64_t count, DType dtype, const char *op_name,
                      int64_t peer) {
    const Stream *stream = TRY(stream_with_id(stream_id));
    TRY_OK(cuda_enter(stream->device));
    ncclDataType_t type = TRY_INT(datatype_of(dtype));
    ncclRedOp_t op = is_named(op_name, "PRODUCT") ? ncclProd
                     : is_named(op_name, "MAX")   ? ncclMax
                     : is_named(op_name, "MIN")   ? ncclMin
                                                  : ncclSum;
    ncclComm_t comm = (ncclComm_t)communicator;
    void *from = (void *)source, *to = (void *)target;
    cudaStream_t on = stream->handle;
    if (is_named(name, "all_reduce"))
        TRY_NCCL(name, nccl.ncclAllReduce(from, to, count, type, op, comm, on));
    else if (is_named(name, "reduce_scatter"))
        TRY_NCCL(name, nccl.ncclReduceScatter(from, to, count, type, op, comm, on));
    else if (is_named(name, "reduce"))
        TRY_NCCL(name, nccl.ncclReduce(from, to, count, type, op, (int)peer, comm, on));
    else if (is_named(name, "broadcast"))
        TRY_NCCL(name, nccl.ncclBroadcast(from, to, count, type, (int)peer, comm, on));
    else if (is_named(name, "all_gather"))
        TRY_NCCL(name, nccl.ncclAllGather(from, to, count, type, comm, on));
    else if (is_named(name, "send"))
        TRY_NCCL(name, nccl.ncclSend(from, count, type, (int)peer, comm, on));
    else
        TRY_NCCL(name, nccl.ncclRecv(to, count, type, (int)peer, comm, on));
    return true;
}

#include "generated/bindings/cuda/nccl.inc"
