// From a program to a loaded module, by way of NVRTC or the cache on disk.
#pragma once

#include "cuda/api/driver.h"
#include "cuda/launch.h"

// For the device that is entered.
Status cuda_load_module(const Program *program, CUmodule *module);
