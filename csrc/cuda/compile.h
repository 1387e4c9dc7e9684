// From a program to a loaded module, by way of NVRTC or the cache on disk.
#pragma once

#include "cuda/api/driver.h"
#include "cuda/launch.h"
#include "cuda/sources.h"

const DeviceProgram *cuda_find_source(const char *name); // NULL if there is none

// Adds a source that may include any device header. Its name must be a digest of its text. `file`
// gets the name for a Program. Needs no driver.
Status cuda_add_source(const char *name, const char *text, const char **file);

// For the device that is entered.
Status cuda_load_module(const Program *program, CUmodule *module);
