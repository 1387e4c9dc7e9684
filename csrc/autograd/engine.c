#include "autograd/engine.h"

#include "autograd/history.h"
#include "autograd/hooks.h"
#include "autograd/operators.h"
#include "autograd/streams.h"
#include "autograd/tasks.h"
#include "tensor/deferral.h"
#include "tensor/observer.h"

enum { FEW_BUFFERS = 16 };

typedef struct Pass {
    const BackwardRequest *request;
    struct Pass *outermost; // another pass, if this one runs inside it
    Tasks tasks;
    int64_t id;
    int widest;       // the most edges of any node
    Tensor **grads;   // a buffer per output of each task
    Tensor **results; // of the node that is running
    bool *wanted;
    Node *running;
    PyObject *callbacks;
    SideStreams side_streams;
    void *few[FEW_BUFFERS]; // a small graph's `grads`, `results` and `wanted`
} Pass;

static _Thread_local Pass *current; // the innermost

static void pass_free(Pass *pass) {
    if (pass->grads)
        for (int i = 0; i < pass->tasks.grad_count + pass->widest; i++)
            Py_XDECREF(pass->grads[i]);
    if (pass->grads != (Tensor **)pass->few)
        PyMem_Free(pass->grads);
    Py_XDECREF(pass->callbacks);
    if (pass->side_streams.items)
        PyMem_Free(pass->side_streams.items);
    tasks_free(&pass->tasks);
}

bool conform_gradient(Tensor **grad, const OutputInfo *output, const char *source, int index) {
    if (LIKELY(describes(output, *grad)))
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
    SCOPED_SET(thread_state.inside_primitive,
               thread_state.grad_disabled && !thread_state.tangent_levels);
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
    SCOPED_SET(thread_state.inside_primitive,
               thread_state.grad_disabled && !thread_state.tangent_levels);
    if (thread_state.grad_disabled && is_sole_owner(*buffer))
        return grad_add_to(*buffer, *grad);
    REPLACE(*buffer, TRY(grad_add(*buffer, *grad)));
    return true;
}

static inline bool deliver(const Pass *pass, const Task *task, int output, Tensor **grad) {
    Tensor **buffer = &pass->grads[task->first_grad + output];
    Stream *consumer = other_consumer(task->node, *grad);
    if (LIKELY(!consumer))
        return add_to_buffer(buffer, grad);
    TRY(hand_over(*grad, consumer));
    SCOPED_SET(cuda_thread.streams[consumer->device], consumer);
    return add_to_buffer(buffer, grad);
}

static void capture(const Pass *pass, const Task *task) {
    Endpoint *inputs = pass->request->inputs.items;
    for (int i = task->first_capture; i >= 0; i = inputs[i].next)
        inputs[i].grad = RETAIN(pass->grads[task->first_grad + inputs[i].edge.index]);
}

// Formulas rely on the shape, but Python code can replace the data of a gradient that is waiting.
static inline bool check_grads(const Node *node, Tensor **grads) {
    for (int i = 0; i < node->n_outputs; i++)
        if (grads[i] && UNLIKELY(!describes(&node->outputs[i], grads[i])))
            return fail(PyExc_RuntimeError, "a hook made gradient %d of %s %s %s, instead of %s %s",
                        i, node_name(node), dtype_name(grads[i]->dtype), SHAPE_TEXT(grads[i]),
                        dtype_name(node->outputs[i].dtype), INTS_TEXT(node->outputs[i].sizes));
    return true;
}

static COLD bool run_observed(Pass *pass, Node *node, Tensor **grads) {
    PyObject *inputs = (PyObject *)TRY(tensors_from((TensorList){grads, node->n_outputs}));
    bool began = observe_begin((PyObject *)node, inputs);
    Py_DECREF(inputs); // now, so that the node may still take a gradient over
    TRY(began);
    bool done = node->cls->backward(node, grads, pass->wanted, pass->results);
    return observe_end(NULL) && done;
}

