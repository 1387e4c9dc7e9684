// The generator object, and how operators draw from it.
#pragma once

#include "core/params/random.h"
#include "ops/op.h"

struct Generator {
    PyObject_HEAD
    Device device;
    RandomState state;
};

extern Generator *default_generator;

// The stream of an operator's `generator` argument, which may be absent.
static inline RandomState *stream_of(Generator *generator) {
    return &(generator ? generator : default_generator)->state;
}

// Returns a new reference to `self`, filled. A complex tensor gets a sample in each part.
Tensor *draw_into(Tensor *self, Distribution distribution, Generator *generator);

// The greatest finite value of a floating dtype, or of the parts of a complex one.
double largest_float(DType dtype);
