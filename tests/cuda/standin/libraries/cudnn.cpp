// library: libcudnn.so.9
//
// cuDNN's back-end interface, with plans that evaluate their graph plainly.
//
// NVIDIA's library can plan for a device that it is only told about. If $MYTORCH_STANDIN_CUDNN names
// that library, and $MYTORCH_STANDIN_CUDNN_DEVICE describes a device, every descriptor is made there
// too, and its heuristics, notes, compiler and refusals count. Otherwise four toy engines serve.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "libraries/cudnn/evaluate.h"
#include "standin.h"

#define CHECK(condition) REQUIRE(condition, CUDNN_STATUS_BAD_PARAM)
#define TRY(call)                                                                                  \
    if (cudnnStatus_t status = (call))                                                             \
    return status
#define REAL(function) ((decltype(&function))dlsym(real_library(), #function))

struct cudnnContext {
    int device;
    cudaStream_t stream;
};

namespace {

void *real_library() {
    static const char *path = getenv("MYTORCH_STANDIN_CUDNN");
    static void *library = path ? dlopen(path, RTLD_LAZY) : nullptr;
    if (path && !library)
        standin::complain("%s did not load", path), exit(1);
    return library;
}

cudnnStatus_t give_device(void *real, cudnnBackendAttributeName_t name) {
    static void *device;
    if (!device) {
        std::string json = getenv("MYTORCH_STANDIN_CUDNN_DEVICE") ?: "";
        TRY(REAL(cudnnBackendCreateDescriptor)(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &device));
        TRY(REAL(cudnnBackendSetAttribute)(device, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                           CUDNN_TYPE_CHAR, json.size(), json.data()));
        TRY(REAL(cudnnBackendFinalize)(device));
    }
    return REAL(cudnnBackendSetAttribute)(real, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &device);
}

// The toy engines, in the order of their heuristic. Only the last is a fallback.
enum { ROUNDING, ATOMIC, TENSOR_CORE, PLAIN, ENGINES };
const std::vector<cudnnBackendNumericalNote_t> NOTES[ENGINES] = {
    {CUDNN_NUMERICAL_NOTE_TENSOR_CORE, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS},
    {CUDNN_NUMERICAL_NOTE_TENSOR_CORE, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC},
    {CUDNN_NUMERICAL_NOTE_TENSOR_CORE},
    {}};
long long runs[ENGINES];

// Visits a descriptor and everything in it.
template <class F> void visit_all(const Descriptor &d, F visit) {
    visit(d);
    for (const auto &[name, parts] : d.parts)
        for (const auto &part : parts)
            visit_all(*part, visit);
}

// The toy engines find out about a stride of 4 only when they run, and refuse a dilation of 4.
bool window_has_4(const Descriptor &plan, int name) {
    bool found = false;
    visit_all(plan,
              [&](const Descriptor &d) { found |= d.has(name) && d.one<int64_t>(name) == 4; });
    return found && !real_library();
}

size_t value_size(cudnnBackendAttributeType_t type) {
    switch (type) {
    case CUDNN_TYPE_BOOLEAN: return 1;
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_DOUBLE:
    case CUDNN_TYPE_VOID_PTR: return 8;
    default: return 4;
    }
}

cudnnStatus_t get_toy(const Descriptor &d, int name, int64_t room, int64_t *count, void *values) {
    *count = 1;
    if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS) {
        bool fallback = d.one<int>(CUDNN_ATTR_ENGINEHEUR_MODE) == CUDNN_HEUR_MODE_FALLBACK;
        *count = fallback ? 1 : PLAIN;
        for (int i = 0; i < std::min(room, *count); i++)
            ((Descriptor **)values)[i]->engine = fallback ? PLAIN : i;
    } else if (name == CUDNN_ATTR_ENGINECFG_ENGINE) {
        (*(Descriptor **)values)->engine = d.engine;
    } else if (name == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) {
        CHECK(room >= (*count = NOTES[d.engine].size()));
        std::copy_n(NOTES[d.engine].begin(), *count, (cudnnBackendNumericalNote_t *)values);
    } else {
        CHECK(name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE);
        *(int64_t *)values = d.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).engine % 2 * 4096;
    }
    return CUDNN_STATUS_SUCCESS;
}

} // namespace

