// A file holds the data, then the key, and then a Trailer.
#include "cuda/disk_cache.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    uint64_t size, checksum;
} Trailer;

static uint64_t fnv1a(const void *data, size_t size) {
    uint64_t hash = 0xCBF29CE484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001B3;
    return hash;
}

static bool path_of(const char *key, char path[PATH_MAX]) {
    static const char *const places[][2] = {
        {"MYTORCH_CACHE", ""}, {"XDG_CACHE_HOME", "/mytorch"}, {"HOME", "/.cache/mytorch"}};
    for (int i = 0; i < COUNT_OF(places); i++) {
        const char *root = getenv(places[i][0]);
        if (root && *root)
            return snprintf(path, PATH_MAX, "%s%s/kernels/%016lx", root, places[i][1],
                            fnv1a(key, strlen(key))) < PATH_MAX;
    }
    return false;
}

static bool is_intact(const char *content, size_t length, const char *key) {
    Trailer trailer;
    size_t key_size = strlen(key);
    if (length < key_size + sizeof trailer)
        return false;
    size_t size = length - key_size - sizeof trailer;
    memcpy(&trailer, content + size + key_size, sizeof trailer);
    return trailer.size == size && !memcmp(content + size, key, key_size) &&
           trailer.checksum == fnv1a(content, size);
}

void *cache_read(const char *key) {
    char path[PATH_MAX];
    FILE *file = path_of(key, path) ? fopen(path, "rbe") : NULL;
    if (!file)
        return NULL;
    struct stat facts;
    size_t length = fstat(fileno(file), &facts) ? 0 : (size_t)facts.st_size;
    char *content = length ? malloc(length) : NULL;
    bool good = content && fread(content, length, 1, file) == 1 && is_intact(content, length, key);
    fclose(file);
    if (!good)
        free(content);
    return good ? content : NULL;
}

static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
}

// Renaming lets other processes see the whole file or none of it.
void cache_write(const char *key, const void *data, size_t size) {
    char path[PATH_MAX], temporary[PATH_MAX + 8];
    if (!path_of(key, path))
        return;
    make_folders(path);
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int descriptor = mkstemp(temporary);
    if (descriptor < 0)
        return;
    Trailer trailer = {size, fnv1a(data, size)};
    bool written = write(descriptor, data, size) == (ssize_t)size &&
                   write(descriptor, key, strlen(key)) == (ssize_t)strlen(key) &&
                   write(descriptor, &trailer, sizeof trailer) == sizeof trailer;
    if (close(descriptor) || !written || rename(temporary, path))
        unlink(temporary);
}
