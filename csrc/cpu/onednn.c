// Each thread has its own stream and cache of primitives, so there is no lock to contend for or to
// lose in a fork. oneDNN shares the generated code between threads.
#include "cpu/onednn.h"

bool onednn_allowed = true;

#ifndef HAVE_ONEDNN

bool onednn_available(void) { return false; }
Text onednn_version(void) { return (Text){""}; }
bool onednn_is_native(DType dtype UNUSED) { return false; }

#else

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "cpu/libraries.h"
#include "cpu/memory.h"
#include "cpu/threads.h"

enum { MAX_ARGUMENTS = 16, CACHE_SETS = 128 };

struct Primitive {
    Describe describe;
    uint64_t hash;
    int64_t size, scratch_bytes;
    int threads, n_memories;
    dnnl_primitive_desc_t descriptor;
    dnnl_primitive_t primitive;              // NULL remembers that oneDNN declined
    dnnl_exec_arg_t memories[MAX_ARGUMENTS]; // made at first use, and pointed at new data each time
    char problem[];
};

typedef struct {
    dnnl_stream_t stream;
    Primitive *sets[CACHE_SETS][PRIMITIVES_IN_USE]; // each with the latest used first
} ThreadCache;

OneDnn dnnl;
static bool opened;
static pthread_key_t cache_key;

static void destroy_primitive(Primitive *primitive) {
    if (!primitive)
        return;
    for (int i = 0; i < primitive->n_memories; i++)
        dnnl.memory_destroy(primitive->memories[i].memory);
    dnnl.primitive_destroy(primitive->primitive);
    dnnl.primitive_desc_destroy(primitive->descriptor);
    free(primitive);
}

static void destroy_cache(void *pointer) {
    ThreadCache *cache = pointer;
    for (int set = 0; set < CACHE_SETS; set++)
        for (int way = 0; way < PRIMITIVES_IN_USE; way++)
            destroy_primitive(cache->sets[set][way]);
    dnnl.stream_destroy(cache->stream);
    free(cache);
}

static void open_onednn(void) {
    void *library = open_bundled_library("libdnnl.so.3");
    if (!library)
        return;
    bool complete = true;
#define X(name) complete &= (dnnl.name = dlsym(library, "dnnl_" #name)) != NULL;
    ONEDNN_FUNCTIONS(X)
#undef X
    opened = complete && pthread_key_create(&cache_key, destroy_cache) == 0 &&
             dnnl.engine_create(&dnnl.engine, dnnl_cpu, 0) == dnnl_success;
}

static bool is_present(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_onednn);
    return opened;
}

bool onednn_available(void) { return onednn_allowed && is_present(); }

Text onednn_version(void) {
    Text result = {""};
    if (is_present()) {
        const dnnl_version_t *v = dnnl.version();
        snprintf(result.text, sizeof result.text, "%d.%d.%d", v->major, v->minor, v->patch);
    }
    return result;
}

bool onednn_is_native(DType dtype) {
    dnnl_cpu_isa_t needed =
        dtype == DTYPE_BFLOAT16 ? dnnl_cpu_isa_avx512_core_bf16 : dnnl_cpu_isa_avx512_core_amx_fp16;
    return onednn_available() && (dnnl.get_effective_cpu_isa() & needed) == needed;
}

Status onednn_status(dnnl_status_t status, const char *action) {
    if (LIKELY(status == dnnl_success))
        return STATUS_OK;
    if (status == dnnl_out_of_memory)
        return kernel_error(STATUS_RUNTIME_ERROR, "oneDNN ran out of memory trying to %s", action);
    return kernel_error(STATUS_RUNTIME_ERROR, "oneDNN could not %s (status %d)", action, status);
}

dnnl_data_type_t onednn_dtype(DType dtype) {
    return dtype == DTYPE_BFLOAT16 ? dnnl_bf16 : dtype == DTYPE_FLOAT16 ? dnnl_f16 : dnnl_f32;
}

static dnnl_status_t thread_cache(ThreadCache **found) {
    if (LIKELY(*found = pthread_getspecific(cache_key)))
        return dnnl_success;
    ThreadCache *cache = calloc(1, sizeof(ThreadCache));
    if (!cache)
        return dnnl_out_of_memory;
    dnnl_status_t status = dnnl.stream_create(&cache->stream, dnnl.engine, dnnl_stream_in_order);
    if (status == dnnl_success && pthread_setspecific(cache_key, cache) != 0)
        status = dnnl_out_of_memory;
    if (status == dnnl_success)
        *found = cache;
    else
        destroy_cache(cache);
    return status;
}

static uint64_t hash_bytes(const char *bytes, int64_t size) {
    uint64_t hash = size;
    for (int64_t at = 0; at + 8 <= size; at += 8) {
        uint64_t word;
        memcpy(&word, bytes + at, 8);
        hash = (hash ^ word) * 0x9E3779B97F4A7C15;
        hash ^= hash >> 32;
    }
    return hash;
}

