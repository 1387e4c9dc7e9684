// Preloaded, this counts live blocks, and fails a chosen allocation of Python's or mytorch's.
// Those of libgomp and oneDNN are left alone, since they may end the process when one fails.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

long live_blocks;
long countdown;            // set from outside: the allocation that brings it to zero fails
bool failed_for_extension; // and not for the interpreter itself
bool spare_interpreter;

static struct {
    char *start, *end;
} watched[16];
static int watched_count;
static bool fail_retry; // mytorch empties its cache and asks again

static int watch(struct dl_phdr_info *info, size_t size, void *unused) {
    const char *name = info->dlpi_name;
    bool chosen = !*name || strstr(name, "libpython") || strstr(name, "mytorch/_C.");
    for (int i = 0; chosen && i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            char *start = (char *)info->dlpi_addr + segment->p_vaddr;
            watched[watched_count].start = start;
            watched[watched_count++].end = start + segment->p_memsz;
        }
    }
    return 0;
}

void watch_loaded_code(void) { dl_iterate_phdr(watch, NULL); }

static bool called_by_extension(void) {
    void *frames[32];
    int count = backtrace(frames, 32);
    for (int i = 0; i < count; i++) {
        Dl_info place;
        if (!dladdr(frames[i], &place))
            continue;
        if (strstr(place.dli_fname, "mytorch/_C."))
            return true;
        if (place.dli_sname && strcmp(place.dli_sname, "_PyEval_EvalFrameDefault") == 0)
            break;
    }
    return false;
}

static bool must_fail(char *caller, bool is_retried) {
    bool is_watched = false;
    for (int i = 0; i < watched_count; i++)
        is_watched |= watched[i].start <= caller && caller < watched[i].end;
    if (!is_watched)
        return false;
    bool first = countdown > 0 && --countdown == 0;
    if (first) {
        failed_for_extension = called_by_extension();
        first = failed_for_extension || !spare_interpreter;
    }
    bool fails = first || (is_retried && fail_retry);
    fail_retry = first && is_retried;
    if (fails)
        errno = ENOMEM;
    return fails;
}

static void *counted(void *block) {
    __atomic_add_fetch(&live_blocks, block != NULL, __ATOMIC_RELAXED);
    return block;
}

#define FAILS(is_retried) must_fail(__builtin_return_address(0), is_retried)
#define REAL(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(name) *real;                                                             \
        real ? real : (real = dlsym(RTLD_NEXT, #name));                                            \
    })

void *malloc(size_t size) { return FAILS(false) ? NULL : counted(REAL(malloc)(size)); }

void *calloc(size_t count, size_t size) {
    return FAILS(false) ? NULL : counted(REAL(calloc)(count, size));
}

void *aligned_alloc(size_t alignment, size_t size) {
    return FAILS(false) ? NULL : counted(REAL(aligned_alloc)(alignment, size));
}

void *realloc(void *old, size_t size) {
    void *block = FAILS(false) ? NULL : REAL(realloc)(old, size);
    return old ? block : counted(block);
}

int posix_memalign(void **block, size_t alignment, size_t size) {
    int error = FAILS(true) ? ENOMEM : REAL(posix_memalign)(block, alignment, size);
    counted(error ? NULL : *block);
    return error;
}

void *mmap64(void *at, size_t size, int protection, int flags, int file, off64_t offset) {
    return FAILS(true) ? MAP_FAILED : REAL(mmap64)(at, size, protection, flags, file, offset);
}

void *mmap(void *at, size_t size, int protection, int flags, int file, off_t offset) {
    return FAILS(true) ? MAP_FAILED : REAL(mmap)(at, size, protection, flags, file, offset);
}

void free(void *block) {
    if (!block)
        return;
    __atomic_sub_fetch(&live_blocks, 1, __ATOMIC_RELAXED);
    REAL(free)(block);
}
