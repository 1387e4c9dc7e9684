// The streams that may still be using a block of memory when it is freed.
#pragma once

#include "cuda/context.h"

typedef struct Use Use;

Status uses_add(Use **uses, Stream *stream);

// For a block that has been freed. The first call marks the present end of each stream. It returns
// true, with the list empty, once they have all passed their marks. While a graph is being captured
// events are out of bounds, so it makes no progress.
bool uses_finished(Use **uses, bool wait);
