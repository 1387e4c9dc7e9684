// The device sources, which the generator embeds.
#pragma once

#include "core/common.h"

typedef struct {
    const char *name, *text;
} DeviceHeader;

typedef struct {
    const char *name;
    const char *digest; // of the text and all its headers
    int header_count;
    const uint16_t *headers; // positions in device_headers
    const char *text;
} DeviceProgram;

extern const DeviceHeader device_headers[];
extern const DeviceProgram all_device_headers; // has no text; for sources written at run time
extern const DeviceProgram device_programs[];
extern const int device_program_count;
