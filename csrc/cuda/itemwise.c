// Runs ITEMWISE bodies: a thread for each item, or for each row where sums must keep their order.
#include "generated/cuda/itemwise.h"

#include "core/params/itemwise.h"
#include "core/switches.h"

enum { THREADS = 256 };

KERNEL(itemwise, OutList written, InList read, const ItemKernel *kernel, DType arithmetic,
       ItemGrid *arguments) {
    void **arrays = item_arrays(arguments);
    for (int64_t i = 0; i < written.count; i++)
        arrays[i] = written.items[i].data;
    for (int64_t i = 0; i < read.count; i++)
        arrays[written.count + i] = read.items[i].data;
    arguments->by_row = kernel->accumulates && (switches.deterministic || arguments->columns == 1);
    if (kernel->fault) {
        arguments->fault_slot = cuda_fault_slot();
        arguments->fault_code = cuda_fault_code(kernel->fault_status, kernel->fault);
    }
    int64_t units = arguments->rows * (arguments->by_row ? 1 : arguments->columns);
    return cuda_launch(&(Program){kernel->program, "itemwise", .types = {arithmetic}},
                       grid_for(units, THREADS), THREADS, arguments);
}
