// Storages that map a file which other processes can map too. Each keeps a descriptor to pass on.
// These functions take a storage as a tensor on it.
#include "generated/bindings/exchange/shared_memory.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bindings/binding.h"

typedef struct {
    int descriptor;
    PyObject *key; // in `mapped`, or NULL
} Mapping;

// From a file's identity and length to the address of its storage, so that memory which arrives
// again takes no second mapping or descriptor.
static PyObject *mapped;

MODULE_SETUP(shared_memory) { return (mapped = PyDict_New()); }

static void unmap(void *data, int64_t nbytes, void *context) {
    Mapping *mapping = context;
    if (mapping->key) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        PyDict_DelItem(mapped, mapping->key);
        PyErr_Restore(type, value, traceback);
        Py_DECREF(mapping->key);
    }
    munmap(data, max_int(nbytes, 1));
    if (mapping->descriptor >= 0)
        close(mapping->descriptor);
    free(mapping);
}

static PyObject *key_of(int descriptor, int64_t nbytes) {
    struct stat file;
    if (fstat(descriptor, &file) < 0)
        return PyErr_SetFromErrno(PyExc_OSError);
    if (nbytes < 0 || file.st_size < nbytes)
        return fail(PyExc_RuntimeError, "cannot map %ld bytes of a file that has %ld", nbytes,
                    file.st_size);
    return PyBytes_FromFormat("%zu %zu %zd", (size_t)file.st_dev, (size_t)file.st_ino, nbytes);
}

// The mapping does not own its descriptor until `adopt`.
static Mapping *map_file(int descriptor, int64_t nbytes, void **data) {
    Mapping *mapping = malloc(sizeof(Mapping));
    if (!mapping)
        return (Mapping *)PyErr_NoMemory();
    *mapping = (Mapping){.descriptor = -1};
    *data = mmap(NULL, max_int(nbytes, 1), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (*data != MAP_FAILED)
        return mapping;
    PyErr_SetFromErrno(PyExc_OSError);
    free(mapping);
    return NULL;
}

static void adopt(Storage *storage, int descriptor, PyObject *key) {
    Mapping *mapping = storage->context;
    mapping->descriptor = descriptor;
    storage->resizable = storage->read_only = false;
    OWNED PyObject *address = PyLong_FromVoidPtr(storage);
    if (address && PyDict_SetDefault(mapped, key, address) == address)
        mapping->key = Py_NewRef(key);
    PyErr_Clear(); // without an entry it is only mapped again
}

/* def _move_to_file(Tensor tensor, int descriptor) -> bool
 *   Copies the storage into a file of its size, and maps that in its place. It gives False if the
 *   storage is shared already or something relies on its address, and else owns the descriptor.
 *   module: _C
 */
static PyObject *move_to_file(Tensor *tensor, int64_t descriptor) {
    Storage *storage = tensor->storage;
    if (storage->device.type != DEVICE_CPU || storage->deleter == unmap || storage->pins)
        Py_RETURN_FALSE;
    TRY(settle_storage(storage, true));
    void *data;
    OWNED PyObject *key = TRY(key_of((int)descriptor, storage->nbytes));
    Mapping *mapping = TRY(map_file((int)descriptor, storage->nbytes, &data));
    if (storage->nbytes)
        memcpy(data, storage_data(storage), storage->nbytes);
    storage_replace_data(storage, data, unmap, mapping);
    adopt(storage, (int)descriptor, key);
    Py_RETURN_TRUE;
}

/* def _map_shared_file(int descriptor, int nbytes, bool reuse) -> Tensor
 *   The file's leading bytes; with `reuse`, on the storage that maps them already, if there is
 *   one. Unless it fails, it owns the descriptor.
 *   module: _C
 */
static Tensor *map_shared_file(int64_t descriptor, int64_t nbytes, bool reuse) {
    OWNED PyObject *key = TRY(key_of((int)descriptor, nbytes));
    PyObject *address = reuse ? PyDict_GetItem(mapped, key) : NULL;
    Storage *storage;
    if (address) {
        storage = storage_retain(PyLong_AsVoidPtr(address));
    } else {
        void *data;
        Mapping *mapping = TRY(map_file((int)descriptor, nbytes, &data));
        if (!(storage = storage_borrow(data, nbytes, CPU_DEVICE, unmap, mapping))) {
            unmap(data, nbytes, mapping);
            return fail_status(latest_status(), NULL);
        }
    }
    Tensor *bytes = tensor_on_storage(storage, DTYPE_UINT8, 0, INTS(nbytes), NULL);
    if (bytes && address)
        close((int)descriptor);
    else if (bytes)
        adopt(storage, (int)descriptor, key);
    storage_release(storage);
    return bytes;
}

/* def _shared_descriptor(Tensor tensor) -> int
 *   That of the file which the storage maps, or -1.
 *   module: _C
 */
static PyObject *shared_descriptor(Tensor *tensor) {
    const Storage *storage = tensor->storage;
    return PyLong_FromLong(storage->deleter == unmap ? ((Mapping *)storage->context)->descriptor
                                                     : -1);
}

#include "generated/bindings/exchange/shared_memory.inc"
