// The devices, and what the CUDA back end needs from the interpreter.
#include "generated/bindings/cuda/runtime.h"

#include "bindings/cuda/runtime.h"
#include "cuda/memory.h"
#include "cuda/streams.h"

static enum { WAITS_ALLOWED, WAITS_WARN, WAITS_FAIL } sync_debug_mode;

static const char *entry_of_sys_path(int position) {
    PyObject *path = PySys_GetObject("path");
    if (!path || !PyList_Check(path) || position >= PyList_GET_SIZE(path))
        return NULL;
    const char *folder = PyUnicode_AsUTF8(PyList_GET_ITEM(path, position));
    if (!folder)
        PyErr_Clear();
    return folder ? folder : "";
}

static Status announce_wait(void) {
    static const char message[] = "called a synchronizing CUDA operation";
    if (sync_debug_mode == WAITS_ALLOWED ||
        (sync_debug_mode == WAITS_WARN && warn(PyExc_UserWarning, message)))
        return STATUS_OK;
    PyErr_Clear();
    return kernel_error(STATUS_RUNTIME_ERROR, message);
}

static void *pause_python(void) { return thread_state.keep_gil ? NULL : PyEval_SaveThread(); }

static void resume_python(void *paused) {
    if (paused)
        PyEval_RestoreThread(paused);
}

static bool add_error(PyObject *module, PyObject **type, const char *path, const char *doc) {
    *type = TRY(PyErr_NewExceptionWithDoc(path, doc, PyExc_RuntimeError, NULL));
    return PyModule_AddObjectRef(module, strchr(path, '.') + 1, *type) == 0;
}

/* stub
 * class OutOfMemoryError(RuntimeError): ...
 * class AcceleratorError(RuntimeError): ...
 */

MODULE_SETUP(cuda) {
    allocators[DEVICE_CUDA] = &cuda_allocator;
    package_folder = entry_of_sys_path;
    cuda_wait_hooks = (WaitHooks){announce_wait, pause_python, resume_python};
    return add_error(module, &out_of_memory_error, "mytorch.OutOfMemoryError",
                     "The GPU has too little free memory, even with the cache emptied.") &&
           add_error(module, &accelerator_error, "mytorch.AcceleratorError",
                     "The GPU's driver reported an error.");
}

CudaDevice *device_at(int64_t position) {
    int index = (int)max_int(min_int(position, INT32_MAX), -1);
    TRY_OK(cuda_resolve(&index));
    return &cuda_devices[index];
}

/* def device_count() -> int
 *   module: cuda
 */
static PyObject *device_count(void) { return PyLong_FromLong(cuda_device_count()); }

/* def check_compiler() -> None
 *   Raises unless NVRTC can be loaded.
 *   module: cuda
 */
static bool check_compiler(void) {
    static char no_functions;
    static Library library = {"NVRTC", "libnvrtc.so.13", &no_functions, .symbols = ""};
    TRY_OK(library_open(&library));
    return true;
}

/* def driver_state() -> tuple[bool, bool, bool]
 *   Whether the driver is started, has a context, and belongs to the parent of a fork.
 *   module: cuda
 */
static PyObject *driver_state(void) {
    bool has_context = false;
    for (int index = 0; cuda_is_live() && index < cuda_device_count(); index++)
        has_context |= cuda_devices[index].context != NULL;
    return Py_BuildValue("NNN", PyBool_FromLong(cuda_is_live()), PyBool_FromLong(has_context),
                         PyBool_FromLong(cuda_is_forked()));
}

/* def enter(int index) -> None
 *   module: cuda
 */
static bool enter(int64_t index) {
    TRY_OK(cuda_enter(TRY(device_at(index))->index));
    return true;
}

/* def resolve(int index) -> int
 *   The checked index, or for -1 the current device's.
 *   module: cuda
 */
static PyObject *resolve(int64_t index) { return PyLong_FromLong(TRY(device_at(index))->index); }

