// Fourier transforms on cuFFT. The CPU's take other routes, so this kernel has no twin there.
#include "generated/cuda/fourier.h"

#include "cuda/api/cufft.h"
#include "cuda/kernel.h"

static FUNCTION_TABLE(CUFFT_FUNCTIONS) cufft;
static Library library =
    LIBRARY("cuFFT", "libcufft.so.12", cufft, CUFFT_FUNCTIONS, .companion = "libnvJitLink.so.13");

#define TRY_CUFFT(call) TRY_STATUS(checked(call, #call))

static Status checked(cufftResult result, const char *call) {
    if (result == CUFFT_SUCCESS)
        return STATUS_OK;
    return kernel_error(result == CUFFT_ALLOC_FAILED ? STATUS_OUT_OF_MEMORY : STATUS_RUNTIME_ERROR,
                        "cuFFT error %d in %.*s", result, (int)strcspn(call, "("), call);
}

// Compared as bytes, so it has no padding.
typedef struct {
    long long lengths[3], batch;
    int device, rank;
    DType from, to;
    char unused[6];
} Problem;

typedef struct {
    Problem problem;
    cufftHandle handle;
    size_t work_bytes;
} CachedPlan;

// The latest used comes first. A plan takes milliseconds to make, and holds tables on the device.
enum { MOST_PLANS = 256 };
static CachedPlan plans[MOST_PLANS];
static int plan_count;

static cudaDataType data_type(DType dtype) {
    if (is_complex(dtype))
        return dtype == DTYPE_COMPLEX64 ? CUDA_C_32F : CUDA_C_64F;
    return dtype == DTYPE_FLOAT32 ? CUDA_R_32F : CUDA_R_64F;
}

// Without embeddings the data is contiguous, and cuFFT ignores the strides and distances.
static Status configure(CachedPlan *plan) {
    Problem p = plan->problem;
    TRY_CUFFT(cufft.cufftSetAutoAllocation(plan->handle, 0));
    TRY_CUFFT(cufft.cufftXtMakePlanMany(plan->handle, p.rank, p.lengths, NULL, 1, 1,
                                        data_type(p.from), NULL, 1, 1, data_type(p.to), p.batch,
                                        &plan->work_bytes, data_type(complex_dtype(p.to))));
    return STATUS_OK;
}

static Status make_plan(CachedPlan *plan) {
    TRY_CUFFT(cufft.cufftCreate(&plan->handle));
    Status status = configure(plan);
    if (status != STATUS_OK)
        cufft.cufftDestroy(plan->handle);
    return status;
}

static Status drop_oldest_plan(void) {
    CUDA_KEEP_ENTERED;
    const CachedPlan *oldest = &plans[--plan_count];
    TRY_STATUS(cuda_enter(oldest->problem.device));
    TRY_CUFFT(cufft.cufftDestroy(oldest->handle));
    return STATUS_OK;
}

// Leaves the problem's plan in plans[0].
static Status find_plan(const Problem *problem) {
    int place = 0;
    while (place < plan_count && memcmp(&plans[place].problem, problem, sizeof *problem) != 0)
        place++;
    if (place == plan_count) {
        CUDA_BESIDE_CAPTURE;
        if (plan_count == MOST_PLANS)
            TRY_STATUS(drop_oldest_plan());
        place = plan_count;
        plans[place].problem = *problem;
        TRY_STATUS(make_plan(&plans[place]));
        plan_count++;
    }
    CachedPlan found = plans[place];
    memmove(plans + 1, plans, place * sizeof(CachedPlan));
    plans[0] = found;
    return STATUS_OK;
}

// The unscaled transform of the last `rank` (1 to 3) dimensions. Both arrays are contiguous, not
// empty, and aligned as complex numbers. Where one is real, the other's last dimension holds half of
// the spectrum. If `out` is real, `in` must be Hermitian, and is destroyed.
KERNEL(fourier, Out out, In in, int rank, bool inverse) {
    TRY_STATUS(library_open(&library));
    const Array *whole = is_complex(in->dtype) ? out : in;
    int first = whole->ndim - rank;
    Problem problem = {.batch = product(whole->sizes, 0, first),
                       .device = cuda_device()->index,
                       .rank = rank,
                       .from = in->dtype,
                       .to = out->dtype};
    for (int d = 0; d < rank; d++)
        problem.lengths[d] = whole->sizes[first + d];
    TRY_STATUS(find_plan(&problem));
    CachedPlan plan = plans[0];
    CUDA_SCRATCH void *work = cuda_scratch(max_int((int64_t)plan.work_bytes, 1));
    if (!work)
        return latest_status();
    TRY_CUFFT(cufft.cufftSetStream(plan.handle, cuda_stream()));
    TRY_CUFFT(cufft.cufftSetWorkArea(plan.handle, work));
    TRY_CUFFT(cufft.cufftXtExec(plan.handle, in->data, out->data,
                                inverse ? CUFFT_INVERSE : CUFFT_FORWARD));
    return STATUS_OK;
}
