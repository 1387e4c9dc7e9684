// Runs ITEMWISE bodies on the thread pool.
#include "generated/cpu/itemwise.h"

#include "core/params/itemwise.h"
#include "cpu/isa.h"

enum { LEAST_ITEM_WORK = 4 };

typedef struct {
    const ItemKernel *kernel;
    ItemLoop loop;
    const ItemGrid *arguments;
    int64_t unit; // items that stay together on one thread
} Job;

static Status run_units(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    if (job->loop(job->arguments, begin * job->unit, end * job->unit))
        return kernel_error(job->kernel->fault_status, "%s", job->kernel->fault);
    return STATUS_OK;
}

// Puts the arrays' addresses in `arguments` and runs the body on each item of its grid, which is
// not empty. The arrays are contiguous and of the body's types, and any may be absent.
KERNEL(itemwise, OutList written, InList read, const ItemKernel *kernel, DType arithmetic,
       ItemGrid *arguments) {
    int64_t elements = 0, items = arguments->rows * arguments->columns;
    for (int64_t i = 0; i < written.count + read.count; i++) {
        const Array *array = i < written.count ? &written.items[i] : &read.items[i - written.count];
        item_arrays(arguments)[i] = array->data;
        elements += array->numel;
    }
    ItemLoop loop = kernel->cpu_loops[cpu_isa][arithmetic];
    Job job = {kernel, loop ? loop : kernel->cpu_loops[ISA_BASELINE][arithmetic], arguments,
               kernel->accumulates ? arguments->columns : 1};
    int64_t work = max_int(elements / items, LEAST_ITEM_WORK) * job.unit;
    return parallel_for(items / job.unit, grain_for(work), run_units, &job);
}