static inline bool run_node(Pass *pass, Node *node, Tensor **grads) {
    TRY(check_grads(node, grads));
    Tasks *tasks = &pass->tasks;
    for (int i = 0; i < node->n_edges; i++) {
        Node *next = node->edges[i].node;
        pass->wanted[i] =
            next && (!pass->request->inputs.count || task_wants_grad(task_find(tasks, next)));
    }
    TRY(UNLIKELY(thread_state.observed)
            ? run_observed(pass, node, grads)
            : node->cls->backward(node, grads, pass->wanted, pass->results));
    if (!pass->request->retain_graph)
        node_release_saved(node);
    for (int i = 0; i < node->n_edges; i++) {
        const Edge *edge = &node->edges[i];
        if (!pass->wanted[i])
            Py_CLEAR(pass->results[i]);
        else if (pass->results[i])
            TRY(conform_gradient(&pass->results[i], &edge->node->outputs[edge->index],
                                 node_name(node), i));
    }
    return true;
}

static COLD bool run_node_with_hooks(Pass *pass, Node *node, Tensor **grads) {
    TRY(run_tensor_hooks(node, grads));
    TRY(run_node_hooks(node, EXTRA_PRE_HOOKS, grads, node->n_outputs, NULL));
    // While this tuple lives, no gradient in it is taken over and overwritten.
    OWNED Tensors *received = TRY(tensors_from((TensorList){grads, node->n_outputs}));
    TRY(run_node(pass, node, grads));
    TRY(run_node_hooks(node, EXTRA_POST_HOOKS, pass->results, node->n_edges, received));
    if (!anomaly_observer)
        return true;
    OWNED Tensors *results = TRY(tensors_from((TensorList){pass->results, node->n_edges}));
    return tell_observer("returned", node, results);
}

static bool pass_on_results(Pass *pass, Node *node) {
    for (int i = 0; i < node->n_edges; i++) {
        if (!pass->wanted[i])
            continue;
        int index = task_of(&pass->tasks, node->edges[i].node);
        Task *next = &pass->tasks.items[index];
        if (pass->results[i])
            TRY(deliver(pass, next, node->edges[i].index, &pass->results[i]));
        Py_CLEAR(pass->results[i]);
        if (--next->pending == 0)
            tasks_push(&pass->tasks, index);
    }
    return true;
}

static bool run_task(Pass *pass, const Task *task) {
    Node *node = pass->running = task->node;
    Tensor **grads = &pass->grads[task->first_grad];
    if (UNLIKELY(node->compiled)) // until the end of the pass
        thread_state.deferring = DEFER_FUSABLE;
    bool watched = has_hooks(node) || anomaly_observer;
    // As in PyTorch, grad() returns a hooked gradient only if the pass goes no further.
    if (UNLIKELY(watched) && !task->runs && task_wants_grad(task))
        TRY(run_tensor_hooks(node, grads));
    capture(pass, task);
    if (task->runs)
        TRY(UNLIKELY(watched) ? run_node_with_hooks(pass, node, grads)
                              : run_node(pass, node, grads));
    for (int i = 0; i < node->n_outputs; i++)
        Py_CLEAR(grads[i]);
    return !task->runs || pass_on_results(pass, node);
}

static bool run_task_on_its_stream(Pass *pass, const Task *task) {
    Stream *stream = task->node->stream;
    TRY(fork_stream(&pass->side_streams, stream));
    SCOPED_SET(cuda_thread.selected, stream->device);
    SCOPED_SET(cuda_thread.streams[stream->device], stream);
    return run_task(pass, task);
}

static bool mark_inputs(Pass *pass) {
    const BackwardRequest *request = pass->request;
    for (int i = 0; i < request->inputs.count; i++) {
        Endpoint *input = &request->inputs.items[i];
        int index = TRY_INT(task_of(&pass->tasks, input->edge.node));
        Task *task = &pass->tasks.items[index];
        if (request->captures) {
            input->next = task->first_capture;
            task->first_capture = i;
        } else {
            task->runs = true;
        }
    }
    return true;
}

