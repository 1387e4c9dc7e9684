// A copy is the pointwise operator that returns its input, which is converted on its way in.
#include "cuda/kernels/pointwise_body.cuh"

#define EACH_INPUT(X) X(0, T3)
#define MASKS 0
#define COMPUTE(fault) INPUT(0)

#include "cuda/kernels/pointwise.cuh"
