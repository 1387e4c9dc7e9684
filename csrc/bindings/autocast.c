// The calling thread's autocast state, by device type.
#include "generated/bindings/autocast.h"

#include "amp/autocast.h"
#include "bindings/objects.h"

static int autocast_type(const char *name) {
    DeviceType type = parse_device(name).type;
    if (!type)
        set_error(
            PyExc_RuntimeError,
            "Expected a device type such as cpu or cuda at start of device string, but got: '%s'",
            name);
    else if (type == DEVICE_META)
        set_error(PyExc_RuntimeError, "User specified an unsupported autocast device_type '%s'",
                  name);
    return type && type != DEVICE_META ? (int)type : -1;
}

static void enable(int type, bool enabled) {
    thread_state.autocast_enabled = (thread_state.autocast_enabled & ~(1u << type)) | enabled
                                                                                          << type;
}

/* def is_autocast_enabled(str device_type="cuda") -> bool
 *   Whether this thread casts the inputs of operators on that kind of device.
 */
static PyObject *is_enabled(const char *device_type) {
    return PyBool_FromLong(autocast_enabled(TRY_INT(autocast_type(device_type))));
}

/* def set_autocast_enabled(str device_type, bool enabled) -> None
 *   Switches autocast on or off for this thread. Without a device type it means CUDA.
 */
static bool set_enabled(const char *device_type, bool enabled) {
    enable(TRY_INT(autocast_type(device_type)), enabled);
    return true;
}

/* def set_autocast_enabled.cuda(bool enabled) -> None
 */
static bool set_cuda_enabled(bool enabled) { return set_enabled("cuda", enabled); }

/* def get_autocast_dtype(str device_type) -> dtype
 *   The dtype that autocast lowers to on that kind of device, in this thread.
 */
static PyObject *get_dtype(const char *device_type) {
    return dtype_object(autocast_dtype(TRY_INT(autocast_type(device_type))));
}

/* def set_autocast_dtype(str device_type, DType dtype) -> None
 *   Sets the dtype that autocast lowers to on that kind of device, in this thread.
 */
static bool set_dtype(const char *device_type, DType dtype) {
    if (!is_floating(dtype))
        return fail(PyExc_TypeError,
                    "set_autocast_dtype: the dtype must be a floating one, but got %s",
                    dtype_name(dtype));
    thread_state.autocast_dtypes[TRY_INT(autocast_type(device_type))] = dtype;
    return true;
}

/* def is_autocast_cache_enabled() -> bool
 *   Whether autocast casts each weight once and reuses the copy.
 */
static PyObject *is_cache_enabled(void) {
    return PyBool_FromLong(!thread_state.autocast_cache_disabled);
}

/* def set_autocast_cache_enabled(bool enabled) -> None
 *   Sets whether autocast casts each weight once and reuses the copy.
 */
static bool set_cache_enabled(bool enabled) {
    thread_state.autocast_cache_disabled = !enabled;
    return true;
}

/* def clear_autocast_cache() -> None
 *   Frees this thread's cached casts of weights.
 */
static bool clear_cache(void) {
    autocast_clear_cache();
    return true;
}

/* def autocast_increment_nesting() -> int
 *   Counts one more open autocast region, and returns the count.
 */
static PyObject *increment_nesting(void) { return PyLong_FromLong(++thread_state.autocast_depth); }

/* def autocast_decrement_nesting() -> int
 *   Counts one open autocast region fewer, and returns the count.
 */
static PyObject *decrement_nesting(void) { return PyLong_FromLong(--thread_state.autocast_depth); }

/* def _enter_autocast(str device_type, bool enabled, DType dtype, bool cache_enabled) -> int
 *   Opens a region, and returns the state outside it, packed for _exit_autocast.
 *   module: _C
 */
static PyObject *enter_region(const char *device_type, bool enabled, DType dtype,
                              bool cache_enabled) {
    int type = TRY_INT(autocast_type(device_type));
    long packed = type << 16 | thread_state.autocast_dtypes[type] << 8 |
                  autocast_enabled(type) << 1 | thread_state.autocast_cache_disabled;
    PyObject *outer = TRY(PyLong_FromLong(packed));
    enable(type, enabled);
    thread_state.autocast_dtypes[type] = dtype;
    thread_state.autocast_cache_disabled = !cache_enabled;
    thread_state.autocast_depth++;
    return outer;
}

/* def _exit_autocast(int outer) -> None
 *   module: _C
 */
static bool exit_region(int64_t outer) {
    int64_t type = outer >> 16, dtype = outer >> 8 & 0xFF;
    if (type <= DEVICE_NONE || type >= DEVICE_TYPE_COUNT || dtype >= DTYPE_COUNT)
        return fail(PyExc_ValueError, "%ld is not a result of _enter_autocast", outer);
    enable((int)type, outer & 2);
    thread_state.autocast_dtypes[type] = dtype;
    thread_state.autocast_cache_disabled = outer & 1;
    if (--thread_state.autocast_depth == 0)
        autocast_clear_cache();
    return true;
}

#include "generated/bindings/autocast.inc"
