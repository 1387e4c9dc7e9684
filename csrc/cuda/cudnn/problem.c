#include "cuda/cudnn/problem.h"

#include <stdio.h>

#include "core/switches.h"
#include "cuda/cudnn/graph.h"
#include "cuda/graphs.h"
#include "cuda/memory.h"
#include "cuda/plan_cache.h"

enum { MOST_CANDIDATES = 128, TIMED_RUNS = 2, LEAST_WORKSPACE_LIMIT = 1 << 30 };

Cudnn cudnn;
CudnnCounts cudnn_counts;
static Library library = LIBRARY("cuDNN", "libcudnn.so.9", cudnn, CUDNN_FUNCTIONS);

// cuDNN compiles its attention with NVRTC, which in a wheel cannot find its own built-ins.
static Library compiler = {.title = "NVRTC",
                           .file = "libnvrtc.so.13",
                           .symbols = "",
                           .companion = "libnvrtc-builtins.so.13*"};

// One handle serves every thread, as calls are made under the GIL.
static struct {
    cudnnHandle_t handle;
    CUstream stream;
} devices[CUDA_MAX_DEVICES];

int64_t cudnn_version(void) {
    static int64_t version = -1;
    if (UNLIKELY(version < 0))
        version = library_open(&library) == STATUS_OK ? (int64_t)cudnn.cudnnGetVersion() : 0;
    return version;
}

bool cudnn_is_usable(void) { return switches.cudnn && cudnn_version(); }

static COLD Text explain(cudnnStatus_t status) {
    char detail[128] = "";
    Text text;
    cudnn.cudnnGetLastErrorString(detail, sizeof detail);
    snprintf(text.text, sizeof text.text, "%.60s: %s", cudnn.cudnnGetErrorString(status), detail);
    return text;
}

static COLD Status cudnn_error(cudnnStatus_t status) {
    return kernel_error(STATUS_RUNTIME_ERROR, "cuDNN error: %s", explain(status).text);
}

static Status enter_handle(int device) {
    cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
    if (UNLIKELY(!devices[device].handle)) {
        CUDA_BESIDE_CAPTURE;
        cudnnHandle_t made;
        if ((status = cudnn.cudnnCreate(&made)))
            return cudnn_error(status);
        devices[device].handle = made;
    }
    if (devices[device].stream != cuda_stream())
        status = cudnn.cudnnSetStream(devices[device].handle, cuda_stream());
    if (status)
        return cudnn_error(status);
    devices[device].stream = cuda_stream();
    return STATUS_OK;
}

static void set_operand(CudnnProblem *problem, int index, const Array *array, bool on_host) {
    CudnnTensor *tensor = &problem->key.operands[index];
    *tensor =
        (CudnnTensor){array->dtype, on_host,
                      on_host ? 16 : alignment_of((uintptr_t)array->data, 16), .ndim = array->ndim};
    copy_ints(tensor->sizes, array->sizes, array->ndim);
    copy_ints(tensor->strides, array->strides, array->ndim);
    problem->data[index] = array->data;
    problem->key.count = max_int(problem->key.count, index + 1);
}

void cudnn_set_array(CudnnProblem *problem, int index, const Array *array) {
    set_operand(problem, index, array, false);
}

void cudnn_set_number(CudnnProblem *problem, int index, const float *number) {
    Array array;
    array_init(&array, (void *)number, DTYPE_FLOAT32, INTS(1, 1, 1, 1), NULL);
    set_operand(problem, index, &array, true);
}

// With no plan, it records a refusal.
typedef struct {
    Descriptor configuration, plan;
    int64_t workspace;
    bool captured;
} Choice;

// A plan may own compiled code, which a CUDA graph that captured it goes on using.
static void release_choice(void *plan) {
    Choice *choice = plan;
    if (choice->captured)
        return;
    drop_descriptor(&choice->plan);
    drop_descriptor(&choice->configuration);
}

static PlanCache cache = {.plan_size = sizeof(Choice), .release = release_choice};

static cudnnStatus_t execute(const CudnnProblem *problem, const Choice *choice, void *workspace) {
    int64_t identifiers[CUDNN_OPERANDS], count = 0;
    void *data[CUDNN_OPERANDS];
    for (int i = 0; i < problem->key.count; i++)
        if (problem->key.operands[i].dtype)
            identifiers[count] = i + 1, data[count++] = problem->data[i];
    __attribute__((cleanup(drop_descriptor))) Descriptor pack;
    cudnnStatus_t status = make_descriptor(
        &pack, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
        ATTRIBUTES(
            {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count, (void *)data},
            {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count, identifiers},
            {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, (void *)&workspace}));
    return status
               ?: cudnn.cudnnBackendExecute(devices[problem->key.device].handle, choice->plan,
                                            pack);
}

