// Opens one of NVIDIA's libraries at first use. Its header in cuda/api lists the functions as
// X(result, symbol, parameter types...), and the file that uses it says:
//
//     static FUNCTION_TABLE(NVRTC_FUNCTIONS) nvrtc;
//     static Library library = LIBRARY("NVRTC", "libnvrtc.so.13", nvrtc, NVRTC_FUNCTIONS,
//                                      .companion = "libnvrtc-builtins.so.13*");
//     ...
//     TRY_STATUS(library_open(&library));
//     nvrtc.nvrtcVersion(&major, &minor);
#pragma once

#include "core/status.h"

#define FUNCTION_POINTER(result, symbol, ...) result (*symbol)(__VA_ARGS__);
#define FUNCTION_TABLE(FUNCTIONS)                                                                  \
    struct {                                                                                       \
        FUNCTIONS(FUNCTION_POINTER)                                                                \
    }

typedef struct {
    const char *title, *file;
    void *table;
    const char *symbols;   // one after another, ending with an empty one
    const char *companion; // a pattern for files beside it that it opens by bare name
    bool is_driver;        // comes with the system, not with a wheel or a toolkit
    bool opened;
} Library;

#define FUNCTION_SYMBOL(result, symbol, ...) #symbol "\0"
#define LIBRARY(title_, file_, table_, FUNCTIONS, ...)                                             \
    {.title = (title_),                                                                            \
     .file = (file_),                                                                              \
     .table = &(table_),                                                                           \
     .symbols = FUNCTIONS(FUNCTION_SYMBOL),                                                        \
     __VA_ARGS__}

// Looks in $MYTORCH_CUDA_LIBRARIES, NVIDIA's wheels, a toolkit, and then on the loader's path.
COLD Status library_load(Library *library);

static inline Status library_open(Library *library) {
    return LIKELY(library->opened) ? STATUS_OK : library_load(library);
}

// The folders where wheels may be installed: the bindings answer from sys.path. NULL ends them.
extern const char *(*package_folder)(int position);
