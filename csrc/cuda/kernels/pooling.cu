// Max and average pooling. In a backward pass each input gathers from the windows that cover it.
#include "cuda/kernels/pooling.h"

#define MOST_THREADS POOL_THREADS
#include "cuda/kernels/fold.cuh"
#include "cuda/kernels/strided.cuh"
#include "cuda/kernels/teams.cuh"

using Element = T0;
using Place = T1;
using Work = T2;
using Index = T3;
constexpr int WIDTH = N0, PASS = N1;
constexpr int FIRST_AXIS = N2; // the axes before it have sizes of 1
constexpr bool ADAPTIVE = N3;  // along some axis

struct Span {
    Index begin, end, step;
    Index padded; // for a window: how many taps lie in the input or its padding
};

struct Box {
    Span spans[WINDOW_AXES];

    // span_along(axis) gives the spans of the axes in use.
    template <class SpanAlong> explicit Box(SpanAlong span_along) {
        FOR_UNROLLED (d, WINDOW_AXES)
            spans[d] = d < FIRST_AXIS ? Span{0, 1, 1, 1} : span_along(d);
    }

    // Calls visit(position, coordinates) for each point, in an image of the given height and width.
    template <class Visit> void each(Index height, Index width, Visit visit) const {
        for (Index z = spans[0].begin; z < spans[0].end; z += spans[0].step)
            for (Index y = spans[1].begin; y < spans[1].end; y += spans[1].step)
                for (Index x = spans[2].begin; x < spans[2].end; x += spans[2].step) {
                    Index point[] = {z, y, x};
                    visit((z * height + y) * width + x, point);
                }
    }
};

// Part `index` of `whole` in `parts`, rounded outwards.
INLINE Span fraction(int64_t index, int64_t parts, int64_t whole) {
    return {Index(index * whole / parts), Index(((index + 1) * whole + parts - 1) / parts), 1, 0};
}

// The inputs that an output reads.
INLINE Box window_at(const PoolArguments &a, const Index *point) {
    return Box([&](int d) -> Span {
        const Axis &axis = a.axes[d];
        if (ADAPTIVE && axis.kernel == 0)
            return fraction(point[d], axis.output, axis.input);
        Index input = axis.input, padding = axis.padding, step = axis.dilation;
        Index begin = point[d] * Index(axis.stride) - padding;
        Index end = begin + (Index(axis.kernel) - 1) * step + 1;
        Index padded = smaller(end, input + padding) - begin;
        if (begin < 0)
            begin = step == 1 ? 0 : begin + (step - 1 - begin) / step * step;
        return {begin, smaller(end, input), step, padded};
    });
}

// The outputs whose windows reach over an input. With dilation, some may step over it.
INLINE Box covering(const PoolArguments &a, const Index *point) {
    return Box([&](int d) -> Span {
        const Axis &axis = a.axes[d];
        if (ADAPTIVE && axis.kernel == 0)
            return fraction(point[d], axis.input, axis.output);
        Index at = point[d] + Index(axis.padding);
        Index extent = (Index(axis.kernel) - 1) * Index(axis.dilation) + 1;
        Index begin = at < extent ? 0 : quotient(at - extent, a.strides[d]) + 1;
        return {begin, smaller(quotient(at, a.strides[d]) + 1, Index(axis.output)), 1, 0};
    });
}

INLINE Work divisor_of(const PoolArguments &a, const Box &window) {
    Work count = 1;
    FOR_UNROLLED (d, WINDOW_AXES) {
        const Span &span = window.spans[d];
        count *= a.averaging.count_padding ? span.padded : span.end - span.begin;
    }
    return a.averaging.divisor ? Work(a.averaging.divisor) : count;
}

// Where a thread's pack is.
struct Spot {
    Index offset;             // in `to`
    Index point[WINDOW_AXES]; // in its image
    Index start;              // in `from`, of the same image and channels
};

INLINE Loaded<Element, WIDTH> load(const PoolArguments &a, const Spot &spot, Index position) {
    return pack_at<WIDTH>(static_cast<const Element *>(a.from) +
                          (spot.start + position * Index(a.channels)));
}

