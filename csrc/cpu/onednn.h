// oneDNN, opened at first use. A source file that mentions HAVE_ONEDNN gets that macro, and so the
// second half of this header, when the build found the library.
#pragma once

#include "core/dtype.h"
#include "core/status.h"

extern bool onednn_allowed;  // backends.mkldnn.enabled
bool onednn_available(void); // opens the library, if it is allowed
Text onednn_version(void);   // "3.2.0", or empty without the library

// Whether oneDNN is there and this processor multiplies the 16-bit dtype without widening it.
bool onednn_is_native(DType dtype);

#ifdef HAVE_ONEDNN
#include <oneapi/dnnl/dnnl.h>

#define ONEDNN_FUNCTIONS(X)                                                                        \
    X(version)                                                                                     \
    X(get_effective_cpu_isa)                                                                       \
    X(engine_create)                                                                               \
    X(stream_create)                                                                               \
    X(stream_wait)                                                                                 \
    X(stream_destroy)                                                                              \
    X(primitive_attr_create)                                                                       \
    X(primitive_attr_set_scratchpad_mode)                                                          \
    X(primitive_attr_destroy)                                                                      \
    X(memory_desc_create_with_strides)                                                             \
    X(memory_desc_create_with_tag)                                                                 \
    X(memory_desc_clone)                                                                           \
    X(memory_desc_equal)                                                                           \
    X(memory_desc_get_size)                                                                        \
    X(memory_desc_destroy)                                                                         \
    X(memory_create)                                                                               \
    X(memory_set_data_handle)                                                                      \
    X(memory_destroy)                                                                              \
    X(primitive_desc_query)                                                                        \
    X(primitive_desc_query_md)                                                                     \
    X(primitive_desc_destroy)                                                                      \
    X(primitive_create)                                                                            \
    X(primitive_execute)                                                                           \
    X(primitive_destroy)                                                                           \
    X(reorder_primitive_desc_create)                                                               \
    X(convolution_forward_primitive_desc_create)                                                   \
    X(convolution_backward_data_primitive_desc_create)                                             \
    X(convolution_backward_weights_primitive_desc_create)                                          \
    X(matmul_primitive_desc_create)                                                                \
    X(sgemm)

// dnnl.sgemm is dnnl_sgemm, and so on. Valid once onednn_available() has returned true.
typedef struct {
#define X(name) __typeof__(dnnl_##name) *(name);
    ONEDNN_FUNCTIONS(X)
#undef X
    dnnl_engine_t engine;
} OneDnn;

extern OneDnn dnnl;

// Returns oneDNN's status from the enclosing function unless the call succeeded.
#define TRY_DNNL(call)                                                                             \
    do {                                                                                           \
        dnnl_status_t dnnl_status_ = (call);                                                       \
        if (UNLIKELY(dnnl_status_ != dnnl_success))                                                \
            return dnnl_status_;                                                                   \
    } while (0)

Status onednn_status(dnnl_status_t status, const char *action);
dnnl_data_type_t onednn_dtype(DType dtype); // float32, bfloat16 or float16

// A memory descriptor that is destroyed at the end of the scope.
#define LAYOUT(name) __attribute__((cleanup(release_layout))) dnnl_memory_desc_t name = NULL

static inline void release_layout(dnnl_memory_desc_t *layout) {
    if (*layout)
        dnnl.memory_desc_destroy(*layout);
}

typedef struct Primitive Primitive;

// Makes the descriptor for a problem. It passes `attributes` on, and may add to them.
typedef dnnl_status_t (*Describe)(const void *problem, dnnl_primitive_attr_t attributes,
                                  dnnl_primitive_desc_t *descriptor);

enum { PRIMITIVES_IN_USE = 8 };

// The primitive for `problem`, whose `size` bytes (padding too: zero it) are the cache key, together
// with `describe` and the thread count. It is NULL where oneDNN has no implementation, or only its
// slow reference one. It belongs to the calling thread, and outlives that thread's next
// PRIMITIVES_IN_USE - 1 look-ups.
Status onednn_primitive(Describe describe, const void *problem, int64_t size, Primitive **found);

// The layout in which a primitive takes an argument, such as DNNL_ARG_SRC.
const_dnnl_memory_desc_t onednn_layout(const Primitive *primitive, int role);

typedef struct {
    int role;
    const void *data; // NULL leaves the argument out
} PrimitiveArgument;

// Runs to completion, on available_threads() threads.
Status onednn_execute(Primitive *primitive, const PrimitiveArgument *arguments, int count);
#endif