extern "C" {

long long standin_cudnn_runs(int engine) { return runs[engine]; }

size_t cudnnGetVersion() { return real_library() ? REAL(cudnnGetVersion)() : CUDNN_VERSION; }

const char *cudnnGetErrorString(cudnnStatus_t status) {
    if (real_library())
        return REAL(cudnnGetErrorString)(status);
    return status == CUDNN_STATUS_NOT_SUPPORTED ? "CUDNN_STATUS_NOT_SUPPORTED" : "another status";
}

void cudnnGetLastErrorString(char *message, size_t size) {
    if (real_library())
        return REAL(cudnnGetLastErrorString)(message, size);
    snprintf(message, size, "the stand-in refuses");
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
    REQUIRE(standin::current_device() >= 0, CUDNN_STATUS_NOT_INITIALIZED);
    *handle = new cudnnContext{standin::current_device(), nullptr};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type, void **made) {
    auto d = std::make_unique<Descriptor>();
    d->type = type;
    if (real_library())
        TRY(REAL(cudnnBackendCreateDescriptor)(type, &d->real));
    *made = d.release();
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(void *descriptor) {
    std::unique_ptr<Descriptor> d((Descriptor *)descriptor);
    return d->real ? REAL(cudnnBackendDestroyDescriptor)(d->real) : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(void *descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void *values) {
    Descriptor &d = *(Descriptor *)descriptor;
    CHECK(!d.finalized && count > 0 && values);
    std::vector<void *> reals;
    if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
        for (int64_t i = 0; i < count; i++) {
            const Descriptor *part = ((Descriptor *const *)values)[i];
            CHECK(part && part->finalized);
            d.parts[name].push_back(std::make_shared<Descriptor>(*part));
            reals.push_back(part->real);
        }
    } else {
        d.values[name].assign((const char *)values,
                              (const char *)values + count * value_size(type));
    }
    if (!d.real || type == CUDNN_TYPE_HANDLE)
        return CUDNN_STATUS_SUCCESS;
    return REAL(cudnnBackendSetAttribute)(d.real, name, type, count,
                                          reals.empty() ? values : reals.data());
}

cudnnStatus_t cudnnBackendFinalize(void *descriptor) {
    Descriptor &d = *(Descriptor *)descriptor;
    bool is_plan = d.type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;
    if (is_plan && window_has_4(d, CUDNN_ATTR_CONVOLUTION_DILATIONS))
        return CUDNN_STATUS_NOT_SUPPORTED;
    if (d.real && (is_plan || d.type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR))
        TRY(give_device(d.real, is_plan ? CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP
                                        : CUDNN_ATTR_ENGINEHEUR_DEVICEPROP));
    if (d.real)
        TRY(REAL(cudnnBackendFinalize)(d.real));
    d.finalized = true;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(void *descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t room,
                                       int64_t *count, void *values) {
    const Descriptor &d = *(Descriptor *)descriptor;
    CHECK(d.finalized);
    std::vector<void *> reals;
    for (int64_t i = 0; type == CUDNN_TYPE_BACKEND_DESCRIPTOR && i < room; i++) {
        Descriptor &filled = *((Descriptor **)values)[i];
        filled.parts = d.parts; // so the graph passes from a heuristic to its plans
        filled.finalized = true;
        reals.push_back(filled.real);
    }
    if (!d.real)
        return get_toy(d, name, room, count, values);
    return REAL(cudnnBackendGetAttribute)(d.real, name, type, room, count,
                                          reals.empty() ? values : reals.data());
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, void *execution_plan, void *variant_pack) {
    const Descriptor &plan = *(Descriptor *)execution_plan, &pack = *(Descriptor *)variant_pack;
    CHECK(plan.finalized && pack.finalized && handle->device == standin::current_device());
    CHECK(plan.one<cudnnHandle_t>(CUDNN_ATTR_EXECUTION_PLAN_HANDLE)->device == handle->device);
    const Descriptor &configuration = plan.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
    int engine = configuration.engine;
    if (engine != PLAIN && window_has_4(plan, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES))
        return CUDNN_STATUS_NOT_SUPPORTED;
    int64_t count, workspace;
    TRY(cudnnBackendGetAttribute(execution_plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                 CUDNN_TYPE_INT64, 1, &count, &workspace));
    CHECK(standin::is_device_range(pack.one<void *>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE), workspace));

    std::map<int64_t, const Descriptor *> stored;
    visit_all(plan, [&](const Descriptor &d) {
        if (d.type == CUDNN_BACKEND_TENSOR_DESCRIPTOR && !d.flag(CUDNN_ATTR_TENSOR_IS_VIRTUAL))
            stored[TensorLayout(d).id] = &d;
    });
    auto ids = pack.list<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    auto pointers = pack.list<void *>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
    CHECK(ids.size() == stored.size() && pointers.size() == ids.size());
    std::map<int64_t, void *> data;
    auto numbers =
        std::make_shared<std::map<int64_t, float>>(); // read now, as they are passed by value
    for (size_t i = 0; i < ids.size(); i++) {
        CHECK(stored.count(ids[i]));
        const Descriptor &tensor = *stored[ids[i]];
        bool by_value = tensor.flag(CUDNN_ATTR_TENSOR_IS_BY_VALUE);
        CHECK((uintptr_t)pointers[i] % tensor.one<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT) == 0);
        CHECK(by_value || standin::is_device_range(pointers[i], TensorLayout(tensor).bytes()));
        data[ids[i]] = by_value ? &((*numbers)[ids[i]] = *(float *)pointers[i]) : pointers[i];
    }
    auto operations = configuration.part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)
                          .parts.at(CUDNN_ATTR_OPERATIONGRAPH_OPS);
    bool tf32 = engine >= 0 && engine != PLAIN && operations.size() == 1;
    if (engine >= 0)
        runs[engine]++;
    CUresult queued = standin::enqueue(handle->stream, [operations, data, numbers, tf32] {
        try {
            Evaluation evaluation(data, tf32);
            for (const auto &operation : operations)
                evaluation.run(*operation);
        } catch (const std::exception &error) {
            standin::fault(CUDA_ERROR_LAUNCH_FAILED, "cuDNN's graph has %s", error.what());
        }
    });
    return queued ? CUDNN_STATUS_EXECUTION_FAILED : CUDNN_STATUS_SUCCESS;
}

} // extern "C"
