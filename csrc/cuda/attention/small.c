// Small attention in one launch, and its derivative in two, where matrix products and the copies
// around them take about twenty. It computes in float32, and always gives the same bits.
#include "generated/cuda/attention/small.h"

#include "core/switches.h"
#include "cuda/attention/job.h"
#include "cuda/kernels/small_attention.h"
#include "cuda/staging.h"

enum { THREADS = 128, WIDEST_HEAD = 64, MOST_STEPS = 256 }; // a team takes its steps one by one

static bool has_whole_packs(const Array *array) {
    if (!array)
        return true;
    for (int d = 0; d < 3; d++)
        if (array->sizes[d] > 1 && array->strides[d] % PACK_ITEMS)
            return false;
    return array->strides[3] == 1 && array->sizes[3] % PACK_ITEMS == 0 &&
           array->sizes[3] <= WIDEST_HEAD &&
           (uintptr_t)array->data % (PACK_ITEMS * dtype_size(array->dtype)) == 0;
}

static bool is_small(const AttentionJob *job) {
    const int64_t *keys = job->key->sizes, *queries = job->query->sizes;
    int64_t steps = max_int(keys[2], job->grad ? queries[1] / keys[1] * queries[2] : 0);
    int64_t width = max_int(queries[3], job->value->sizes[3]);
    if (steps > MOST_STEPS || (double)product(queries, 0, 3) * (double)keys[2] * (double)width >
                                  switches.small_attention_work)
        return false;
    const Array *arrays[] = {job->query,      job->key,      job->value,     job->output,
                             job->grad_query, job->grad_key, job->grad_value};
    for (int i = 0; i < COUNT_OF(arrays); i++)
        if (!has_whole_packs(arrays[i]))
            return false;
    return true;
}

static RowSource source_of(const Array *array) {
    RowSource source = {.data = array ? array->data : NULL};
    if (array)
        copy_ints(source.strides, array->strides, 4);
    return source;
}

// A team for each row of `rows`.
static Status launch_teams(const char *function, const AttentionJob *job, const Array *rows,
                           const SmallAttentionArguments *a) {
    int64_t packs = ceil_div(max_int(a->width, a->value_width), (int64_t)TEAM_LANES * PACK_ITEMS);
    int64_t teams = rows->sizes[0] * rows->sizes[1] * round_up(rows->sizes[2], WARP_TEAMS);
    Program program = {"small_attention",
                       function,
                       {job->query->dtype, job->mask ? job->mask->dtype : DTYPE_FLOAT32},
                       {(int32_t)packs}};
    return cuda_launch(&program, GRID(ceil_div(teams * TEAM_LANES, THREADS)), THREADS, a);
}

Status attend_if_small(const AttentionJob *job, bool *done) {
    if (!(*done = is_small(job)))
        return STATUS_OK;
    const int64_t *sizes = job->query->sizes;
    SmallAttentionArguments arguments = {.query = source_of(job->query),
                                         .key = source_of(job->key),
                                         .value = source_of(job->value),
                                         .mask = source_of(job->mask),
                                         .kept = source_of(job->kept),
                                         .output = source_of(job->output),
                                         .statistics = source_of(job->statistics),
                                         .grad_query = source_of(job->grad_query),
                                         .grad_key = source_of(job->grad_key),
                                         .grad_value = source_of(job->grad_value),
                                         .batches = (int32_t)sizes[0],
                                         .heads = (int32_t)sizes[1],
                                         .key_heads = (int32_t)job->key->sizes[1],
                                         .queries = (int32_t)sizes[2],
                                         .keys = (int32_t)job->key->sizes[2],
                                         .width = (int32_t)sizes[3],
                                         .value_width = (int32_t)job->value->sizes[3],
                                         .causal = job->settings.causal,
                                         .scale = (float)job->settings.scale,
                                         .kept_scale = (float)job->settings.kept_scale};
    if (!job->grad)
        return launch_teams("attend", job, job->query, &arguments);
    STAGED(grad);
    STAGED(summaries);
    if (!has_whole_packs(job->grad)) {
        TRY_STATUS(stage_new(&grad, array_shape(job->grad), job->grad->dtype, NULL));
        TRY_STATUS(cuda_copy(&grad.array, job->grad));
    }
    TRY_STATUS(
        stage_new(&summaries, INTS(sizes[0], sizes[1], sizes[2], PACK_ITEMS), DTYPE_FLOAT32, NULL));
    arguments.grad = source_of(grad.memory ? &grad.array : job->grad);
    arguments.summaries = source_of(&summaries.array);
    TRY_STATUS(launch_teams("differentiate_queries", job, job->query, &arguments));
    return launch_teams("differentiate_keys", job, job->key, &arguments);
}
