// What the generated ITEMWISE loops include, and so what such a body may use.
#pragma once

#include "core/params/itemwise.h"
#include "cpu/kernel.h"

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

// Ends the item, and makes the operator fail with the message on the `fault:` line.
#define FAULT_IF(condition)                                                                        \
    if (condition)                                                                                 \
    return (void)(*fault = true)

// A row's items run in order on one thread.
#define ACCUMULATE(pointer, value) (*(pointer) += (value))

// The copy of the arguments tells the compiler that no store changes them. `hint` is INDEPENDENT for a body
// that neither accumulates nor faults.
#define ITEM_LOOP(name, Arguments, hint)                                                           \
    static bool name##_loop(const ItemGrid *grid, int64_t begin, int64_t end) {                    \
        const Arguments arguments = *(const Arguments *)grid;                                      \
        int64_t columns = grid->columns;                                                           \
        bool fault = false;                                                                        \
        for (int64_t row = begin / columns; row * columns < end; row++) {                          \
            int64_t stop = min_int(end - row * columns, columns);                                  \
            int64_t first = max_int(begin - row * columns, 0);                                     \
            hint for (int64_t column = first; column < stop; column++)                             \
                name(&arguments, row, column, &fault);                                             \
        }                                                                                          \
        return fault;                                                                              \
    }
