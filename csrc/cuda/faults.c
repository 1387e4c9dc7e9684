#include "cuda/faults.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_KINDS = 1024, UNDESCRIBED = 1 };

static struct {
    Status status;
    const char *format;
} kinds[MOST_KINDS] = {[UNDESCRIBED] = {STATUS_RUNTIME_ERROR, "a kernel met invalid data"}};
static int kind_count = UNDESCRIBED + 1;

int cuda_fault_code(Status status, const char *format) {
    for (int code = UNDESCRIBED; code < kind_count; code++)
        if (kinds[code].status == status && strcmp(kinds[code].format, format) == 0)
            return code;
    if (kind_count == MOST_KINDS || !(kinds[kind_count].format = strdup(format)))
        return UNDESCRIBED;
    kinds[kind_count].status = status;
    return kind_count++;
}

Status cuda_make_fault_record(CudaDevice *device) {
    if (!device->fault) {
        void *record;
        TRY_CUDA(driver.cuMemHostAlloc(&record, sizeof(Fault),
                                       CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
        device->fault = memset(record, 0, sizeof(Fault));
    }
    TRY_CUDA(driver.cuMemHostGetDevicePointer_v2(&device->fault_slot, device->fault, 0));
    return STATUS_OK;
}

Status cuda_check_faults(int index) {
    Fault *fault = cuda_devices[index].fault;
    int code = fault ? __atomic_load_n(&fault->code, __ATOMIC_ACQUIRE) : 0;
    if (LIKELY(code == 0))
        return STATUS_OK;
    if (code < 0 || code >= kind_count)
        code = UNDESCRIBED;
    Text message;
    snprintf(message.text, sizeof message.text, kinds[code].format, fault->values[0],
             fault->values[1], fault->values[2]);
    __atomic_store_n(&fault->code, 0, __ATOMIC_RELEASE);
    return kernel_error(kinds[code].status, "%s (found by an earlier kernel on cuda:%d)",
                        message.text, index);
}
