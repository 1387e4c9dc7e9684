// The extension module: its namespaces of functions, and each file's setup.
#include "bindings/binding.h"
#include "cpu/isa.h"
#include "cpu/memory.h"
#include "cpu/threads.h"

static PyObject *extension; // borrowed; it is never unloaded

// The top-level functions are in `_functions`, and those of "nn" in `_nn`.
static const char *submodule_suffix(const char *space) {
    return strcmp(space, "mytorch") == 0 ? "functions" : space;
}

PyObject *namespace_object(const char *name) {
    if (strcmp(name, "_C") == 0)
        return Py_NewRef(extension);
    OWNED PyObject *attribute = TRY(PyUnicode_FromFormat("_%s", submodule_suffix(name)));
    return PyObject_GetAttr(extension, attribute);
}

bool add_type(PyObject *module, PyTypeObject *type) { return PyModule_AddType(module, type) == 0; }

static bool add_namespace(PyObject *module, const Namespace *space) {
    if (strcmp(space->name, "_C") == 0)
        return PyModule_AddFunctions(module, space->functions) == 0;
    OWNED PyObject *path =
        TRY(PyUnicode_FromFormat("mytorch._C._%s", submodule_suffix(space->name)));
    OWNED PyObject *submodule = TRY(PyModule_NewObject(path));
    // A function's __module__ is where pickle will look for it.
    OWNED PyObject *home =
        TRY(strcmp(space->name, "mytorch") == 0 ? PyUnicode_FromString("mytorch")
            : strcmp(space->name, "nn") == 0    ? PyUnicode_FromString("mytorch.nn.functional")
                                                : Py_NewRef(path));
    OWNED PyObject *names = TRY(PyList_New(0)); // so that `import *` takes underscored ones too
    TRY_INT(PyModule_AddObjectRef(submodule, "__all__", names));
    for (PyMethodDef *definition = space->functions; definition->ml_name; definition++) {
        OWNED PyObject *function = TRY(PyCFunction_NewEx(definition, submodule, home));
        TRY_INT(PyModule_AddObjectRef(submodule, definition->ml_name, function));
        OWNED PyObject *name = TRY(PyUnicode_FromString(definition->ml_name));
        TRY_INT(PyList_Append(names, name));
    }
    TRY_INT(PyDict_SetItem(PyImport_GetModuleDict(), path, submodule));
    return PyModule_AddObjectRef(module, strrchr(PyUnicode_AsUTF8(path), '.') + 1, submodule) == 0;
}

PyMODINIT_FUNC PyInit__C(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "mytorch._C",
                                     .m_doc = "The C runtime of mytorch.", .m_size = -1};
    Status status = choose_isa();
    if (status != STATUS_OK)
        return fail_status(status, NULL);
    memory_init();
    threads_init(); // its fork handler is registered later, so it runs before the allocator's
    Py_AtExit(
        wait_for_background_work); // a daemon thread may be inside a library that exit() tears down

    OWNED PyObject *module = TRY(PyModule_Create(&definition));
    extension = module;
    for (const Namespace *space = namespaces; space->name; space++)
        TRY(add_namespace(module, space));
    for (const ModuleSetup *setup = module_setups; *setup; setup++)
        TRY((*setup)(module));
    return Py_NewRef(module);
}
