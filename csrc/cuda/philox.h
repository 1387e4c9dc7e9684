// The life of a GPU's random stream, and each launch's place in it.
#pragma once

#include "core/params/random.h"
#include "cuda/context.h"
#include "cuda/kernels/philox.h"

enum { PHILOX_STEP = 4 }; // what a launch adds to the offset, which PyTorch keeps a multiple of 4

Philox *philox_new(void); // NULL without memory
void philox_release(Philox *philox);

// Moves the stream on by one launch. During a capture, each replay does so instead.
Status philox_ticket(Philox *philox, Ticket *ticket);
