#include "autograd/engine.h"

#include "autograd/history.h"
#include "autograd/operators.h"
#include "autograd/tasks.h"

// One of the request's inputs, in a list per node.
typedef struct {
    int output_index, next;
} Capture;

typedef struct {
    const BackwardRequest *request;
    Tasks tasks;
    Capture *captures;
    int widest;       // the most edges of any node
    Tensor **grads;   // a buffer per output of each task
    Tensor **results; // of the node that is running
    bool *wanted;
} Pass;

static void pass_free(Pass *pass) {
    if (pass->grads)
        for (int i = 0; i < pass->tasks.grad_count + pass->widest; i++)
            Py_XDECREF(pass->grads[i]);
    PyMem_Free(pass->grads);
    PyMem_Free(pass->captures);
    tasks_free(&pass->tasks);
}

// Undoes broadcasting and promotion, so that formulas need not.
static bool conform(Tensor **grad, const OutputInfo *output, const char *source, int index) {
    if (LIKELY(ints_equal(shape_of(*grad), output->sizes) && (*grad)->dtype == output->dtype &&
               same_device((*grad)->device, output->device)))
        return true;
    if (!is_expandable(output->sizes, shape_of(*grad)))
        return fail(PyExc_RuntimeError,
                    "Function %s returned an invalid gradient at index %d - got %s but expected "
                    "shape compatible with %s",
                    source, index, SHAPE_TEXT(*grad), INTS_TEXT(output->sizes));
    if (!same_device((*grad)->device, output->device) && output->sizes.count > 0)
        return fail(
            PyExc_RuntimeError,
            "Function %s returned an invalid gradient at index %d - expected device %s but got %s",
            source, index, device_text(output->device).text, device_text((*grad)->device).text);
    SCOPED_SET(thread_state.inside_primitive, thread_state.grad_disabled);
    REPLACE(*grad, TRY(grad_sum_to(*grad, output->sizes)));
    REPLACE(*grad, TRY(grad_convert(*grad, output->dtype, output->device)));
    return true;
}

// Adds `*grad` to the buffer, in place if either of them is ours alone. It may clear `*grad`.
static bool add_to_buffer(Tensor **buffer, Tensor **grad) {
    if (!*buffer || (!is_sole_owner(*buffer) && is_sole_owner(*grad))) {
        Tensor *other = *buffer;
        *buffer = *grad;
        *grad = other;
        if (!other)
            return true;
    }
    SCOPED_SET(thread_state.inside_primitive, thread_state.grad_disabled);
    if (thread_state.grad_disabled && is_sole_owner(*buffer))
        return grad_add_to(*buffer, *grad);
    REPLACE(*buffer, TRY(grad_add(*buffer, *grad)));
    return true;
}

static bool deliver(Pass *pass, const Task *task, int output, Tensor **grad, const char *source,
                    int index) {
    TRY(conform(grad, &task->node->outputs[output], source, index));
    return add_to_buffer(&pass->grads[task->first_grad + output], grad);
}

static bool capture(Pass *pass, const Task *task) {
    const BackwardRequest *request = pass->request;
    for (int i = task->first_capture; i >= 0; i = pass->captures[i].next) {
        OWNED Tensor *grad = RETAIN(pass->grads[task->first_grad + pass->captures[i].output_index]);
        if (grad && request->captured)
            tensors_put(request->captured, i, RETAIN(grad));
        else if (grad)
            TRY(accumulate_grad(request->inputs.items[i], &grad));
    }
    return true;
}

static bool run_node(Pass *pass, Node *node, Tensor **grads) {
    Tasks *tasks = &pass->tasks;
    for (int i = 0; i < node->n_edges; i++) {
        Node *next = node->edges[i].node;
        pass->wanted[i] = next && (!pass->request->inputs.count ||
                                   task_wants_grad(&tasks->items[task_of(tasks, next)]));
    }
    TRY(node->cls->backward(node, grads, pass->wanted, pass->results));
    if (!pass->request->retain_graph)
        node_release_saved(node);
    return true;
}