static dnnl_status_t build(Primitive *fresh) {
    dnnl_primitive_attr_t attributes;
    TRY_DNNL(dnnl.primitive_attr_create(&attributes));
    apply_thread_count(); // primitives divide their work when they are made
    dnnl_status_t status =
        dnnl.primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user);
    if (status == dnnl_success)
        status = fresh->describe(fresh->problem, attributes, &fresh->descriptor);
    dnnl.primitive_attr_destroy(attributes);
    if (status != dnnl_success)
        return status == dnnl_unimplemented ? dnnl_success : status;

    const char *name;
    TRY_DNNL(dnnl.primitive_desc_query(fresh->descriptor, dnnl_query_impl_info_str, 0, &name));
    if (strncmp(name, "ref", 3) == 0)
        return dnnl_success;
    fresh->scratch_bytes =
        (int64_t)dnnl.memory_desc_get_size(onednn_layout(fresh, DNNL_ARG_SCRATCHPAD));
    return dnnl.primitive_create(&fresh->primitive, fresh->descriptor);
}

static dnnl_status_t look_up(Describe describe, const void *problem, int64_t size,
                             Primitive **found) {
    ThreadCache *cache;
    TRY_DNNL(thread_cache(&cache));
    uint64_t hash = hash_bytes(problem, size);
    Primitive **set = cache->sets[hash % CACHE_SETS], *entry = NULL;
    int threads = available_threads(), way = 0;
    for (; way < PRIMITIVES_IN_USE && !entry; way++) {
        Primitive *old = set[way];
        if (old && old->hash == hash && old->describe == describe && old->threads == threads &&
            old->size == size && memcmp(old->problem, problem, size) == 0)
            entry = old;
    }
    if (!entry) {
        if (!(entry = malloc(sizeof(Primitive) + size)))
            return dnnl_out_of_memory;
        *entry = (Primitive){.describe = describe, .hash = hash, .size = size, .threads = threads};
        memcpy(entry->problem, problem, size);
        dnnl_status_t status = build(entry);
        destroy_primitive(status == dnnl_success ? set[way - 1] : entry);
        TRY_DNNL(status);
    }
    while (--way > 0)
        set[way] = set[way - 1];
    set[0] = entry;
    *found = entry->primitive ? entry : NULL;
    return dnnl_success;
}

Status onednn_primitive(Describe describe, const void *problem, int64_t size, Primitive **found) {
    *found = NULL;
    if (!onednn_available())
        return STATUS_OK;
    return onednn_status(look_up(describe, problem, size, found), "create a primitive");
}

const_dnnl_memory_desc_t onednn_layout(const Primitive *primitive, int role) {
    return dnnl.primitive_desc_query_md(primitive->descriptor, dnnl_query_exec_arg_md, role);
}

static dnnl_status_t bind_argument(Primitive *primitive, PrimitiveArgument argument,
                                   dnnl_exec_arg_t *bound) {
    int at = 0;
    while (at < primitive->n_memories && primitive->memories[at].arg != argument.role)
        at++;
    if (at == MAX_ARGUMENTS)
        return dnnl_invalid_arguments;
    dnnl_exec_arg_t *slot = &primitive->memories[at];
    if (at == primitive->n_memories) {
        TRY_DNNL(dnnl.memory_create(&slot->memory, onednn_layout(primitive, argument.role),
                                    dnnl.engine, DNNL_MEMORY_NONE));
        slot->arg = argument.role;
        primitive->n_memories++;
    }
    *bound = *slot;
    return dnnl.memory_set_data_handle(slot->memory, (void *)argument.data);
}

static dnnl_status_t execute(Primitive *primitive, const PrimitiveArgument *arguments, int count,
                             void *scratch) {
    ThreadCache *cache;
    TRY_DNNL(thread_cache(&cache));
    dnnl_exec_arg_t bound[MAX_ARGUMENTS + 1];
    int n = 0;
    for (int i = 0; i <= count; i++) {
        PrimitiveArgument argument =
            i < count ? arguments[i] : (PrimitiveArgument){DNNL_ARG_SCRATCHPAD, scratch};
        if (argument.data)
            TRY_DNNL(bind_argument(primitive, argument, &bound[n++]));
    }
    apply_thread_count();
    TRY_DNNL(dnnl.primitive_execute(primitive->primitive, cache->stream, n, bound));
    return dnnl.stream_wait(cache->stream);
}

Status onednn_execute(Primitive *primitive, const PrimitiveArgument *arguments, int count) {
    SCRATCH void *scratch =
        primitive->scratch_bytes ? TRY_SCRATCH(primitive->scratch_bytes, 1) : NULL;
    return onednn_status(execute(primitive, arguments, count, scratch), "run a primitive");
}

#endif
