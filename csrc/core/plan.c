#include "core/plan.h"

void plan_swap_dims(Plan *plan, int a, int b) {
    int64_t size = plan->sizes[a];
    plan->sizes[a] = plan->sizes[b];
    plan->sizes[b] = size;
    for (int i = 0; i < plan->count; i++) {
        int64_t stride = plan->strides[a][i];
        plan->strides[a][i] = plan->strides[b][i];
        plan->strides[b][i] = stride;
    }
}

static bool continues(const Plan *plan, int inner, int outer) {
    for (int i = 0; i < plan->count; i++)
        if (plan->strides[outer][i] != plan->strides[inner][i] * plan->sizes[inner])
            return false;
    return true;
}

static void merge_dims(Plan *plan) {
    int kept = 0;
    for (int d = 1; d < plan->ndim; d++) {
        if (continues(plan, kept, d))
            plan->sizes[kept] *= plan->sizes[d];
        else if (++kept != d)
            plan_swap_dims(plan, kept, d);
    }
    plan->ndim = (int)min_int(plan->ndim, kept + 1);
}

void plan_init(Plan *plan, PlanOrder order, int count, const Array *const *operands) {
    const Array *first = operands[0];
    plan->count = count;
    plan->numel = first->numel;
    plan->ndim = 0;
    for (int i = 0; i < count; i++) {
        plan->data[i] = operands[i]->data;
        plan->dtypes[i] = operands[i]->dtype;
    }
    for (int back = 1; back <= first->ndim; back++) {
        if (first->sizes[first->ndim - back] == 1)
            continue;
        int at = plan->ndim++;
        plan->sizes[at] = first->sizes[first->ndim - back];
        for (int i = 0; i < count; i++) {
            const Array *operand = operands[i];
            int d = operand->ndim - back;
            bool broadcast = d < 0 || operand->sizes[d] == 1;
            plan->strides[at][i] = broadcast ? 0 : operand->strides[d] * dtype_size(operand->dtype);
        }
        for (; order == MEMORY_ORDER && at > 0 && plan->strides[at][0] < plan->strides[at - 1][0];
             at--)
            plan_swap_dims(plan, at, at - 1);
    }
    merge_dims(plan);
    for (; plan->ndim < 2; plan->ndim++) {
        plan->sizes[plan->ndim] = 1;
        memset(plan->strides[plan->ndim], 0, sizeof plan->strides[0]);
    }
}

void cursor_seek(Cursor *cursor, const Plan *plan, int first, int64_t position) {
    cursor->plan = plan;
    cursor->first = first;
    memcpy(cursor->data, plan->data, sizeof cursor->data);
    for (int d = first; d < plan->ndim; d++) {
        cursor->index[d] = 0;
        if (position == 0)
            continue;
        cursor->index[d] = position % plan->sizes[d];
        position /= plan->sizes[d];
        for (int i = 0; i < plan->count; i++)
            cursor->data[i] += cursor->index[d] * plan->strides[d][i];
    }
}

void runs_init(Runs *runs, const Plan *plan, int64_t begin, int64_t end) {
    runs->strides = plan->strides[0];
    runs->length = 0;
    runs->position = begin;
    runs->end = end;
    cursor_seek(&runs->cursor, plan, 1, begin ? begin / plan->sizes[0] : 0);
}

bool runs_next(Runs *runs) {
    const Plan *plan = runs->cursor.plan;
    runs->position += runs->length;
    if (runs->position >= runs->end)
        return false;
    int64_t column = 0;
    if (runs->length)
        cursor_next(&runs->cursor);
    else if (runs->position)
        column = runs->position % plan->sizes[0];
    runs->length = min_int(plan->sizes[0] - column, runs->end - runs->position);
    for (int i = 0; i < plan->count; i++)
        runs->data[i] = runs->cursor.data[i] + column * runs->strides[i];
    return true;
}
