// The nodes that one backward pass reaches, and the order in which they become ready. Nothing is
// written to the nodes themselves, so passes can nest and threads can share a graph.
#pragma once

#include "autograd/node.h"

typedef struct {
    Node *node;
    int pending;           // edges that have yet to deliver
    int first_grad;        // its outputs' place among the pass's gradient buffers
    int first_capture;     // the first of the pass's inputs that this node produces, or -1
    int parent, next_edge; // the depth-first search
    bool visited, queued;
    bool runs; // it leads to a gradient that was asked for
} Task;

typedef struct {
    Task *items;
    int count, capacity;
    int *table; // open addressing by node, with twice the capacity; entries are index + 1
    int *ready; // a heap, by sequence number
    int ready_count;
    int grad_count;
} Tasks;

// The index of the node's task, which is added if it is new; -1 on failure.
int task_of(Tasks *tasks, Node *node);

// NULL if the pass does not know the node.
const Task *task_find(const Tasks *tasks, const Node *node);

// Adds everything that the root reaches. A task runs if `everything`, or if it leads to one that
// runs or is captured.
bool tasks_discover(Tasks *tasks, int root, bool everything);

void tasks_push(Tasks *tasks, int index);
int tasks_pop(Tasks *tasks);
void tasks_free(Tasks *tasks);

static inline bool task_wants_grad(const Task *task) {
    return task->runs || task->first_capture >= 0;
}
