// Computes a cuDNN graph one operation at a time, in double precision.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "descriptor.h"

using Index = std::array<int64_t, 5>;

// A tensor of lower rank ends with dimensions of size 1.
inline Index padded(const std::vector<int64_t> &items, int64_t filler) {
    Index index;
    index.fill(filler);
    std::copy(items.begin(), items.end(), index.begin());
    return index;
}

template <class F> void for_each_index(const Index &sizes, F visit) {
    for (Index i = {}; i[0] < sizes[0];) {
        visit(i);
        for (int d = 4; ++i[d] == sizes[d] && d > 0; d--)
            i[d] = 0;
    }
}

// float16, bfloat16 and TF32, by the widths of their fields.
struct SmallFloat {
    int exponent, fraction;

    int least() const { return 2 - (1 << (exponent - 1)); }
    int infinite() const { return ((1 << exponent) - 1) << fraction; }

    double decode(int bits) const {
        int magnitude = bits & ((1 << (exponent + fraction)) - 1);
        int level = std::max((magnitude >> fraction) - 1, 0);
        double x = magnitude >= infinite()
                       ? (magnitude == infinite() ? INFINITY : NAN)
                       : std::ldexp(magnitude - (level << fraction), least() + level - fraction);
        return magnitude == bits ? x : -x;
    }

    int encode(double x) const {
        int sign = std::signbit(x) << (exponent + fraction);
        if (!std::isfinite(x))
            return sign | (infinite() + std::isnan(x));
        int level = x ? std::max(std::ilogb(x) - least(), 0) : 0;
        int steps = (int)std::nearbyint(std::ldexp(std::abs(x), fraction - least() - level));
        return sign | std::min((level << fraction) + steps, infinite());
    }
};

constexpr SmallFloat HALF = {5, 10}, BFLOAT = {8, 7}, TF32 = {8, 10};

struct TensorLayout {
    int64_t id;
    cudnnDataType_t type;
    Index sizes, strides;

    explicit TensorLayout(const Descriptor &d)
        : id(d.one<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID)),
          type(d.one<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE)),
          sizes(padded(d.list<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS), 1)),
          strides(padded(d.list<int64_t>(CUDNN_ATTR_TENSOR_STRIDES), 0)) {}

    bool is_small() const { return type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16; }
    SmallFloat format() const { return type == CUDNN_DATA_HALF ? HALF : BFLOAT; }

    int64_t offset(const Index &i) const {
        int64_t sum = 0;
        for (int d = 0; d < 5; d++)
            sum += i[d] * strides[d];
        return sum;
    }

    int64_t extent() const {
        return offset({sizes[0] - 1, sizes[1] - 1, sizes[2] - 1, sizes[3] - 1, sizes[4] - 1}) + 1;
    }

    size_t bytes() const { return extent() * (is_small() ? 2 : type == CUDNN_DATA_DOUBLE ? 8 : 4); }
};

// Its numbers lie as the strides say, so that a reshape only reads them in another way.
struct Values : TensorLayout {
    std::vector<double> items;

    explicit Values(const Descriptor &d) : TensorLayout(d), items(extent()) {}
    double &operator[](const Index &i) { return items[offset(i)]; }

    // The element that stands for an index of a larger tensor: broadcast, or shared by heads.
    double &shared(Index i, const Index &larger) {
        for (int d = 0; d < 5; d++)
            i[d] = i[d] * sizes[d] / larger[d];
        return (*this)[i];
    }
};

class Evaluation {
  public:
    Evaluation(std::map<int64_t, void *> data, bool tf32) : data(std::move(data)), tf32(tf32) {}

