// cuFFT as a plain DFT in the basic data layout, which checks the documented rules.
// library: libcufft.so.12
#include <cufftXt.h>

#include <algorithm>
#include <complex>
#include <cstdint>
#include <cstring>
#include <map>
#include <vector>

#include "standin.h"

namespace {

using Number = std::complex<double>;

struct Plan {
    int device = -1;
    bool made = false, allocates = true;
    std::vector<long long> lengths;
    long long batch = 0;
    cudaDataType from = CUDA_C_32F, to = CUDA_C_32F;
    cudaStream_t stream = nullptr;
    void *work = nullptr;
};

constexpr size_t WORK_BYTES = 1000, MOST_PLANS = 1023;
std::map<cufftHandle, Plan> plans;
cufftHandle last_handle;

bool is_real(cudaDataType type) { return type == CUDA_R_32F || type == CUDA_R_64F; }
bool is_double(cudaDataType type) { return type == CUDA_R_64F || type == CUDA_C_64F; }
size_t complex_bytes(cudaDataType type) { return is_double(type) ? 16 : 8; }

long long row_count(const Plan &plan) {
    long long count = plan.batch;
    for (size_t d = 0; d + 1 < plan.lengths.size(); d++)
        count *= plan.lengths[d];
    return count;
}

// The complex side of a real transform has half rows.
long long row_length(const Plan &plan, cudaDataType side) {
    bool half = !is_real(side) && plan.from != plan.to;
    return half ? plan.lengths.back() / 2 + 1 : plan.lengths.back();
}

size_t bytes_of(const Plan &plan, cudaDataType side) {
    return row_count(plan) * row_length(plan, side) * complex_bytes(side) / (is_real(side) ? 2 : 1);
}

Number load(const void *data, cudaDataType type, long long i) {
    auto part = [&](long long j) {
        return is_double(type) ? static_cast<const double *>(data)[j]
                               : static_cast<const float *>(data)[j];
    };
    return is_real(type) ? Number(part(i)) : Number(part(2 * i), part(2 * i + 1));
}

void store(void *data, cudaDataType type, long long i, Number value) {
    int parts = is_real(type) ? 1 : 2;
    for (int j = 0; j < parts; j++) {
        double part = j ? value.imag() : value.real();
        if (is_double(type))
            static_cast<double *>(data)[parts * i + j] = part;
        else
            static_cast<float *>(data)[parts * i + j] = static_cast<float>(part);
    }
}

void transform_axis(std::vector<Number> &values, long long length, long long stride, int sign) {
    std::vector<Number> roots(length), before = values;
    for (long long k = 0; k < length; k++)
        roots[k] = std::polar(1.0, sign * 2 * M_PI * k / length);
    for (size_t i = 0; i < values.size(); i++) {
        long long k = i / stride % length;
        values[i] = 0;
        for (long long j = 0; j < length; j++)
            values[i] += before[i + (j - k) * stride] * roots[j * k % length];
    }
}

void execute(const Plan &plan, void *input, void *output, int sign) {
    long long rows = row_count(plan), length = plan.lengths.back();
    long long given = row_length(plan, plan.from), kept = row_length(plan, plan.to);
    std::vector<Number> values(rows * length);
    for (long long row = 0; row < rows; row++) {
        for (long long k = 0; k < length; k++) {
            Number value = load(input, plan.from, row * given + (k < given ? k : length - k));
            if (is_real(plan.to) && 2 * k % length == 0 && value.imag() != 0)
                return standin::fault(CUDA_ERROR_LAUNCH_FAILED, "cuFFT: input is not Hermitian");
            values[row * length + k] = k < given ? value : std::conj(value);
        }
    }
    long long stride = 1;
    for (auto n = plan.lengths.rbegin(); n != plan.lengths.rend(); stride *= *n++)
        transform_axis(values, *n, stride, sign);
    for (long long row = 0; row < rows; row++)
        for (long long k = 0; k < kept; k++)
            store(output, plan.to, row * kept + k, values[row * length + k]);
    if (plan.work)
        std::memset(plan.work, 0xFF, WORK_BYTES);
    if (is_real(plan.to))
        std::memset(input, 0xFF, bytes_of(plan, plan.from));
}

} // namespace