/* def select_device(int index) -> None
 *   module: cuda
 */
static bool select_device(int64_t index) {
    const CudaDevice *device = TRY(device_at(index));
    if (device->context) // other libraries on this thread follow the current context
        TRY_OK(cuda_enter(device->index));
    cuda_thread.selected = device->index;
    return true;
}

static const struct {
    const char *name;
    CUdevice_attribute attribute;
} attributes[] = {
    {"L2_cache_size", CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
    {"clock_rate", CU_DEVICE_ATTRIBUTE_CLOCK_RATE},
    {"is_integrated", CU_DEVICE_ATTRIBUTE_INTEGRATED},
    {"is_multi_gpu_board", CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD},
    {"max_threads_per_block", CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
    {"max_threads_per_multi_processor", CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
    {"memory_bus_width", CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH},
    {"memory_clock_rate", CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE},
    {"pci_bus_id", CU_DEVICE_ATTRIBUTE_PCI_BUS_ID},
    {"pci_device_id", CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID},
    {"pci_domain_id", CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID},
    {"regs_per_multiprocessor", CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR},
    {"shared_memory_per_block", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK},
    {"shared_memory_per_block_optin", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
    {"shared_memory_per_multiprocessor", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR},
    {"warp_size", CU_DEVICE_ATTRIBUTE_WARP_SIZE},
};

/* def properties(int index) -> dict[str, Any]
 *   module: cuda
 */
static PyObject *properties(int64_t index) {
    const CudaDevice *device = TRY(device_at(index));
    char name[256] = "";
    CUuuid uuid;
    TRY_DRIVER(driver.cuDeviceGetName(name, sizeof name - 1, device->handle));
    TRY_DRIVER(driver.cuDeviceGetUuid_v2(&uuid, device->handle));
    OWNED PyObject *found = TRY(Py_BuildValue(
        "{ss sy# si si si sK}", "name", name, "uuid", uuid.bytes, (Py_ssize_t)sizeof uuid.bytes,
        "major", device->major, "minor", device->minor, "multi_processor_count",
        device->multiprocessors, "total_memory", (unsigned long long)device->total_memory));
    for (int i = 0; i < COUNT_OF(attributes); i++) {
        int value;
        TRY_DRIVER(driver.cuDeviceGetAttribute(&value, attributes[i].attribute, device->handle));
        OWNED PyObject *number = TRY(PyLong_FromLong(value));
        TRY_INT(PyDict_SetItemString(found, attributes[i].name, number));
    }
    return Py_NewRef(found);
}

/* def can_access_peer(int index, int peer) -> bool
 *   module: cuda
 */
static PyObject *can_access_peer(int64_t index, int64_t peer) {
    const CudaDevice *from = TRY(device_at(index)), *to = TRY(device_at(peer));
    int possible = 0;
    if (from != to)
        TRY_DRIVER(driver.cuDeviceCanAccessPeer(&possible, from->handle, to->handle));
    return PyBool_FromLong(possible);
}

/* def synchronize(int index) -> None
 *   module: cuda
 */
static bool synchronize(int64_t index) {
    TRY_OK(cuda_wait_for_device(TRY(device_at(index))->index));
    return true;
}

/* def get_sync_debug_mode() -> int
 *   module: cuda
 */
static PyObject *get_sync_debug_mode(void) { return PyLong_FromLong(sync_debug_mode); }

/* def set_sync_debug_mode(int mode) -> None
 *   module: cuda
 */
static bool set_sync_debug_mode(int64_t mode) {
    if (mode < WAITS_ALLOWED || mode > WAITS_FAIL)
        return fail(PyExc_RuntimeError, "invalid value of debug_mode %ld, expected one of 0,1,2",
                    mode);
    sync_debug_mode = mode;
    return true;
}

#include "generated/bindings/cuda/runtime.inc"
