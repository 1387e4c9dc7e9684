// The settings of one fused optimizer step.
#pragma once

#include "core/common.h"

#define MAX_OPTIMIZER_STATES 3

typedef enum {
    UPDATE_SGD,     // states: the momentum buffer, if there is momentum
    UPDATE_ADAM,    // states: both averages, and with AMSGrad the largest second one
    UPDATE_ADAGRAD, // states: the sum of squares
} UpdateRule;

typedef struct {
    UpdateRule rule;
    int n_states;
    double lr, weight_decay, eps;
    double momentum, dampening; // SGD
    double beta1, beta2;        // Adam
    double lr_decay;            // Adagrad
    bool maximize, nesterov;
    bool first_step;      // SGD: the momentum buffer starts as the gradient
    bool decoupled;       // Adam: decay the weights, and not through the gradient
    const double *counts; // this step's number for each parameter, in place of counters on a GPU
} OptimizerStep;
