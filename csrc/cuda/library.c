#include "cuda/library.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { OPEN_MODE = RTLD_LAZY | RTLD_LOCAL }; // private, as PyTorch may be in the same process

const char *(*package_folder)(int position);

typedef struct {
    const Library *library;
    void *handle;
    Text refusal; // why the first file that exists did not load
} Search;

static void load_companions(const char *folder, const char *pattern) {
    char path[PATH_MAX];
    glob_t found;
    if (snprintf(path, sizeof path, "%s/%s", folder, pattern) >= PATH_MAX)
        return;
    if (glob(path, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            dlopen(found.gl_pathv[i], OPEN_MODE); // the library itself reports one that it lacks
    globfree(&found);
}

static void try_folder(Search *search, const char *root, const char *below) {
    char folder[PATH_MAX], path[PATH_MAX];
    if (search->handle || !root || !root[0] ||
        snprintf(folder, sizeof folder, "%s%s", root, below) >= PATH_MAX ||
        snprintf(path, sizeof path, "%s/%s", folder, search->library->file) >= PATH_MAX ||
        access(path, F_OK) != 0)
        return;
    if (search->library->companion)
        load_companions(folder, search->library->companion);
    search->handle = dlopen(path, OPEN_MODE);
    if (!search->handle && !search->refusal.text[0])
        snprintf(search->refusal.text, sizeof search->refusal.text, "%s", dlerror());
}

static void search_everywhere(Search *search) {
    try_folder(search, getenv("MYTORCH_CUDA_LIBRARIES"), "");
    if (search->refusal.text[0])
        return; // the user chose this file, so another must not stand in for it
    if (!search->library->is_driver) {
        const char *packages;
        for (int i = 0; (packages = package_folder(i)); i++) {
            try_folder(search, packages, "/nvidia/cu13/lib");
            try_folder(search, packages, "/nvidia/cudnn/lib");
            try_folder(search, packages, "/nvidia/nccl/lib");
        }
        try_folder(search, getenv("CUDA_HOME"), "/lib64");
        try_folder(search, getenv("CUDA_HOME"), "/lib");
        try_folder(search, getenv("CUDA_PATH"), "/lib64");
    }
    if (!search->handle)
        search->handle = dlopen(search->library->file, OPEN_MODE);
    if (!search->library->is_driver)
        try_folder(search, "/usr/local/cuda", "/lib64");
}

static Status report_absence(const Search *search) {
    const Library *library = search->library;
    if (search->refusal.text[0])
        return kernel_error(STATUS_RUNTIME_ERROR, "%s could not be loaded: %s", library->title,
                            search->refusal.text);
    if (library->is_driver)
        return kernel_error(STATUS_RUNTIME_ERROR,
                            "Found no NVIDIA driver on your system: %s is missing. The CUDA device "
                            "needs an NVIDIA GPU, its driver, and pip install \".[cuda]\"",
                            library->file);
    return kernel_error(STATUS_RUNTIME_ERROR,
                        "%s is missing: found no %s. Install mytorch with pip install \".[cuda]\", "
                        "or set CUDA_HOME to a CUDA 13 toolkit",
                        library->title, library->file);
}

Status library_load(Library *library) {
    Search search = {.library = library};
    search_everywhere(&search);
    if (!search.handle)
        return report_absence(&search);
    void **slot = library->table;
    for (const char *symbol = library->symbols; *symbol; symbol += strlen(symbol) + 1)
        if (!(*slot++ = dlsym(search.handle, symbol)))
            return kernel_error(STATUS_RUNTIME_ERROR,
                                "%s is too old for mytorch, which needs CUDA 13: %s lacks %s",
                                library->title, library->file, symbol);
    library->opened = true;
    return STATUS_OK;
}
