// Sums and scans within a team. They combine in a fixed order, so every run gives the same bits.
#pragma once

#include "cuda/kernels/packs.cuh"
#include "cuda/kernels/teams.h"

template <class T> INLINE T smaller(T a, T b) { return b < a ? b : a; }
template <class T> INLINE T larger(T a, T b) { return b > a ? b : a; }

// Two sums that are carried together.
template <class T> struct Pair {
    T first, second;
    Pair operator+(Pair other) const { return {first + other.first, second + other.second}; }
};

template <class T> struct Scanned {
    T before, total; // of the members before this one, and of all
};

// One thread's view of its team. Every thread of the block must take
// part in `total`, `sum` and `scan`, even if its team has no work.
struct Team {
    int size, spacing;
    int member;      // this thread's number in its team
    int slot, slots; // the team's number in its block, and how many there are

    explicit Team(Teams teams) : size(1 << teams.size_bits), spacing(1 << teams.spacing_bits) {
        int thread = threadIdx.x;
        member = thread >> teams.spacing_bits & (size - 1);
        slot = spacing > 1 ? thread & (spacing - 1) : thread >> teams.size_bits;
        slots = blockDim.x >> teams.size_bits;
    }

    template <class T, class Combine> T total(T value, Combine combine) const {
        for (int step = spacing; step < smaller(size * spacing, 32); step *= 2)
            value = combine(value, shuffle_xor(value, step));
        across_warps(
            value, [&](T part, bool first, bool) { value = first ? part : combine(value, part); });
        return value;
    }

    template <class T> T sum(T value) const {
        return total(value, [](T a, T b) { return a + b; });
    }

    template <class T, class Combine> Scanned<T> scan(T value, T identity, Combine combine) const {
        T before = identity, earlier_warps = identity;
        for (int step = spacing; step < smaller(size * spacing, 32); step *= 2) {
            T other = shuffle_xor(value, step);
            if (threadIdx.x & step)
                before = combine(other, before);
            value = combine(value, other);
        }
        across_warps(value, [&](T part, bool first, bool own) {
            if (own && !first)
                earlier_warps = value;
            value = first ? part : combine(value, part);
        });
        return {combine(earlier_warps, before), value};
    }

  private:
    // If the team spans several warps, calls visit(value, is the first, is ours) for each in order.
    template <class T, class Visit> void across_warps(T value, Visit visit) const {
        int step = larger(spacing, 32), span = size * spacing;
        if (span <= step)
            return;
        T *values = meeting_place<T>();
        int thread = threadIdx.x, first = thread & ~(span - step);
        values[thread] = value;
        __syncthreads();
        for (int other = first; other < first + span; other += step)
            visit(values[other], other == first, other == thread);
        __syncthreads();
    }

    template <class T> static T *meeting_place() {
        __shared__ T values[MOST_THREADS];
        return values;
    }
};

// A thread's place in a Split. A team beyond the last unit has no steps.
template <class Index> struct Share {
    Team team;
    int part;
    Index unit, begin, end;
    bool active, leads;

    explicit Share(const Split &split) : team(split.teams) {
        // Neighbouring blocks take neighbouring units, so that columns are read a row at a time.
        unsigned tiles = gridDim.x / split.parts;
        part = blockIdx.x / tiles;
        unit = Index(blockIdx.x - part * tiles) * team.slots + team.slot;
        active = unit < Index(split.units);
        leads = active && team.member == 0;
        begin = part * Index(split.share);
        end = active ? smaller(begin + Index(split.share), Index(split.steps)) : begin;
    }

    // Calls use(step, load(step)) for this thread's steps, with BATCH loads in flight.
    template <int BATCH, class Load, class Use> void each_step(Load load, Use use) const {
        each_step<BATCH>(load, use, [] {});
    }

    template <int BATCH, class Load, class Use, class After>
    void each_step(Load load, Use use, After after_batch) const {
        for (Index start = begin + team.member; start < end; start += BATCH * team.size) {
            decltype(load(start)) loaded[BATCH];
            FOR_UNROLLED (k, BATCH)
                if (start + k * team.size < end)
                    loaded[k] = load(start + k * team.size);
            FOR_UNROLLED (k, BATCH)
                if (start + k * team.size < end)
                    use(start + k * team.size, loaded[k]);
            after_batch();
        }
    }
};
