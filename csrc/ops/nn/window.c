#include "ops/nn/window.h"

// Within these bounds no sum or product of an axis's numbers overflows.
#define LARGEST_OPTION INT32_MAX
#define LARGEST_INPUT ((int64_t)1 << 61)

bool read_per_axis(const char *name, const char *parameter, IntList list, int64_t rank,
                   int64_t least, int64_t *values) {
    if (list.count != 1 && list.count != rank)
        return fail(PyExc_RuntimeError,
                    "%s: expected %s to be a single integer value or a list of %ld values, but "
                    "got %s=%s",
                    name, parameter, rank, parameter, INTS_TEXT(list));
    for (int64_t d = 0; d < rank; d++) {
        values[d] = list.items[list.count == 1 ? 0 : d];
        if (values[d] < least)
            return fail(PyExc_RuntimeError, "%s: %s %s is not supported: %s must be %s, but got %s",
                        name, least ? "non-positive" : "negative", parameter,
                        strcmp(parameter, "padding") == 0 ? "pad" : parameter,
                        least ? "greater than zero" : "non-negative", INTS_TEXT(list));
        if (values[d] > LARGEST_OPTION)
            return fail(PyExc_RuntimeError, "%s: %s must fit in 32 bits, but got %s", name,
                        parameter, INTS_TEXT(list));
    }
    return true;
}

bool window_init(Window *window, const char *name, IntList input, WindowOptions options) {
    int64_t rank = input.count, kernel[WINDOW_AXES], stride[WINDOW_AXES];
    int64_t padding[WINDOW_AXES] = {0}, dilation[WINDOW_AXES] = {1, 1, 1}, taps = 1;
    TRY(read_per_axis(name, "kernel_size", options.kernel_size, rank, 1, kernel));
    TRY(read_per_axis(name, "stride",
                      options.stride.count > 0 ? options.stride : options.kernel_size, rank, 1,
                      stride));
    if (options.padding.count > 0)
        TRY(read_per_axis(name, "padding", options.padding, rank, 0, padding));
    if (options.dilation.count > 0)
        TRY(read_per_axis(name, "dilation", options.dilation, rank, 1, dilation));
    window->rank = rank;
    for (int64_t a = 0, d = rank - WINDOW_AXES; a < WINDOW_AXES; a++, d++) {
        window->axes[a] =
            d < 0 ? (Axis){1, 1, 1, 1, 0, 1}
                  : (Axis){input.items[d], 0, kernel[d], stride[d], padding[d], dilation[d]};
        if (window->axes[a].input > LARGEST_INPUT ||
            __builtin_mul_overflow(taps, window->axes[a].kernel, &taps))
            return fail(PyExc_RuntimeError, "%s: input size %s or kernel_size %s is too large",
                        name, INTS_TEXT(input), INTS_TEXT(options.kernel_size));
    }
    return true;
}