typedef struct {
    const CudnnProblem *problem;
    int64_t timed, tried; // candidates
    Descriptor candidates[MOST_CANDIDATES];
    CUevent start, stop;
    Choice best;
    float best_time;
    bool short_of_memory;
    Text reason; // why the latest candidate would not do
} Search;

static void release_search(Search *search) {
    for (int i = 0; i < MOST_CANDIDATES; i++)
        drop_descriptor(&search->candidates[i]);
    release_choice(&search->best);
    if (search->start)
        (void)driver.cuEventDestroy_v2(search->start);
    if (search->stop)
        (void)driver.cuEventDestroy_v2(search->stop);
}

// Whether a step of the search went well. If not, the search goes on without that candidate.
static bool passed(Search *search, cudnnStatus_t status) {
    if (status)
        search->reason = explain(status);
    return !status;
}

static bool has_acceptable_notes(Search *search, Descriptor configuration) {
    __attribute__((cleanup(drop_descriptor))) Descriptor engine = NULL;
    cudnnBackendNumericalNote_t notes[32];
    int64_t count = 0;
    if (!passed(search,
                cudnn.cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine)) ||
        !passed(search, cudnn.cudnnBackendGetAttribute(configuration, CUDNN_ATTR_ENGINECFG_ENGINE,
                                                       CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count,
                                                       (void *)&engine)) ||
        !passed(search, cudnn.cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                                       CUDNN_TYPE_NUMERICAL_NOTE, COUNT_OF(notes),
                                                       &count, notes)))
        return false;
    for (int64_t i = 0; i < min_int(count, COUNT_OF(notes)); i++)
        if (notes[i] < 64 && has_bit(search->problem->key.refused_notes, notes[i]))
            return false;
    return true;
}

// Engines such as the FFT's may ask for many times the memory of the operands.
static int64_t workspace_limit(const CudnnProblem *problem) {
    int64_t bytes = 0;
    for (const CudnnTensor *t = problem->key.operands;
         t < problem->key.operands + problem->key.count; t++)
        bytes += product(t->sizes, 0, t->ndim) * dtype_size(t->dtype);
    return max_int(4 * bytes, LEAST_WORKSPACE_LIMIT);
}

static bool make_plan(Search *search, Choice *choice) {
    const cudnnHandle_t *handle = &devices[search->problem->key.device].handle;
    int64_t count;
    return has_acceptable_notes(search, choice->configuration) &&
           passed(search,
                  make_descriptor(&choice->plan, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                                  ATTRIBUTES(PART_ATTRIBUTE(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG,
                                                            choice->configuration),
                                             {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE,
                                              1, (const void *)handle}))) &&
           passed(search, cudnn.cudnnBackendGetAttribute(
                              choice->plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                              CUDNN_TYPE_INT64, 1, &count, &choice->workspace)) &&
           choice->workspace <= workspace_limit(search->problem);
}

// This keeps the GIL while it waits, so that no other thread uses the handle or the cache.
static Status time_plan(Search *search, const Choice *choice, void *workspace, float *time) {
    if (!search->start)
        TRY_CUDA(driver.cuEventCreate(&search->start, 0));
    if (!search->stop)
        TRY_CUDA(driver.cuEventCreate(&search->stop, 0));
    TRY_CUDA(driver.cuEventRecord(search->start, cuda_stream()));
    for (int i = 0; i < TIMED_RUNS; i++) {
        cudnnStatus_t status = execute(search->problem, choice, workspace);
        if (status)
            return cudnn_error(status);
    }
    TRY_CUDA(driver.cuEventRecord(search->stop, cuda_stream()));
    TRY_CUDA(driver.cuEventSynchronize(search->stop));
    TRY_CUDA(driver.cuEventElapsedTime_v2(time, search->start, search->stop));
    return STATUS_OK;
}

// Some plans are refused only when they run, so each is run before it counts.
static Status try_candidate(Search *search, Descriptor *configuration) {
    __attribute__((cleanup(release_choice))) Choice choice = {.configuration = *configuration};
    *configuration = NULL;
    if (!make_plan(search, &choice))
        return STATUS_OK;
    CUDA_SCRATCH void *workspace = choice.workspace ? cuda_scratch(choice.workspace) : NULL;
    if (choice.workspace && !workspace) {
        search->short_of_memory = true;
        return STATUS_OK;
    }
    cudnnStatus_t status = execute(search->problem, &choice, workspace);
    if (status >= CUDNN_STATUS_EXECUTION_FAILED)
        return cudnn_error(status);
    if (!passed(search, status))
        return STATUS_OK;
    float time = 0;
    if (search->timed)
        TRY_STATUS(time_plan(search, &choice, workspace, &time));
    if (search->tried++ == 0 || time < search->best_time) {
        Choice slower = search->best;
        search->best = choice, search->best_time = time;
        choice = slower;
    }
    return STATUS_OK;
}

