#include "core/device.h"

#include <stdio.h>

const char *const device_type_names[DEVICE_TYPE_COUNT] = {
    "", "cpu", "cuda", "meta", "xpu", "mps", "hpu", "xla", "mtia", "maia", "ipu", "privateuseone",
};

static int parse_index(const char *digits) {
    if (!digits[0] || (digits[0] == '0' && digits[1]))
        return -1;
    int index = 0;
    for (; *digits; digits++) {
        index = 10 * index + (*digits - '0');
        if (*digits < '0' || *digits > '9' || index > INT8_MAX)
            return -1;
    }
    return index;
}

Device parse_device(const char *text) {
    size_t length = strcspn(text, ":");
    int index = text[length] ? parse_index(text + length + 1) : -1;
    if (text[length] && index < 0)
        return NO_DEVICE;
    for (int type = DEVICE_CPU; type < DEVICE_TYPE_COUNT; type++) {
        const char *name = device_type_names[type];
        if (strlen(name) == length && memcmp(name, text, length) == 0)
            return (Device){type, (int8_t)index};
    }
    return NO_DEVICE;
}

Text device_text(Device device) {
    Text out;
    const char *name = device_type_names[device.type];
    if (device.index < 0)
        snprintf(out.text, sizeof out.text, "%s", name);
    else
        snprintf(out.text, sizeof out.text, "%s:%d", name, device.index);
    return out;
}
