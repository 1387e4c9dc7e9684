// Draws each element with the rejection sampler N0.
#define MOST_THREADS REJECTION_THREADS
#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/rejection.h"

// An element needs an unknown number of blocks. Their number goes above its index in the counter.
struct Source {
    Ticket ticket;
    uint64_t item;
};

INLINE Words next_words(Source *source) {
    return philox(source->ticket, source->item += (uint64_t)1 << 44);
}

INLINE double uniform_from(Source *source) { return open_unit<double>(next_words(source), 0); }

INLINE double normal_from(Source *source) {
    Words words = next_words(source);
    double sine, cosine;
    sincospi(2 * unit<double>(words, 1), &sine, &cosine);
    return mt_sqrt(-2 * mt_log(open_unit<double>(words, 0))) * cosine;
}

#include "math/scalar/samplers.h"

GLOBAL(draw_each, RejectionArguments) {
    FOR_EACH_ITEM (i, a.numel) {
        Source source = {a.ticket, (uint64_t)i};
        a.out[i] = sample_with(&source, (Sampler)N0, a.first[i], a.second[i]);
    }
}