INLINE void find_maxima(const PoolArguments &a, const Spot &spot, Work *best) {
    Index where[WIDTH];
    FOR_UNROLLED (j, WIDTH)
        where[j] = -1, best[j] = Fold<REDUCE_MAX, Work>::identity();
    window_at(a, spot.point).each(a.axes[1].input, a.axes[2].input, [&](Index position, Index *) {
        Loaded<Element, WIDTH> pack = load(a, spot, position);
        FOR_UNROLLED (j, WIDTH) {
            Work value = convert<Work>(pack[j]);
            if (value > best[j] || value != value || where[j] < 0)
                best[j] = value, where[j] = position;
        }
    });
    if (a.places)
        make_pack<WIDTH>(static_cast<Place *>(a.places) + spot.offset,
                         [&](int j) { return where[j]; });
}

INLINE void average(const PoolArguments &a, const Spot &spot, Work *sums) {
    Box window = window_at(a, spot.point);
    window.each(a.axes[1].input, a.axes[2].input, [&](Index position, Index *) {
        Loaded<Element, WIDTH> pack = load(a, spot, position);
        FOR_UNROLLED (j, WIDTH)
            sums[j] += convert<Work>(pack[j]);
    });
    Work divisor = divisor_of(a, window);
    FOR_UNROLLED (j, WIDTH)
        sums[j] = divisor == -1 ? -sums[j] : sums[j] / divisor;
}

INLINE void gather_from_maxima(const PoolArguments &a, const Spot &spot, Work *sums) {
    Index own = (spot.point[0] * Index(a.axes[1].input) + spot.point[1]) * Index(a.axes[2].input) +
                spot.point[2];
    const Place *places = static_cast<const Place *>(a.places) + spot.start;
    covering(a, spot.point).each(a.axes[1].output, a.axes[2].output, [&](Index position, Index *) {
        Loaded<Place, WIDTH> where = pack_at<WIDTH>(places + position * Index(a.channels));
        Loaded<Element, WIDTH> grad = load(a, spot, position);
        FOR_UNROLLED (j, WIDTH)
            sums[j] += where[j] == own ? convert<Work>(grad[j]) : 0;
    });
}

INLINE void gather_from_averages(const PoolArguments &a, const Spot &spot, Work *sums) {
    covering(a, spot.point)
        .each(a.axes[1].output, a.axes[2].output, [&](Index position, Index *point) {
            Loaded<Element, WIDTH> grad = load(a, spot, position);
            Work share = 1 / divisor_of(a, window_at(a, point));
            FOR_UNROLLED (j, WIDTH)
                sums[j] += convert<Work>(grad[j]) * share;
        });
}

GLOBAL(pool, PoolArguments) {
    Index rest = Index(blockIdx.x) * POOL_THREADS + threadIdx.x;
    if (rest >= Index(a.threads))
        return;
    Spot spot = {rest * WIDTH};
    Index channel = take_digit(rest, a.packs) * WIDTH, volume = 1;
    FOR_UNROLLED (back, WINDOW_AXES - FIRST_AXIS) {
        int d = WINDOW_AXES - 1 - back;
        spot.point[d] = take_digit(rest, a.sizes[d]);
        volume *=
            Index(PASS == POOL_MAX || PASS == POOL_AVERAGE ? a.axes[d].input : a.axes[d].output);
    }
    spot.start = rest * volume * Index(a.channels) + channel;

    Work results[WIDTH] = {};
    if constexpr (PASS == POOL_MAX)
        find_maxima(a, spot, results);
    else if constexpr (PASS == POOL_AVERAGE)
        average(a, spot, results);
    else if constexpr (PASS == POOL_MAX_BACKWARD)
        gather_from_maxima(a, spot, results);
    else
        gather_from_averages(a, spot, results);
    if (a.to)
        make_pack<WIDTH>(static_cast<Element *>(a.to) + spot.offset,
                         [&](int j) { return results[j]; });
}
