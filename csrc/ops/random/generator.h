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

Generator *generator_new(PyTypeObject *type, Device device, uint64_t seed);
void generator_seed(Generator *generator, uint64_t seed);

// A GPU's default generator, borrowed. It is made at first use, so seeding starts no driver.
Generator *gpu_generator(int index);
void seed_all_gpus(uint64_t seed);

// The stream from which to fill `target`, given an operator's `generator`, which may be absent.
RandomState *stream_for(const Tensor *target, Generator *generator);

// Refuses, in the words of `rule`, a tensor with a NaN or a value outside [low, high]. A GPU does
// so at its next synchronisation.
bool check_values(Tensor *values, double low, double high, const char *rule);

// Returns a new reference to `self`, filled. A complex tensor gets a sample in each part.
Tensor *draw_into(Tensor *self, Distribution distribution, Generator *generator);

// The greatest finite value of a floating dtype, or of the parts of a complex one.
double largest_float(DType dtype);
