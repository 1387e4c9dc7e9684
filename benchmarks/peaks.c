// Measures what the machine can do with all its threads. limits.py compiles and runs this.
//     peaks [BYTES ...]
// prints float32 operations per second, then bytes per second over a working set of each size.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64, CHAINS = 24 };
#elif defined(__AVX__)
enum { VECTOR_BYTES = 32, CHAINS = 12 };
#elif defined(__aarch64__)
enum { VECTOR_BYTES = 16, CHAINS = 24 };
#else
enum { VECTOR_BYTES = 16, CHAINS = 12 };
#endif

enum { MULTIPLY_ADDS = 1 << 18, TRAFFIC = 16 << 20, STREAMS = 4 };

typedef float Vector __attribute__((vector_size(VECTOR_BYTES)));

// Each job returns a value that depends on all its work, and has `count` vectors at `data`.
typedef float (*Job)(Vector *data, long count);

// Enough independent chains to hide the latency of a multiply-add.
static float multiply_add(Vector *data, long count) {
    Vector sums[CHAINS], factor = data[count - 1];
    memcpy(sums, data, sizeof sums);
    for (long i = 0; i < MULTIPLY_ADDS; i++) {
#pragma GCC unroll 24
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] = sums[chain] * factor + factor;
    }
    for (int chain = 1; chain < CHAINS; chain++)
        sums[0] += sums[chain];
    return sums[0][0] + sums[0][VECTOR_BYTES / sizeof(float) - 1];
}

static float read_all(Vector *data, long count) {
    Vector sums[STREAMS] = {0};
    for (long i = 0, length = count / STREAMS; i < length; i++) {
#pragma GCC unroll 4
        for (int stream = 0; stream < STREAMS; stream++)
            sums[stream] += data[stream * length + i];
    }
    for (int stream = 1; stream < STREAMS; stream++)
        sums[0] += sums[stream];
    return sums[0][0] + sums[0][VECTOR_BYTES / sizeof(float) - 1];
}

static float copy_half(Vector *data, long count) {
    memcpy(data + count / 2, data, count / 2 * sizeof(Vector));
    return data[count - 1][0];
}

// The best time for every thread to do `job` once, on `count` vectors of its own. Trials are short
// and go on for `duration`, so that some escape a shared machine's other load.
static double best_seconds(Job job, long count, long repeats, double duration) {
    double best = 1e9, spent = 0;
#pragma omp parallel
    {
        Vector *data = aligned_alloc(sizeof(Vector), count * sizeof(Vector));
        if (!data)
            exit(EXIT_FAILURE);
        for (long i = 0; i < count; i++)
            data[i] = (Vector){0} + 0.5f;
        volatile Job opaque = job; // so that no repeat is optimised away
        while (spent < duration) {
#pragma omp barrier
            double start = omp_get_wtime();
            for (long i = 0; i < repeats; i++)
                opaque(data, count);
#pragma omp barrier
#pragma omp master
            {
                double seconds = (omp_get_wtime() - start) / (double)repeats;
                spent += seconds * (double)repeats;
                best = seconds < best ? seconds : best;
            }
#pragma omp barrier
        }
        free(data);
    }
    return best;
}

int main(int argc, char **argv) {
    long threads = omp_get_max_threads(), lanes = VECTOR_BYTES / sizeof(float);
    double operations = 2.0 * MULTIPLY_ADDS * CHAINS * (double)(lanes * threads);
    printf("%g\n", operations / best_seconds(multiply_add, CHAINS, 1, 1));
    for (int i = 1; i < argc; i++) {
        long count = (strtol(argv[i], NULL, 10) / threads / VECTOR_BYTES / STREAMS + 1) * STREAMS;
        long bytes = count * VECTOR_BYTES * threads, repeats = TRAFFIC / bytes + 1;
        double read = best_seconds(read_all, count, repeats, 0.08);
        double copy = best_seconds(copy_half, count, repeats, 0.08);
        printf("%g\n", (double)bytes / (read < copy ? read : copy));
    }
    return 0;
}