    void run(const Descriptor &op) {
#define CONVOLUTION(KIND, x, w, y, written)                                                        \
    convolve(op.part(CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_CONV_DESC),                         \
             {&op.part(CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_##x),                             \
              &op.part(CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_##w),                             \
              &op.part(CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_##y)},                            \
             written, number(op, CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_ALPHA),                 \
             number(op, CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_BETA))
        switch (op.type) {
        case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
            return CONVOLUTION(BWD_DATA, DX, W, DY, 0);
        case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR:
            return CONVOLUTION(BWD_FILTER, X, DW, DY, 1);
        case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
            return CONVOLUTION(FORWARD, X, W, Y, 2);
        case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR: return pointwise(op);
        case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR: return matmul(op);
        case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR: return reduce(op);
        case CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR: return reshape(op);
        default: throw std::invalid_argument("an unknown operation");
        }
    }

  private:
    std::map<int64_t, void *> data;
    bool tf32;
    std::map<int64_t, Values> known;

    static void expect(bool condition, const char *what) {
        if (!condition)
            throw std::invalid_argument(what);
    }

    static double number(const Descriptor &d, int name) {
        return d.values.at(name).size() == 8 ? d.one<double>(name) : d.one<float>(name);
    }

    Values &read(const Descriptor &tensor) {
        auto [entry, is_new] = known.try_emplace(TensorLayout(tensor).id, tensor);
        Values &v = entry->second;
        const void *from = is_new ? data.at(v.id) : nullptr;
        for (size_t i = 0; is_new && i < v.items.size(); i++)
            v.items[i] = v.is_small()                  ? v.format().decode(((uint16_t *)from)[i])
                         : v.type == CUDNN_DATA_DOUBLE ? ((double *)from)[i]
                         : tf32 ? TF32.decode(TF32.encode(((float *)from)[i]))
                                : ((float *)from)[i];
        return v;
    }

    void write(Values v) {
        void *to = data.count(v.id) ? data[v.id] : nullptr;
        for_each_index(v.sizes, [&](const Index &i) {
            int bits = v.is_small() ? v.format().encode(v[i]) : 0;
            if (v.type != CUDNN_DATA_DOUBLE)
                v[i] = v.is_small() ? v.format().decode(bits) : (float)v[i];
            if (to && v.is_small())
                ((uint16_t *)to)[v.offset(i)] = (uint16_t)bits;
            else if (to && v.type == CUDNN_DATA_DOUBLE)
                ((double *)to)[v.offset(i)] = v[i];
            else if (to)
                ((float *)to)[v.offset(i)] = (float)v[i];
        });
        expect(known.emplace(v.id, std::move(v)).second, "a tensor is written after its use");
    }

    void convolve(const Descriptor &window, std::array<const Descriptor *, 3> tensors, int written,
                  double alpha, double beta) {
        expect(alpha == 1 && beta == 0 &&
                   window.one<int>(CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CROSS_CORRELATION,
               "not a plain cross-correlation");
        Values result(*tensors[written]);
        auto operand = [&](int i) -> Values & { return i == written ? result : read(*tensors[i]); };
        Values &x = operand(0), &w = operand(1), &y = operand(2);
        auto setting = [&](int name, int filler) {
            return padded(window.list<int64_t>(name), filler);
        };
        Index stride = setting(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, 1);
        Index dilation = setting(CUDNN_ATTR_CONVOLUTION_DILATIONS, 1);
        Index before = setting(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, 0);
        Index after = setting(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, 0);
        for (int d = 0; d < 3; d++) {
            int64_t room =
                x.sizes[2 + d] + before[d] + after[d] - (w.sizes[2 + d] - 1) * dilation[d];
            expect(y.sizes[2 + d] == (room - 1) / stride[d] + 1, "a wrong size of output");
        }
        int64_t channels = w.sizes[1], filters = w.sizes[0] / (x.sizes[1] / channels);
        for_each_index(y.sizes, [&](const Index &out) {
            for_each_index({1, 1, w.sizes[2], w.sizes[3], w.sizes[4]}, [&](Index tap) {
                Index in = {out[0], out[1] / filters * channels};
                for (int d = 2; d < 5; d++) {
                    in[d] = out[d] * stride[d - 2] - before[d - 2] + tap[d] * dilation[d - 2];
                    if (in[d] < 0 || in[d] >= x.sizes[d])
                        return;
                }
                tap[0] = out[1];
                double *terms[] = {&x[in], &w[tap], &y[out]};
                for (int64_t c = 0; c < channels; c++) {
                    *terms[written] += *terms[(written + 1) % 3] * *terms[(written + 2) % 3];
                    terms[0] += x.strides[1], terms[1] += w.strides[1];
                }
            });
        });
        write(std::move(result));
    }

    void pointwise(const Descriptor &op) {
        const Descriptor &function = op.part(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR);
        auto mode = function.one<cudnnPointwiseMode_t>(CUDNN_ATTR_POINTWISE_MODE);
        auto operand = [&](int name) { return op.has(name) ? &read(op.part(name)) : nullptr; };
        Values *first = operand(CUDNN_ATTR_OPERATION_POINTWISE_XDESC);
        Values *second = operand(CUDNN_ATTR_OPERATION_POINTWISE_BDESC);
        Values *choice = operand(CUDNN_ATTR_OPERATION_POINTWISE_TDESC);
        Values out(op.part(CUDNN_ATTR_OPERATION_POINTWISE_YDESC));
        int64_t axis = mode == CUDNN_POINTWISE_GEN_INDEX
                           ? function.one<int64_t>(CUDNN_ATTR_POINTWISE_AXIS)
                           : 0;
        auto compute = [&](const Index &i) -> double {
            double x = first->shared(i, out.sizes), b = second ? second->shared(i, out.sizes) : NAN;
            switch (mode) {
            case CUDNN_POINTWISE_ADD: return x + b;
            case CUDNN_POINTWISE_SUB: return x - b;
            case CUDNN_POINTWISE_MUL: return x * b;
            case CUDNN_POINTWISE_DIV: return x / b;
            case CUDNN_POINTWISE_EXP: return std::exp(x);
            case CUDNN_POINTWISE_LOG: return std::log(x);
            case CUDNN_POINTWISE_IDENTITY: return x;
            case CUDNN_POINTWISE_CMP_GE: return x >= b;
            case CUDNN_POINTWISE_GEN_INDEX: return (double)i.at(axis);
            case CUDNN_POINTWISE_BINARY_SELECT: return choice->shared(i, out.sizes) ? x : b;
            default: throw std::invalid_argument("an unknown pointwise mode");
            }
        };
        for_each_index(out.sizes, [&](const Index &i) { out[i] = compute(i); });
        write(std::move(out));
    }

    void matmul(const Descriptor &op) {
        Values &a = read(op.part(CUDNN_ATTR_OPERATION_MATMUL_ADESC));
        Values &b = read(op.part(CUDNN_ATTR_OPERATION_MATMUL_BDESC));
        Values out(op.part(CUDNN_ATTR_OPERATION_MATMUL_CDESC));
        expect(a.sizes[3] == b.sizes[2] && a.sizes[2] == out.sizes[2] && b.sizes[3] == out.sizes[3],
               "matrices that cannot be multiplied");
        for_each_index(out.sizes, [&](const Index &i) {
            const double *row = &a.shared({i[0], i[1], i[2]}, out.sizes);
            const double *column = &b.shared({i[0], i[1], 0, i[3]}, out.sizes);
            double &sum = out[i];
            for (int64_t k = 0; k < a.sizes[3]; k++)
                sum += row[k * a.strides[3]] * column[k * b.strides[2]];
        });
        write(std::move(out));
    }

    void reduce(const Descriptor &op) {
        bool is_sum =
            op.part(CUDNN_ATTR_OPERATION_REDUCTION_DESC).one<int>(CUDNN_ATTR_REDUCTION_OPERATOR) ==
            CUDNN_REDUCE_TENSOR_ADD;
        Values &x = read(op.part(CUDNN_ATTR_OPERATION_REDUCTION_XDESC));
        Values out(op.part(CUDNN_ATTR_OPERATION_REDUCTION_YDESC));
        std::fill(out.items.begin(), out.items.end(), is_sum ? 0 : -INFINITY);
        for_each_index(x.sizes, [&](const Index &i) {
            double &total = out.shared(i, x.sizes);
            total = is_sum ? total + x[i] : std::max(total, x[i]);
        });
        write(std::move(out));
    }

    void reshape(const Descriptor &op) {
        Values out(op.part(CUDNN_ATTR_OPERATION_RESHAPE_YDESC));
        const Values &x = read(op.part(CUDNN_ATTR_OPERATION_RESHAPE_XDESC));
        expect(x.items.size() == out.items.size(), "a reshape to another extent");
        out.items = x.items;
        write(std::move(out));
    }
};
