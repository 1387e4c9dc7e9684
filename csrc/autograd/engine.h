// The backward pass. It runs on the calling thread, without recursion.
#pragma once

#include "autograd/node.h"

// Where a pass starts or ends. It owns its node and its gradient.
typedef struct {
    Edge edge;
    Tensor *grad; // a root's, which the pass may take over, or what it captures for an input
    int next;     // the pass's list of the inputs that share a node
} Endpoint;

typedef struct {
    Endpoint *items;
    int count;
} Endpoints;

typedef struct {
    Endpoints roots;
    Endpoints inputs; // none: every leaf
    bool retain_graph, create_graph;
    bool captures; // the inputs' gradients go to their endpoints; otherwise their nodes run
} BackwardRequest;

extern uint64_t last_node_sequence;

bool run_backward(const BackwardRequest *request);

// Undoes broadcasting and promotion, so that formulas need not. The rest is for the message.
bool conform_gradient(Tensor **grad, const OutputInfo *output, const char *source, int index);

// For hooks: the innermost pass that this thread is running.
int64_t current_pass_id(void);      // -1 if there is none
Node *current_node(void);           // borrowed, or NULL
bool current_pass_is_nested(void);  // a node or hook of another pass started it
bool current_pass_is_partial(void); // it was given inputs
bool current_pass_reaches(const Node *node);
bool call_after_pass(PyObject *callback, bool outermost);
