// What a compiled kernel and the driver's stand-in know of each other.
#pragma once

struct uint3 {
    unsigned x, y, z;
};

namespace standin {

// What a kernel's name stands for in its module.
struct Kernel {
    void (*run)(const void *arguments);
    unsigned long argument_bytes;
    unsigned most_threads;
};

// Where the running thread is.
struct Place {
    uint3 thread, block, block_size, grid_size;
};
extern Place place;

enum class Vote { ALL, ANY, COUNT };
int meet_block(Vote, int predicate, int line);

enum class Exchange { SYNC, BALLOT, MATCH, FROM, UP, DOWN, XOR };
unsigned long long meet_warp(Exchange, unsigned mask, unsigned long long value, int operand,
                             int width);

void trap();

} // namespace standin