static bool pass_on_results(Pass *pass, Node *node) {
    for (int i = 0; i < node->n_edges; i++) {
        if (pass->wanted[i]) {
            int index = task_of(&pass->tasks, node->edges[i].node);
            Task *next = &pass->tasks.items[index];
            if (pass->results[i])
                TRY(deliver(pass, next, node->edges[i].index, &pass->results[i], node_name(node),
                            i));
            if (--next->pending == 0)
                tasks_push(&pass->tasks, index);
        }
        Py_CLEAR(pass->results[i]);
    }
    return true;
}

static bool run_task(Pass *pass, const Task *task) {
    Tensor **grads = &pass->grads[task->first_grad];
    TRY(capture(pass, task));
    if (task->runs)
        TRY(run_node(pass, task->node, grads));
    for (int i = 0; i < task->node->n_outputs; i++)
        Py_CLEAR(grads[i]);
    return !task->runs || pass_on_results(pass, task->node);
}

// The task of the tensor's node, or -1 with an exception.
static int task_of_tensor(Pass *pass, Tensor *tensor, int *output_index, const char *role,
                          int64_t position) {
    Edge edge;
    if (!gradient_edge(tensor, &edge))
        return -1;
    if (!edge.node) {
        set_error(PyExc_RuntimeError,
                  "element %ld of %s does not require grad and does not have a grad_fn", position,
                  role);
        return -1;
    }
    *output_index = edge.index;
    OWNED Node *node = edge.node;
    return task_of(&pass->tasks, node);
}

static bool mark_inputs(Pass *pass) {
    const BackwardRequest *request = pass->request;
    if (!(pass->captures = PyMem_New(Capture, request->inputs.count)))
        return PyErr_NoMemory();
    for (int i = 0; i < request->inputs.count; i++) {
        Capture *entry = &pass->captures[i];
        int index = TRY_INT(task_of_tensor(pass, request->inputs.items[i], &entry->output_index,
                                           "the differentiated Tensors", i));
        Task *task = &pass->tasks.items[index];
        bool repeated = false;
        for (int j = task->first_capture; j >= 0; j = pass->captures[j].next)
            repeated |= request->inputs.items[j] == request->inputs.items[i];
        if (!request->captured && task->node->variable) {
            task->runs = true;
        } else if (request->captured || !repeated) {
            entry->next = task->first_capture;
            task->first_capture = i;
        }
    }
    return true;
}

static bool allocate_buffers(Pass *pass) {
    for (int i = 0; i < pass->tasks.count; i++)
        pass->widest = (int)max_int(pass->widest, pass->tasks.items[i].node->n_edges);
    size_t count = (size_t)pass->tasks.grad_count + pass->widest;
    if (!(pass->grads = PyMem_Calloc(count * sizeof(Tensor *) + pass->widest + 1, 1)))
        return PyErr_NoMemory();
    pass->results = pass->grads + pass->tasks.grad_count;
    pass->wanted = (bool *)(pass->grads + count);
    return true;
}

static bool start(Pass *pass) {
    const BackwardRequest *request = pass->request;
    int output;
    if (request->inputs.count)
        TRY(mark_inputs(pass));
    for (int i = 0; i < request->roots.count; i++) {
        int root = TRY_INT(task_of_tensor(pass, request->roots.items[i], &output, "tensors", i));
        TRY(tasks_discover(&pass->tasks, root, !request->inputs.count));
    }
    TRY(allocate_buffers(pass));
    SCOPED_SET(thread_state.keep_gil, true); // no other thread may change the roots' history now
    for (int i = 0; i < request->roots.count; i++) {
        int root = TRY_INT(task_of_tensor(pass, request->roots.items[i], &output, "tensors", i));
        Task *task = &pass->tasks.items[root];
        OWNED Tensor *grad = RETAIN(request->root_grads[i]);
        TRY(deliver(pass, task, output, &grad, "GraphRoot", i));
        if (task->pending == 0 && !task->queued)
            tasks_push(&pass->tasks, root);
    }
    return true;
}

bool run_backward(const BackwardRequest *request) {
    __attribute__((cleanup(pass_free))) Pass pass = {.request = request};
    SCOPED_SET(thread_state.grad_disabled, !request->create_graph);
    SCOPED_SET(thread_state.inference, false);
    TRY(start(&pass));
    while (pass.tasks.ready_count) {
        TRY_INT(PyErr_CheckSignals());
        TRY(run_task(&pass, &pass.tasks.items[tasks_pop(&pass.tasks)]));
    }
    return true;
}
