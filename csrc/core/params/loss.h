// How a loss combines the values of its samples.
#pragma once

typedef enum { LOSS_NONE, LOSS_MEAN, LOSS_SUM } LossReduction;
