// Uniformly distributed whole numbers.
#include "generated/ops/random/random_integers.h"

#include "ops/random/generator.h"

// From this many values on, the remainder of 32 bits would be noticeably biased.
#define WIDE_RANGE ((uint64_t)1 << 28)

static int significant_bits(DType dtype) {
    switch (dtype) {
    case DTYPE_BOOL: return 1;
    case DTYPE_BFLOAT16: return 8;
    case DTYPE_FLOAT16: return 11;
    case DTYPE_FLOAT32: return 24;
    case DTYPE_FLOAT64: return 53;
    default: return (int)min_int(8 * dtype_size(dtype) - dtype_info[dtype].is_signed, 63);
    }
}

// The dtype holds every whole number from 0 to this one.
static int64_t last_exact(DType dtype) {
    return (int64_t)(((uint64_t)1 << significant_bits(dtype)) - !is_floating(dtype));
}

static bool check_holds_integers(const char *name, const Tensor *self) {
    return is_integer(self->dtype) || check_kind(name, self, KINDS_REAL);
}

// Where a floating dtype would round `value`, if that is still an int64.
static int64_t nearest_held(int64_t value, DType dtype) {
    double element;
    scalar_store(&element, dtype, scalar_int(value));
    double held = scalar_load(&element, dtype).real;
    return fabs(held) < 0x1p63 ? (int64_t)held : value;
}

// The distance between the numbers that a floating dtype holds near a value that it had to round.
static int64_t spacing_at(int64_t value, DType dtype) {
    int length = 64 - __builtin_clzll(value < 0 ? -(uint64_t)value : (uint64_t)value);
    return (int64_t)1 << (length - significant_bits(dtype));
}

static bool check_end(const char *label, int64_t value, DType dtype) {
    int64_t last = last_exact(dtype);
    bool exact =
        value <= last && value >= (dtype_info[dtype].is_signed ? -last - is_integer(dtype) : 0);
    if (exact)
        return true;
    if (!is_floating(dtype) || fabs((double)value) > largest_float(dtype))
        return fail(PyExc_RuntimeError, "random_: %s is out of bounds for %s: %ld", label,
                    dtype_name(dtype), value);
    return warn(PyExc_UserWarning,
                "random_: %s is out of bounds [-(2^%d), 2^%d], within which %s holds every whole "
                "number, so the samples will not be uniform",
                label, significant_bits(dtype), significant_bits(dtype), dtype_name(dtype));
}

/* op random_.between(Tensor! self, int from, int? to, *, Generator? generator=None) -> Tensor
 *   Fills this tensor with whole numbers from [from, to). By default they start at 0, and end
 *   with the last that the dtype holds exactly.
 *   d: none
 */
static Tensor *random_between_(Tensor *self, int64_t from, OptionalInt to, Generator *generator) {
    DType dtype = self->dtype;
    TRY(check_holds_integers("random_", self));
    bool spans_int64 = is_floating(dtype) ? dtype != DTYPE_FLOAT16 : dtype == DTYPE_INT64;
    if (!to.given && from == INT64_MIN && spans_int64)
        return draw_into(self, (Distribution){DRAW_INTEGERS, .wide = true}, generator);
    if (to.given && from >= to.value)
        return fail(PyExc_RuntimeError,
                    "random_ expects 'from' to be less than 'to', but got from=%ld >= to=%ld", from,
                    to.value);
    int64_t first = from, last = to.given ? to.value - 1 : last_exact(dtype);
    // The ends move inwards where rounding would carry a sample outside them.
    if (is_floating(dtype) && nearest_held(from + 1, dtype) < from)
        first = nearest_held(from + 1, dtype) + spacing_at(from + 1, dtype);
    if (is_floating(dtype) && nearest_held(last, dtype) > last)
        last = nearest_held(last, dtype) - spacing_at(last, dtype) - 1;
    if (first > last)
        return fail(PyExc_RuntimeError,
                    "random_ expects 'from' casted to dtype to be less than 'to' casted to dtype, "
                    "but %s has no whole numbers from %ld to %ld",
                    dtype_name(dtype), first, last);
    TRY(check_end("from", first, dtype));
    TRY(check_end("to - 1", last, dtype));
    uint64_t range = (uint64_t)last - (uint64_t)first + 1;
    Distribution integers = {DRAW_INTEGERS, .base = first, .range = range,
                             .wide = range >= WIDE_RANGE};
    return draw_into(self, integers, generator);
}

