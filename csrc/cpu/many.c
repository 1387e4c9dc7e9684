#include "cpu/many.h"

typedef struct {
    ArrayList arrays;
    PartTask task;
    const void *context;
} Job;

static Status run_range(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    for (int64_t i = 0; i < job->arrays.count && end > 0; i++) {
        int64_t count = real_count(&job->arrays.items[i]);
        if (max_int(begin, 0) < count)
            TRY_STATUS(job->task(job->context, i, max_int(begin, 0), min_int(end, count)));
        begin -= count;
        end -= count;
    }
    return STATUS_OK;
}

Status for_each_part(ArrayList arrays, int64_t grain, PartTask task, const void *context) {
    int64_t total = 0;
    for (int64_t i = 0; i < arrays.count; i++)
        total += real_count(&arrays.items[i]);
    return parallel_for(total, grain, run_range, &(Job){arrays, task, context});
}
