// The libraries that the build copies into mytorch/lib.
#pragma once

#include "core/common.h"

// A handle for dlsym, or NULL if the library is absent. Its symbols stay private, since PyTorch may
// be in the same process. Any thread may call this; the library is never closed.
void *open_bundled_library(const char *file_name);
