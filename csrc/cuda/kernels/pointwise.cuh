// The kernel around a pointwise body. The including file defines:
//     EACH_INPUT(X)   X(i, type) for each input, whose type is `undefined` if it is a CPU number
//     MASKS           a bit for each input that the body takes as bool
//     COMPUTE(fault)  the result, from INPUT(i) and NUMBER(i)
typedef T0 Value;
typedef T1 Common;
typedef T2 Output;
enum { ROUNDED = N0, WIDTH = N1 }; // a bit for each input that goes by way of Common; a pack's size

#define PLUS_ONE(i, Stored) +1
enum { OPERANDS = 1 EACH_INPUT(PLUS_ONE) };

template <class T> INLINE T number_as(const Number &number) {
    T value;
    memcpy(&value, &number, sizeof value);
    return value;
}

// Input I of N neighbouring elements, as the body takes it.
template <int I, class Stored, int N>
INLINE auto load_input(const PointwiseArguments &a, char *at) {
    auto prepare = [](auto x) {
        if constexpr (MASKS >> I & 1)
            return convert<bool>(x);
        else if constexpr (ROUNDED >> I & 1)
            return convert<Value>(convert<Common>(x));
        else
            return convert<Value>(x);
    };
    using Prepared = decltype(prepare(Value{}));
    Pack<Prepared, N> values;
    if constexpr (is_same<Stored, undefined>) {
        for (int j = 0; j < N; j++)
            values[j] = number_as<Prepared>(a.given[I]);
    } else if (N == 1 || a.walk.strides[0][I + 1] == 0) {
        Prepared value = prepare(*(const Stored *)at);
        for (int j = 0; j < N; j++)
            values[j] = value;
    } else {
        Pack<Stored, N> stored = *(const Pack<Stored, N> *)at;
        for (int j = 0; j < N; j++)
            values[j] = prepare(stored[j]);
    }
    return values;
}

#define LOAD(i, Stored) auto input##i = load_input<i, Stored, N>(a, data[i + 1]);
#define INPUT(i) input##i[j]
#define NUMBER(i) number_as<Value>(a.numbers[i])

template <int N> INLINE void compute_elements(const PointwiseArguments &a, uint32_t index) {
    char *data[OPERANDS];
    locate(a.walk, index, data);
    EACH_INPUT(LOAD)
    Pack<Output, N> results;
    bool fault = false;
#pragma unroll
    for (int j = 0; j < N; j++)
        results[j] = convert<Output>(COMPUTE(&fault));
    if constexpr (N == 1)
        *(Output *)data[0] = results[0];
    else
        *(Pack<Output, N> *)data[0] = results;
    if (fault)
        report_fault(a.fault_slot, a.fault_code);
}

GLOBAL(pointwise, PointwiseArguments) {
    uint32_t thread = blockIdx.x * POINTWISE_THREADS + threadIdx.x;
    if (WIDTH > 1 && thread < a.packs)
        compute_elements<WIDTH>(a, thread * WIDTH);
    else if (thread < a.threads)
        compute_elements<1>(a, thread + a.packs * (WIDTH - 1));
}
