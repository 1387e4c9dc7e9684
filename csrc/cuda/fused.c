// Launches a fused kernel, whose source was written for it.
#include "generated/cuda/fused.h"

#include "core/params/fused.h"
#include "cuda/kernels/fused.h"

_Static_assert((int)FUSED_SLOTS == FUSED_TENSORS && (int)FUSED_CODES == FUSED_FAULTS,
               "the arguments carry every tensor and fault");

HOST_AWARE_KERNEL(fused, OutList outputs, InList inputs, const FusedProgram *program) {
    FusedArguments arguments = {0};
    for (int i = 0; i < outputs.count + inputs.count; i++) {
        const Array *array = &outputs.items[i]; // the launcher puts the inputs right after them
        if (array->on_host)
            memcpy(&arguments.slots[i], array->data, dtype_size(array->dtype));
        else
            arguments.slots[i].words[0] = (uintptr_t)array->data;
    }
    arguments.fault_slot = cuda_fault_slot();
    for (int i = 0; i < FUSED_FAULTS && program->faults[i]; i++)
        arguments.fault_codes[i] = cuda_fault_code(STATUS_RUNTIME_ERROR, program->faults[i]);
    return cuda_launch(&(Program){.file = program->file, .function = "fused"},
                       GRID(program->blocks), program->threads, &arguments);
}
