#include "cuda/compile.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda/api/nvrtc.h"
#include "cuda/context.h"
#include "cuda/disk_cache.h"

enum { MOST_OPTIONS = 4 + 2 * PROGRAM_TYPES + PROGRAM_NUMBERS, OPTION_BYTES = 48 };

static FUNCTION_TABLE(NVRTC_FUNCTIONS) nvrtc;
static Library library = LIBRARY("NVRTC", "libnvrtc.so.13", nvrtc, NVRTC_FUNCTIONS,
                                 .companion = "libnvrtc-builtins.so.13*");

#define TRY_NVRTC(call)                                                                            \
    do {                                                                                           \
        nvrtcResult result_ = nvrtc.call;                                                          \
        if (result_ != NVRTC_SUCCESS)                                                              \
            return kernel_error(STATUS_RUNTIME_ERROR, "%s from %s",                                \
                                nvrtc.nvrtcGetErrorString(result_), #call);                        \
    } while (0)

typedef struct {
    int count;
    const char *items[MOST_OPTIONS];
    char texts[MOST_OPTIONS][OPTION_BYTES];
} Options;

static PRINTF_LIKE(2, 3) void add_option(Options *options, const char *format, ...) {
    char *text = options->texts[options->count];
    va_list values;
    va_start(values, format);
    vsnprintf(text, OPTION_BYTES, format, values);
    va_end(values);
    options->items[options->count++] = text;
}

// A real architecture gives machine code, which an older driver runs though it would refuse the PTX.
static void choose_options(Options *options, const Program *program) {
    options->count = 0;
    add_option(options, "--gpu-architecture=sm_%d%d", cuda_device()->major, cuda_device()->minor);
    add_option(options, "-default-device");
    add_option(options, "-std=c++17");
    for (int i = 0; i < PROGRAM_TYPES; i++) {
        add_option(options, "-DT%d=%s", i, dtype_name(program->types[i]));
        add_option(options, "-DT%d_IS_%s", i, dtype_name(program->types[i]));
    }
    for (int i = 0; i < PROGRAM_NUMBERS; i++)
        add_option(options, "-DN%d=%d", i, program->numbers[i]);
}

static void destroy_program(nvrtcProgram *handle) {
    if (*handle)
        nvrtc.nvrtcDestroyProgram(handle);
}

static void free_text(char **text) { free(*text); }

// The log is too long for an exception, so it goes to standard error.
static Status explain_failure(nvrtcProgram handle, const char *name, nvrtcResult result) {
    size_t size;
    TRY_NVRTC(nvrtcGetProgramLogSize(handle, &size));
    __attribute__((cleanup(free_text))) char *log = calloc(size + 1, 1);
    if (!log)
        return out_of_memory((int64_t)size);
    TRY_NVRTC(nvrtcGetProgramLog(handle, log));
    fputs(log, stderr);
    return kernel_error(STATUS_RUNTIME_ERROR, "could not compile the kernel '%s' (%s): %s", name,
                        nvrtc.nvrtcGetErrorString(result), log);
}

static Status compile(const DeviceProgram *source, const Options *options, char **image,
                      size_t *size) {
    const char *names[source->header_count], *texts[source->header_count];
    for (int i = 0; i < source->header_count; i++) {
        names[i] = device_headers[source->headers[i]].name;
        texts[i] = device_headers[source->headers[i]].text;
    }
    __attribute__((cleanup(destroy_program))) nvrtcProgram handle = NULL;
    TRY_NVRTC(nvrtcCreateProgram(&handle, source->text, source->name, source->header_count, texts,
                                 names));
    nvrtcResult result = nvrtc.nvrtcCompileProgram(handle, options->count, options->items);
    if (result != NVRTC_SUCCESS)
        return explain_failure(handle, source->name, result);
    TRY_NVRTC(nvrtcGetCUBINSize(handle, size));
    if (!(*image = malloc(*size)))
        return out_of_memory((int64_t)*size);
    TRY_NVRTC(nvrtcGetCUBIN(handle, *image));
    return STATUS_OK;
}

// Like the modules that are made from them, added sources stay.
typedef struct Added {
    DeviceProgram source;
    struct Added *next;
    char strings[];
} Added;

static Added *added_sources;

const DeviceProgram *cuda_find_source(const char *name) {
    for (const Added *added = added_sources; added; added = added->next)
        if (!strcmp(added->source.name, name))
            return &added->source;
    for (int i = 0; i < device_program_count; i++)
        if (!strcmp(device_programs[i].name, name))
            return &device_programs[i];
    return NULL;
}

Status cuda_add_source(const char *name, const char *text, const char **file) {
    if (!cuda_find_source(name)) {
        size_t size = sizeof(Added) + strlen(name) + strlen(text) + 2;
        Added *added = malloc(size);
        if (!added)
            return out_of_memory((int64_t)size);
        *added = (Added){all_device_headers, added_sources};
        char *rest = stpcpy(added->strings, name) + 1;
        stpcpy(rest, text);
        added->source.name = added->strings;
        added->source.text = rest;
        added_sources = added;
    }
    *file = cuda_find_source(name)->name;
    return STATUS_OK;
}

Status cuda_load_module(const Program *program, CUmodule *module) {
    const DeviceProgram *source = cuda_find_source(program->file);
    if (!source)
        return kernel_error(STATUS_RUNTIME_ERROR, "there is no CUDA source '%s'", program->file);
    TRY_STATUS(library_open(&library));
    int major, minor;
    TRY_NVRTC(nvrtcVersion(&major, &minor));
    Options options;
    choose_options(&options, program);

    char key[192 + MOST_OPTIONS * OPTION_BYTES];
    int length = sprintf(key, "%.100s %s %d.%d", source->name, source->digest, major, minor);
    for (int i = 0; i < options.count; i++)
        length += sprintf(key + length, " %s", options.items[i]);
    __attribute__((cleanup(free_text))) char *image = cache_read(key);
    if (!image) {
        size_t size = 0;
        TRY_STATUS(compile(source, &options, &image, &size));
        cache_write(key, image, size);
    }
    CUDA_BESIDE_CAPTURE;
    TRY_CUDA(driver.cuModuleLoadData(module, image));
    return STATUS_OK;
}
