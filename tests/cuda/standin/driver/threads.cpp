// Runs a grid, one block at a time. A fiber calls one thread after another. When a thread has to
// wait for others it keeps the fiber, and a new fiber goes on with the rest.
#include <cstdarg>

#include "driver/driver.h"
#include "driver/fibers.h"

namespace standin {

constexpr unsigned MOST_THREADS = 1024;
// The odd part keeps the stacks' tops from sharing one set of the cache.
constexpr size_t STACK_BYTES = (128 << 10) + 320, ALL_STACKS = MOST_THREADS * STACK_BYTES;

struct Thread {
    void *stack;
    uint3 index;
    Exchange kind;
    unsigned mask;
    int operand, width;
    unsigned long long value, result;
};

struct Warp {
    unsigned live, waiting;
};

Place place;
alignas(64) static char stacks[ALL_STACKS];
static Thread threads[MOST_THREADS];
static Warp warps[MOST_THREADS / 32];
static unsigned ready[MOST_THREADS], at_barrier[MOST_THREADS];
static void *host_stack;
static unsigned thread_count, current;
static bool is_backwards, is_abandoned;
static struct {
    unsigned started, finished, fibers, first_ready, end_ready, arrived, votes;
    int line;
} block;

bool is_on_thread_stack(uintptr_t address) { return address - (uintptr_t)stacks < ALL_STACKS; }

void abandon_grid(CUresult error, const char *format, ...) {
    char text[512];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    fault(error, "%s, block (%u, %u, %u), thread (%u, %u, %u): %s", launch->name, place.block.x,
          place.block.y, place.block.z, place.thread.x, place.thread.y, place.thread.z, text);
    is_abandoned = true;
    standin_switch(&threads[current].stack, host_stack);
    abort();
}

void trap() { abandon_grid(CUDA_ERROR_LAUNCH_FAILED, "a trap or a false assumption"); }

static void wake(unsigned thread) { ready[block.end_ready++ % MOST_THREADS] = thread; }
static void run_threads();

static void *start_fiber() { return new_fiber(stacks + ++block.fibers * STACK_BYTES, run_threads); }

// Leaves the current thread, which waits or has finished.
static void pass_on() {
    unsigned self = current;
    void *next = host_stack;
    if (block.first_ready != block.end_ready) {
        current = ready[block.first_ready++ % MOST_THREADS];
        if (current == self)
            return;
        place.thread = threads[current].index;
        next = threads[current].stack;
    } else if (block.started < thread_count) {
        next = start_fiber();
    } else if (block.finished < thread_count) {
        abandon_grid(CUDA_ERROR_LAUNCH_FAILED, "threads wait at different barriers or shuffles");
    }
    standin_switch(&threads[self].stack, next);
}

// As on the hardware, threads that have finished count as having arrived.
static void open_barrier_if_full() {
    if (!block.arrived || block.arrived + block.finished < thread_count)
        return;
    for (unsigned i = 0; i < block.arrived; i++) {
        threads[at_barrier[i]].result = block.votes;
        wake(at_barrier[i]);
    }
    block.arrived = block.votes = 0;
}

int meet_block(Vote vote, int predicate, int line) {
    if (block.arrived && line != block.line)
        abandon_grid(CUDA_ERROR_LAUNCH_FAILED, "the barriers of lines %d and %d diverge",
                     block.line, line);
    block.line = line;
    block.votes += vote == Vote::ALL ? !predicate : !!predicate;
    at_barrier[block.arrived++] = current;
    open_barrier_if_full();
    pass_on();
    int votes = threads[current].result;
    return vote == Vote::ALL ? !votes : vote == Vote::ANY ? !!votes : votes;
}

static int source_lane(const Thread &thread, int lane) {
    int first = lane & -thread.width, last = first + thread.width - 1, by = thread.operand & 31;
    switch (thread.kind) {
    case Exchange::FROM: return first + (by & (thread.width - 1));
    case Exchange::UP: return lane - by < first ? lane : lane - by;
    case Exchange::DOWN: return lane + by > last ? lane : lane + by;
    default: return (lane ^ by) > last ? lane : lane ^ by;
    }
}

static unsigned lanes_holding(const Thread *lanes, unsigned present, unsigned long long value) {
    unsigned found = 0;
    for (int lane = 0; lane < 32; lane++)
        found |= unsigned(lanes[lane].value == value) << lane;
    return found & present;
}

#define FOR_EACH_BIT(lane, mask)                                                                   \
    for (unsigned rest = mask, lane; rest && (lane = __builtin_ctz(rest), true); rest &= rest - 1)

static void exchange_if_full(unsigned warp, unsigned mask) {
    unsigned present = mask & warps[warp].live;
    if (present & ~warps[warp].waiting)
        return;
    Thread *lanes = threads + 32 * warp;
    Exchange kind = lanes[__builtin_ctz(present)].kind;
    FOR_EACH_BIT (lane, present)
        if (lanes[lane].mask != mask || lanes[lane].kind != kind)
            return;
    unsigned ballot = kind == Exchange::BALLOT ? lanes_holding(lanes, present, 1) : 0;
    FOR_EACH_BIT (lane, present) {
        Thread &thread = lanes[lane];
        thread.result = ballot;
        if (kind == Exchange::MATCH) {
            thread.result = lanes_holding(lanes, present, thread.value);
        } else if (kind >= Exchange::FROM) {
            unsigned source = source_lane(thread, lane);
            if ((mask & ~present) >> source & 1 && 32 * warp + source < thread_count)
                abandon_grid(CUDA_ERROR_LAUNCH_FAILED, "a shuffle reads lane %u, which has exited",
                             source);
            thread.result = present >> source & 1 ? lanes[source].value : ~0ull;
        }
    }
    warps[warp].waiting &= ~present;
    FOR_EACH_BIT (lane, is_backwards ? 0 : present)
        wake(32 * warp + lane);
    for (int lane = 31; is_backwards && lane >= 0; lane--)
        if (present >> lane & 1)
            wake(32 * warp + lane);
}

unsigned long long meet_warp(Exchange kind, unsigned mask, unsigned long long value, int operand,
                             int width) {
    if (!(mask >> current % 32 & 1))
        abandon_grid(CUDA_ERROR_ILLEGAL_INSTRUCTION, "the mask %#x leaves out its own lane", mask);
    if (width < 1 || width > 32 || width & (width - 1))
        abandon_grid(CUDA_ERROR_ILLEGAL_INSTRUCTION, "a shuffle of width %d", width);
    Thread &thread = threads[current];
    thread.kind = kind, thread.mask = mask, thread.value = value;
    thread.operand = operand, thread.width = width;
    warps[current / 32].waiting |= 1u << current % 32;
    exchange_if_full(current / 32, mask);
    pass_on();
    return thread.result;
}

static void finish_thread() {
    unsigned warp = current / 32;
    warps[warp].live &= ~(1u << current % 32);
    FOR_EACH_BIT (lane, warps[warp].waiting)
        if (warps[warp].waiting >> lane & 1)
            exchange_if_full(warp, threads[32 * warp + lane].mask);
    block.finished++;
    open_barrier_if_full();
}

static void run_threads() {
    while (block.started < thread_count) {
        current = is_backwards ? thread_count - 1 - block.started : block.started;
        block.started++;
        place.thread = threads[current].index;
        launch->kernel->run(launch->arguments.data());
        finish_thread();
    }
    pass_on();
    abort(); // nothing resumes a finished thread
}

static void run_block() {
    block = {};
    for (unsigned first = 0; first < thread_count; first += 32)
        warps[first / 32] = {~0u >> (32 - std::min(32u, thread_count - first)), 0};
    memset((void *)launch->shared_start, POISON, launch->image_end - launch->shared_start);
    standin_switch(&host_stack, start_fiber());
}

void run_grid(const Launch &next) {
    // About half of the launches run last to first, since no kernel may count on an order.
    static uint32_t coin = 1;
    is_backwards = (coin = coin * 1664525 + 1013904223) >> 31;
    launch = &next;
    uint3 size = place.block_size = next.block, grid = place.grid_size = next.grid;
    thread_count = 0;
    for (unsigned z = 0; z < size.z; z++)
        for (unsigned y = 0; y < size.y; y++)
            for (unsigned x = 0; x < size.x; x++)
                threads[thread_count++].index = {x, y, z};
    is_abandoned = false;
    uint64_t blocks = (uint64_t)grid.x * grid.y * grid.z;
    for (uint64_t i = 0; i < blocks && !is_abandoned; i++) {
        uint64_t at = is_backwards ? blocks - 1 - i : i;
        place.block = {unsigned(at % grid.x), unsigned(at / grid.x % grid.y),
                       unsigned(at / grid.x / grid.y)};
        run_block();
    }
}

} // namespace standin