// Fills `candidates` with what a heuristic suggests, the most promising first, and counts them.
static int64_t list_candidates(Search *search, Descriptor graph, cudnnBackendHeurMode_t mode) {
    __attribute__((cleanup(drop_descriptor))) Descriptor heuristic;
    int64_t count = 0, found = 0;
    if (!passed(search, make_descriptor(
                            &heuristic, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
                            ATTRIBUTES(PART_ATTRIBUTE(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph),
                                       ENUM_ATTRIBUTE(CUDNN_ATTR_ENGINEHEUR_MODE,
                                                      CUDNN_TYPE_HEUR_MODE, mode)))) ||
        !passed(search,
                cudnn.cudnnBackendGetAttribute(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                               CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count, NULL)))
        return 0;
    count = min_int(count, MOST_CANDIDATES);
    for (int64_t i = 0; i < count; i++) {
        drop_descriptor(&search->candidates[i]);
        if (!passed(search, cudnn.cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                                                               &search->candidates[i])))
            return 0;
    }
    if (!count ||
        !passed(search, cudnn.cudnnBackendGetAttribute(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                                       CUDNN_TYPE_BACKEND_DESCRIPTOR, count, &found,
                                                       (void *)search->candidates)))
        return 0;
    return min_int(found, count);
}

static Status search_plans(Search *search) {
    static const cudnnBackendHeurMode_t modes[] = {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK};
    __attribute__((cleanup(graph_release))) Graph g;
    Descriptor graph =
        graph_build(&g, search->problem, devices[search->problem->key.device].handle);
    if (!passed(search, g.status))
        return STATUS_OK;
    for (int m = 0; m < COUNT_OF(modes) && !search->tried; m++) {
        int64_t count = list_candidates(search, graph, modes[m]);
        for (int64_t i = 0; i < count && search->tried < max_int(search->timed, 1); i++)
            TRY_STATUS(try_candidate(search, &search->candidates[i]));
    }
    return STATUS_OK;
}

static size_t key_size(const CudnnProblem *problem) {
    return sizeof problem->key - (CUDNN_OPERANDS - problem->key.count) * sizeof(CudnnTensor);
}

// `stored` stays NULL if memory alone was lacking, as the next call may have more. `ran` says that
// the results are already those of the chosen plan.
static COLD Status choose_plan(const CudnnProblem *problem, bool capturing, Choice **stored,
                               bool *ran) {
    CUDA_BESIDE_CAPTURE;
    __attribute__((cleanup(release_search))) Search search = {
        problem, capturing ? 0 : problem->key.timed,
        .reason = {"no engine serves it with the required precision and determinism"}};
    TRY_STATUS(library_open(&compiler));
    cudnn_counts.searches++;
    TRY_STATUS(search_plans(&search));
    if (!search.tried) {
        cudnn_counts.refusals++;
        cudnn_counts.refusal = search.reason;
        if (search.short_of_memory)
            return STATUS_OK;
    }
    *ran = search.tried == 1;
    *stored = plan_store(&cache, &problem->key, key_size(problem), &search.best);
    search.best = (Choice){0};
    return *stored ? STATUS_OK : latest_status();
}

Status cudnn_run(CudnnProblem *problem, bool *done) {
    problem->key.builder = (int64_t)(uintptr_t)problem->build;
    problem->key.device = cuda_device()->index;
    if (switches.deterministic || switches.cudnn_deterministic)
        problem->key.refused_notes |= 1 << CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC;
    TRY_STATUS(enter_handle(cuda_device()->index));
    bool capturing = cuda_capture(), ran = false;
    Choice *choice = plan_find(&cache, &problem->key, key_size(problem));
    if (UNLIKELY(!choice))
        TRY_STATUS(choose_plan(problem, capturing, &choice, &ran));
    if (!choice || !choice->plan)
        return STATUS_OK;
    choice->captured |= capturing;
    if (!ran) {
        CUDA_SCRATCH void *workspace = choice->workspace ? cuda_scratch(choice->workspace) : NULL;
        if (choice->workspace && !workspace)
            return latest_status();
        cudnnStatus_t status = execute(problem, choice, workspace);
        if (status)
            return cudnn_error(status);
    }
    cudnn_counts.runs++;
    *done = true;
    return STATUS_OK;
}