/* op random_.below(Tensor! self, int to, *, Generator? generator=None) -> Tensor
 */
static Tensor *random_below_(Tensor *self, int64_t to, Generator *generator) {
    return mt_random_between_(self, 0, SOME_INT(to), generator);
}

/* op random_(Tensor! self, *, Generator? generator=None) -> Tensor
 *   d: none
 */
static Tensor *random_(Tensor *self, Generator *generator) {
    TRY(check_holds_integers("random_", self));
    Distribution integers = {DRAW_INTEGERS, .range = (uint64_t)last_exact(self->dtype) + 1,
                             .wide = dtype_size(self->dtype) == 8};
    return draw_into(self, integers, generator);
}

/* op randint.between(int low, int high, int[] size, *, Generator? generator=None,
 *                    DType? dtype=None, Device? device=None) -> Tensor
 *   Whole numbers from [low, high), by default as int64.
 *   forms: function out factory
 */
static Tensor *randint_between(int64_t low, int64_t high, IntList size, Generator *generator,
                               DType dtype, Device device) {
    OWNED Tensor *result = TRY(mt_empty(size, dtype_or(dtype, DTYPE_INT64), device, FORMAT_NONE));
    return mt_random_between_(result, low, SOME_INT(high), generator);
}

/* op randint(int high, int[] size, *, Generator? generator=None, DType? dtype=None,
 *            Device? device=None) -> Tensor
 *   forms: function out factory
 *   is:    randint_between(0, high, size, generator, dtype, device)
 */

/* op randint_like.between(Tensor self, int low, int high, *, Generator? generator=None,
 *                         DType? dtype=None, Device? device=None,
 *                         MemoryFormat? memory_format=None) -> Tensor
 *   Uniform integers from `low` to just below `high`, in the input's shape.
 *   forms: function factory
 */
static Tensor *randint_like_between(Tensor *self, int64_t low, int64_t high, Generator *generator,
                                    DType dtype, Device device, MemoryFormat format) {
    OWNED Tensor *result = TRY(mt_empty_like(self, dtype, device, format));
    return mt_random_between_(result, low, SOME_INT(high), generator);
}

/* op randint_like(Tensor self, int high, *, Generator? generator=None, DType? dtype=None,
 *                 Device? device=None, MemoryFormat? memory_format=None) -> Tensor
 *   forms: function factory
 *   is:    randint_like_between(self, 0, high, generator, dtype, device, memory_format)
 */

/* op randperm(int n, *, Generator? generator=None, DType? dtype=None,
 *             Device? device=None) -> Tensor
 *   The numbers from 0 to n - 1 in random order, by default as int64.
 *   forms: function out factory
 */
static Tensor *randperm(int64_t n, Generator *generator, DType dtype, Device device) {
    dtype = dtype_or(dtype, DTYPE_INT64);
    if (!(dtype_kind(dtype) & (KIND_INTEGER | KIND_FLOATING)) || dtype_info[dtype].storage_only)
        TRY(refuse_dtype("randperm", dtype));
    if (n > 0 && n - 1 > last_exact(dtype) && dtype != DTYPE_BFLOAT16) // PyTorch lets that round
        return fail(PyExc_RuntimeError,
                    "randperm: n cannot be greater than %ld for %s type, but got %ld",
                    last_exact(dtype) + 1, dtype_info[dtype].legacy_name, n);
    OWNED Tensor *order = TRY(mt_empty(INTS(n), DTYPE_INT64, device, FORMAT_NONE));
    TRY(run_permutation(order, TRY(stream_for(order, generator))));
    return mt_to_dtype(order, dtype, false, false, FORMAT_NONE);
}

#include "generated/ops/random/random_integers.inc"
