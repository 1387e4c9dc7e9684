// A team's passes over a row. Each pass goes in rounds, in which a thread holds a few packs. A row
// that takes one round is read from memory only once, however many passes there are.
#pragma once

#include "cuda/kernels/teams.cuh"

template <int WIDTH, class Index> struct Row {
    static constexpr int HELD = PACKS_HELD(WIDTH);

    // The row of one operand.
    template <class T> struct Of {
        const T *data;
        Loaded<T, WIDTH> packs[HELD];
        Arithmetic<T> operator()(int k, int j) const { return convert<Arithmetic<T>>(packs[k][j]); }
    };

    Index first, gap;     // this thread's first element, and the distance between its packs
    Index length, stride; // only a WIDTH of 1 allows a stride
    bool resident = false;

    Row(const Team &team, Index length, Index stride = 1)
        : first(team.member * WIDTH), gap(team.size * WIDTH), length(length), stride(stride) {}

    Index offset(Index at) const { return WIDTH == 1 ? at * stride : at; }

    // Calls visit(k, at) for each pack of a round: the k-th that is held starts at element `at`.
    template <class Visit> void each_pack(Index start, Visit visit) const {
        FOR_UNROLLED (k, HELD)
            if (start + k * gap < length)
                visit(k, start + k * gap);
    }

    // Calls visit(start) for each round, with its packs of the operands loaded. All passes must name
    // the same operands.
    template <class Visit, class... Operands> void each_round(Visit visit, Operands &...operands) {
        for (Index start = first; start < length; start += HELD * gap) {
            if (!resident)
                each_pack(start, [&](int k, Index at) {
                    ((operands.packs[k] = pack_at<WIDTH>(operands.data + offset(at))), ...);
                });
            visit(start);
        }
        resident = length <= HELD * gap;
    }

    template <class Visit, class... Operands> void pass(Visit visit, Operands &...operands) {
        each_round([&](Index start) { each_pack(start, visit); }, operands...);
    }
};
