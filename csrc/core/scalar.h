// A number of any kind, as Python passes it.
#pragma once

#include "core/dtype.h"

typedef struct {
    Kind kind;        // 0 for an optional scalar that was not given
    bool above_int64; // `integer` holds the bits of a uint64
    union {
        int64_t integer; // bool and integer
        double real;     // floating and complex
    };
    double imag;
} Scalar;

#define NO_SCALAR ((Scalar){0})

static inline Scalar scalar_bool(bool v) { return (Scalar){.kind = KIND_BOOL, .integer = v}; }
static inline Scalar scalar_int(int64_t v) { return (Scalar){.kind = KIND_INTEGER, .integer = v}; }
static inline Scalar scalar_float(double v) { return (Scalar){.kind = KIND_FLOATING, .real = v}; }

static inline Scalar scalar_complex(double real, double imag) {
    return (Scalar){.kind = KIND_COMPLEX, .real = real, .imag = imag};
}

static inline double scalar_as_double(Scalar s) {
    if (s.kind >= KIND_FLOATING)
        return s.real;
    return s.above_int64 ? (double)(uint64_t)s.integer : (double)s.integer;
}

static inline int64_t scalar_as_int(Scalar s) {
    return s.kind >= KIND_FLOATING ? (int64_t)s.real : s.integer;
}

static inline bool scalar_equals(Scalar s, double value) {
    return scalar_as_double(s) == value && s.imag == 0;
}

Scalar scalar_add(Scalar a, Scalar b);
Scalar scalar_sub(Scalar a, Scalar b);
Scalar scalar_mul(Scalar a, Scalar b);
Scalar scalar_div(Scalar a, Scalar b);
Scalar scalar_neg(Scalar a);
Scalar scalar_conj(Scalar a);

Scalar scalar_load(const void *element, DType dtype);
void scalar_store(void *element, DType dtype, Scalar value); // wraps or rounds, as a cast does
bool scalar_fits(Scalar value, DType dtype);                 // false if storing would overflow
Text scalar_text(Scalar value);
