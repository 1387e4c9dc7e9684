// What the CUDA back end needs from the interpreter.
#include "bindings/binding.h"
#include "cuda/memory.h"

static const char *entry_of_sys_path(int position) {
    PyObject *path = PySys_GetObject("path");
    if (!path || !PyList_Check(path) || position >= PyList_GET_SIZE(path))
        return NULL;
    const char *folder = PyUnicode_AsUTF8(PyList_GET_ITEM(path, position));
    if (!folder)
        PyErr_Clear();
    return folder ? folder : "";
}

static bool add_error(PyObject *module, PyObject **type, const char *path, const char *doc) {
    *type = TRY(PyErr_NewExceptionWithDoc(path, doc, PyExc_RuntimeError, NULL));
    return PyModule_AddObjectRef(module, strchr(path, '.') + 1, *type) == 0;
}

MODULE_SETUP(cuda) {
    allocators[DEVICE_CUDA] = &cuda_allocator;
    package_folder = entry_of_sys_path;
    return add_error(module, &out_of_memory_error, "mytorch.OutOfMemoryError",
                     "The GPU has too little free memory, even with the cache emptied.") &&
           add_error(module, &accelerator_error, "mytorch.AcceleratorError",
                     "The GPU's driver reported an error.");
}