cufftResult cufftCreate(cufftHandle *handle) {
    REQUIRE(plans.size() < MOST_PLANS, CUFFT_ALLOC_FAILED);
    *handle = ++last_handle;
    plans[*handle].device = standin::current_device();
    return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle handle) {
    REQUIRE(plans.count(handle), CUFFT_INVALID_PLAN);
    REQUIRE(plans[handle].device == standin::current_device(), CUFFT_INVALID_DEVICE);
    plans.erase(handle);
    return CUFFT_SUCCESS;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int automatic) {
    REQUIRE(plans.count(handle) && !plans[handle].made, CUFFT_INVALID_PLAN);
    plans[handle].allocates = automatic;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
    REQUIRE(plans.count(handle), CUFFT_INVALID_PLAN);
    plans[handle].stream = stream;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetWorkArea(cufftHandle handle, void *area) {
    REQUIRE(plans.count(handle) && plans[handle].made, CUFFT_INVALID_PLAN);
    plans[handle].work = area;
    return CUFFT_SUCCESS;
}

cufftResult cufftXtMakePlanMany(cufftHandle handle, int rank, long long *n, long long *inembed,
                                long long, long long, cudaDataType from, long long *onembed,
                                long long, long long, cudaDataType to, long long batch,
                                size_t *work_bytes, cudaDataType execution) {
    REQUIRE(plans.count(handle) && !plans[handle].made, CUFFT_INVALID_PLAN);
    REQUIRE(rank >= 1 && rank <= 3 && batch >= 1, CUFFT_INVALID_SIZE);
    REQUIRE(*std::min_element(n, n + rank) >= 1, CUFFT_INVALID_SIZE);
    REQUIRE(execution == (is_double(from) ? CUDA_C_64F : CUDA_C_32F), CUFFT_INVALID_TYPE);
    REQUIRE(is_double(from) == is_double(to), CUFFT_INVALID_TYPE);
    REQUIRE(from == execution || to == execution, CUFFT_INVALID_TYPE);
    REQUIRE(!inembed && !onembed && (rank == 1 || !is_real(to)), CUFFT_NOT_IMPLEMENTED); // here
    Plan &plan = plans[handle];
    plan.made = true;
    plan.lengths.assign(n, n + rank);
    plan.batch = batch;
    plan.from = from;
    plan.to = to;
    *work_bytes = WORK_BYTES;
    return CUFFT_SUCCESS;
}

cufftResult cufftXtExec(cufftHandle handle, void *input, void *output, int direction) {
    REQUIRE(plans.count(handle) && plans[handle].made, CUFFT_INVALID_PLAN);
    Plan plan = plans[handle];
    REQUIRE(plan.device == standin::current_device(), CUFFT_INVALID_DEVICE);
    REQUIRE(plan.allocates || standin::is_device_range(plan.work, WORK_BYTES), CUFFT_NO_WORKSPACE);
    REQUIRE(direction == CUFFT_FORWARD || direction == CUFFT_INVERSE, CUFFT_INVALID_VALUE);
    REQUIRE(standin::is_device_range(input, bytes_of(plan, plan.from)), CUFFT_INVALID_VALUE);
    REQUIRE(standin::is_device_range(output, bytes_of(plan, plan.to)), CUFFT_INVALID_VALUE);
    REQUIRE((uintptr_t(input) | uintptr_t(output)) % complex_bytes(plan.from) == 0,
            CUFFT_INVALID_VALUE);
    int sign = is_real(plan.from) ? CUFFT_FORWARD : is_real(plan.to) ? CUFFT_INVERSE : direction;
    CUresult queued = standin::enqueue(plan.stream, [=] { execute(plan, input, output, sign); });
    return queued == CUDA_SUCCESS ? CUFFT_SUCCESS : CUFFT_EXEC_FAILED;
}
