#include "cpu/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static char folder[PATH_MAX];

// At load, because the extension's path may be relative to a working directory that later changes.
__attribute__((constructor)) static void find_folder(void) {
    Dl_info extension;
    char parent[PATH_MAX];
    if (!dladdr(folder, &extension))
        return;
    const char *path = extension.dli_fname, *slash = strrchr(path, '/');
    snprintf(parent, sizeof parent, "%.*slib", slash ? (int)(slash + 1 - path) : 0, path);
    if (!realpath(parent, folder))
        folder[0] = '\0';
}

void *open_bundled_library(const char *file_name) {
    char path[PATH_MAX];
    if (!folder[0] || snprintf(path, sizeof path, "%s/%s", folder, file_name) >= PATH_MAX)
        return NULL;
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}
