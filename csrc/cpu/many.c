#include "cpu/many.h"

typedef struct {
    ArrayList arrays;
    PartTask task;
    const void *context;
    int64_t parts, small_total;
} Job;

// Each thread takes its share of a large array, as it does in other kernels, so the elements stay in
// one core's cache throughout a step. The small arrays are shared as if laid end to end.
static bool is_large(int64_t count, int64_t parts) { return count / parts >= GRAIN; }

static Status run_parts(const void *context, int64_t first, int64_t last) {
    const Job *job = context;
    int64_t small_share = ceil_div(job->small_total, job->parts), passed = 0;
    for (int64_t i = 0; i < job->arrays.count; i++) {
        int64_t count = real_count(&job->arrays.items[i]);
        bool large = is_large(count, job->parts);
        int64_t share = large ? round_up(ceil_div(count, job->parts), 16) : small_share;
        int64_t before = large ? 0 : passed;
        int64_t begin = max_int(first * share - before, 0);
        int64_t end = min_int(last * share - before, count);
        if (begin < end)
            TRY_STATUS(job->task(job->context, i, begin, end));
        passed += large ? 0 : count;
    }
    return STATUS_OK;
}

Status for_each_part(ArrayList arrays, int64_t grain, PartTask task, const void *context) {
    int64_t total = 0;
    for (int64_t i = 0; i < arrays.count; i++)
        total += real_count(&arrays.items[i]);
    Job job = {arrays, task, context, max_int(min_int(total / grain, available_threads()), 1), 0};
    for (int64_t i = 0; i < arrays.count; i++) {
        int64_t count = real_count(&arrays.items[i]);
        job.small_total += is_large(count, job.parts) ? 0 : count;
    }
    return parallel_for(job.parts, 1, run_parts, &job);
}