static bool allocate_buffers(Pass *pass) {
    for (int i = 0; i < pass->tasks.count; i++)
        pass->widest = (int)max_int(pass->widest, pass->tasks.items[i].node->n_edges);
    size_t count = (size_t)pass->tasks.grad_count + pass->widest;
    size_t bytes = count * sizeof(Tensor *) + pass->widest;
    pass->grads = bytes <= sizeof pass->few ? (Tensor **)pass->few : PyMem_Calloc(bytes, 1);
    if (!pass->grads)
        return PyErr_NoMemory();
    pass->results = pass->grads + pass->tasks.grad_count;
    pass->wanted = (bool *)(pass->grads + count);
    return true;
}

static bool start(Pass *pass) {
    const BackwardRequest *request = pass->request;
    TRY(mark_inputs(pass));
    for (int i = 0; i < request->roots.count; i++) {
        int index = TRY_INT(task_of(&pass->tasks, request->roots.items[i].edge.node));
        TRY(tasks_discover(&pass->tasks, index, !request->inputs.count));
    }
    TRY(allocate_buffers(pass));
    for (int i = 0; i < request->roots.count; i++) {
        Endpoint *root = &request->roots.items[i];
        int index = task_of(&pass->tasks, root->edge.node);
        Task *task = &pass->tasks.items[index];
        TRY(conform_gradient(&root->grad, &task->node->outputs[root->edge.index], "GraphRoot", i));
        TRY(deliver(pass, task, root->edge.index, &root->grad));
        if (task->pending == 0 && !task->queued)
            tasks_push(&pass->tasks, index);
    }
    return true;
}

static bool run_callbacks(Pass *pass) {
    pass->running = NULL;
    // A callback may queue more of them.
    for (Py_ssize_t i = 0; pass->callbacks && i < PyList_GET_SIZE(pass->callbacks); i++)
        Py_DECREF(TRY(PyObject_CallNoArgs(PyList_GET_ITEM(pass->callbacks, i))));
    return true;
}

static inline bool run_ready_tasks(Pass *pass) {
    while (pass->tasks.ready_count) {
        TRY_INT(PyErr_CheckSignals());
        const Task *task = &pass->tasks.items[tasks_pop(&pass->tasks)];
        if (!(task->node->stream ? run_task_on_its_stream(pass, task) : run_task(pass, task))) {
            tell_observer_of_failure(pass->running);
            return false;
        }
    }
    return true;
}

// Only the default backend of `compile` sees derivatives. Nothing stays deferred after the pass.
static inline bool run_tasks(Pass *pass) {
    ThreadState *state = &thread_state;
    SCOPED_SET(state->deferring, state->deferring == DEFER_ALL ? DEFER_NOTHING : state->deferring);
    bool done = run_ready_tasks(pass);
    return (LIKELY(!state->deferring) || finish_deferred()) && done;
}

bool run_backward(const BackwardRequest *request) {
    static int64_t last_id;
    __attribute__((cleanup(pass_free))) Pass pass;
    zero_small(&pass, sizeof pass);
    pass.request = request;
    pass.outermost = current ? current->outermost : &pass;
    pass.id = last_id++;
    SCOPED_SET(thread_state.grad_disabled, !request->create_graph);
    SCOPED_SET(thread_state.inference, false);
    TRY(start(&pass));
    SCOPED_SET(current, &pass);
    TRY(run_tasks(&pass));
    return join_streams(&pass.side_streams) && run_callbacks(&pass);
}

int64_t current_pass_id(void) { return current ? current->id : -1; }
Node *current_node(void) { return current ? current->running : NULL; }
bool current_pass_is_nested(void) { return current && current->outermost != current; }
bool current_pass_is_partial(void) { return current && current->request->inputs.count; }

bool current_pass_reaches(const Node *node) {
    const Task *task = current ? task_find(&current->tasks, node) : NULL;
    return task && task->visited && task_wants_grad(task);
}

bool call_after_pass(PyObject *callback, bool outermost) {
    if (!current)
        return fail(PyExc_RuntimeError,
                    "Final callbacks can only be installed during backward pass.");
    Pass *pass = outermost ? current->outermost : current;
    if (!pass->callbacks)
        pass->callbacks = TRY(PyList_New(0));
    return PyList_Append(pass->callbacks, callback) == 0;
}
