#include "autograd/tasks.h"

static inline int *table_entry(const Tasks *tasks, const Node *node) {
    size_t mask = 2 * (size_t)tasks->capacity - 1;
    size_t at = ((uintptr_t)node * 0x9E3779B97F4A7C15 >> 32) & mask;
    while (tasks->table[at] && tasks->items[tasks->table[at] - 1].node != node)
        at = (at + 1) & mask;
    return &tasks->table[at];
}

// The heap is empty while the set still grows, so it need not be copied.
static bool grow(Tasks *tasks) {
    size_t capacity = tasks->capacity ? 4 * (size_t)tasks->capacity : 8;
    Task *items = capacity > INT_MAX / 2
                      ? NULL
                      : PyMem_Realloc(tasks->items, capacity * (sizeof(Task) + 3 * sizeof(int)));
    if (!items)
        return PyErr_NoMemory();
    tasks->items = items;
    tasks->capacity = (int)capacity;
    tasks->table = memset(items + capacity, 0, 2 * capacity * sizeof(int));
    tasks->ready = tasks->table + 2 * capacity;
    for (int i = 0; i < tasks->count; i++)
        *table_entry(tasks, items[i].node) = i + 1;
    return true;
}

int task_of(Tasks *tasks, Node *node) {
    int *entry = tasks->capacity ? table_entry(tasks, node) : NULL;
    if (entry && *entry)
        return *entry - 1;
    if (!entry || tasks->count == tasks->capacity) {
        if (!grow(tasks))
            return -1;
        entry = table_entry(tasks, node);
    }
    tasks->items[tasks->count] = (Task){
        .node = RETAIN(node), .first_grad = tasks->grad_count, .first_capture = -1, .parent = -1};
    tasks->grad_count += node->n_outputs;
    *entry = ++tasks->count;
    return *entry - 1;
}

const Task *task_find(const Tasks *tasks, const Node *node) {
    int entry = tasks->capacity ? *table_entry(tasks, node) : 0;
    return entry ? &tasks->items[entry - 1] : NULL;
}

bool tasks_discover(Tasks *tasks, int root, bool everything) {
    if (tasks->items[root].visited)
        return true;
    tasks->items[root].visited = true;
    for (int at = root; at >= 0;) {
        Task *task = &tasks->items[at];
        if (task->next_edge == task->node->n_edges) {
            task->runs |= everything;
            at = task->parent;
            if (at >= 0)
                tasks->items[at].runs |= task_wants_grad(task);
            continue;
        }
        Node *next = task->node->edges[task->next_edge++].node;
        if (!next)
            continue;
        int index = TRY_INT(task_of(tasks, next));
        Task *child = &tasks->items[index];
        child->pending++;
        if (child->visited) {
            tasks->items[at].runs |= task_wants_grad(child);
        } else {
            child->visited = true;
            child->parent = at;
            at = index;
        }
    }
    return true;
}

static inline bool runs_before(const Tasks *tasks, int a, int b) {
    return tasks->items[a].node->sequence > tasks->items[b].node->sequence;
}

void tasks_push(Tasks *tasks, int index) {
    tasks->items[index].queued = true;
    int at = tasks->ready_count++;
    for (; at > 0 && runs_before(tasks, index, tasks->ready[(at - 1) / 2]); at = (at - 1) / 2)
        tasks->ready[at] = tasks->ready[(at - 1) / 2];
    tasks->ready[at] = index;
}

int tasks_pop(Tasks *tasks) {
    int *ready = tasks->ready, first = ready[0], last = ready[--tasks->ready_count], at = 0;
    for (int child = 1; child < tasks->ready_count; at = child, child = 2 * at + 1) {
        child +=
            child + 1 < tasks->ready_count && runs_before(tasks, ready[child + 1], ready[child]);
        if (!runs_before(tasks, ready[child], last))
            break;
        ready[at] = ready[child];
    }
    ready[at] = last;
    return first;
}

void tasks_free(Tasks *tasks) {
    for (int i = 0; i < tasks->count; i++)
        release_link(tasks->items[i].node);
    PyMem_Free(tasks->items);
}
