#include "cuda/launch.h"

#include <stdlib.h>

#include "cuda/compile.h"
#include "cuda/faults.h"
#include "cuda/graphs.h"

enum { BUCKETS = 4096, LONGEST_SIDE = 65535 };

// A loaded kernel. Modules belong to a device's context, and stay loaded.
typedef struct Loaded {
    Program program;
    int device;
    CUmodule module;
    CUfunction function;
    struct Loaded *next;
} Loaded;

static Loaded *buckets[BUCKETS];

// The function is left out, so that the kernels of one module meet in one bucket.
static Loaded **bucket_of(const Program *program) {
    uint64_t hash = 0;
    for (const char *letter = program->file; *letter; letter++)
        hash = hash * 31 + (uint8_t)*letter;
    for (int i = 0; i < PROGRAM_TYPES; i++)
        hash = hash * 31 + program->types[i];
    for (int i = 0; i < PROGRAM_NUMBERS; i++)
        hash = hash * 31 + (uint32_t)program->numbers[i];
    return &buckets[(hash * 0x9E3779B97F4A7C15 >> 32) % BUCKETS];
}

static bool same_module(const Program *a, const Program *b) {
    return !memcmp(a->types, b->types, sizeof a->types) &&
           !memcmp(a->numbers, b->numbers, sizeof a->numbers) && !strcmp(a->file, b->file);
}

static Status find_function(const Program *program, CUfunction *function) {
    Loaded **bucket = bucket_of(program);
    int device = cuda_device()->index;
    CUmodule module = NULL;
    for (const Loaded *known = *bucket; known; known = known->next) {
        if (known->device != device || !same_module(&known->program, program))
            continue;
        module = known->module;
        *function = known->function;
        if (!strcmp(known->program.function, program->function))
            return STATUS_OK;
    }
    if (!module)
        TRY_STATUS(cuda_load_module(program, &module));
    TRY_CUDA(driver.cuModuleGetFunction(function, module, program->function));
    Loaded *added = malloc(sizeof *added);
    if (!added)
        return out_of_memory(sizeof *added);
    *added = (Loaded){*program, device, module, *function, *bucket};
    *bucket = added;
    return STATUS_OK;
}

// With NVIDIA's switch for debugging, a fault is raised by the operator that caused it.
static Status finish_if_blocking(void) {
    static int blocking = -1;
    if (UNLIKELY(blocking < 0)) {
        const char *value = getenv("CUDA_LAUNCH_BLOCKING");
        blocking = value && strcmp(value, "1") == 0;
    }
    if (LIKELY(!blocking) || cuda_capture())
        return STATUS_OK;
    TRY_CUDA(driver.cuStreamSynchronize(cuda_stream()));
    return cuda_check_faults(cuda_device()->index);
}

Status cuda_launch(const Program *program, Grid grid, int threads, const void *arguments) {
    if (grid.x == 0)
        return STATUS_OK;
    if (grid.x > INT32_MAX || grid.y > LONGEST_SIDE || grid.z > LONGEST_SIDE)
        return kernel_error(STATUS_RUNTIME_ERROR,
                            "the kernel %s would need %ld x %ld x %ld blocks, too many for CUDA",
                            program->function, grid.x, max_int(grid.y, 1), max_int(grid.z, 1));
    CUfunction function;
    TRY_STATUS(find_function(program, &function));
    void *parameters[] = {(void *)arguments};
    TRY_CUDA(driver.cuLaunchKernel(function, (unsigned)grid.x, (unsigned)max_int(grid.y, 1),
                                   (unsigned)max_int(grid.z, 1), (unsigned)threads, 1, 1, 0,
                                   cuda_stream(), parameters, NULL));
    return finish_if_blocking();
}
