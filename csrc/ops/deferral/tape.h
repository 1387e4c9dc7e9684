// The tape: operators that have been called under `compile`, and have not run yet.
//
// It lies below autograd. A deferred result is an ordinary tensor on a pending storage, and views
// of it share that storage. So the tape knows no tensors, only storages ("blocks") and the ways in
// which they are looked at ("values"). Touching a block's data runs the tape. The GIL guards it.
#pragma once

#include "cuda/context.h"
#include "ops/dispatch/operator.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        int64_t count, capacity;                                                                   \
    }

bool grow_vector(void *items, int64_t *capacity, int64_t wanted, size_t size);

#define RESERVE(vector, more)                                                                      \
    ((vector).count + (more) <= (vector).capacity ||                                               \
     grow_vector(&(vector).items, &(vector).capacity, (vector).count + (more),                     \
                 sizeof *(vector).items))
#define PUSH(vector, item) ((vector).items[(vector).count++] = (item)) // after RESERVE

typedef VECTOR(int64_t) Words;

typedef struct {
    // An input is retained. A result is not, and this turns NULL when nobody holds it any more.
    Storage *storage;
    bool is_input, is_written;
    int root;   // for a result: the value that covers it
    int latest; // the start of the list of its values
} Block;

typedef struct {
    int block, earlier; // the block's next value, or -1
    int last_step;      // that makes or reads it
    bool is_input;
    DType dtype;
    Device device;
    int ndim;
    int64_t offset, at; // `at`: where its sizes, and then its strides, are in `dimensions`
} TapeValue;

// In `program`, an operand is the index of a value, or one of these.
enum { NO_OPERAND = -1, FIRST_NUMBER = -2 }; // numbers count downwards

typedef struct {
    const Operator *op;
    bool in_place, gives_tuple;
    int n_results;
    int64_t at; // its arguments in `program`, and after them an operand for each result
} Step;

typedef struct Tape {
    struct Tape *next;
    unsigned long thread; // that records it or, once it is `running`, runs it
    bool running;
    Deferring scope;
    PyObject *cache;
    Stream *stream; // that its CUDA operators were called on, if any
    Words program, dimensions;
    VECTOR(Step) steps;
    VECTOR(TapeValue) values;
    VECTOR(Block) blocks;
    VECTOR(Scalar) numbers;
} Tape;

static inline IntList value_sizes(const Tape *tape, const TapeValue *value) {
    return (IntList){tape->dimensions.items + value->at, value->ndim};
}

static inline IntList value_strides(const Tape *tape, const TapeValue *value) {
    return (IntList){tape->dimensions.items + value->at + value->ndim, value->ndim};
}

static inline bool is_output(const Block *block) { return !block->is_input && block->storage; }

// tape.c

Tape *open_tape(void);                            // this thread's, or NULL
Tape *running_tape(void);                         // the innermost that this thread runs, or NULL
Tape *new_tape(Deferring scope, PyObject *cache); // it becomes the open one
void discard_tape(Tape *tape);
int find_block(const Tape *tape, const Storage *storage); // or -1
void watch_result(Storage *storage);                      // to hear when it is destroyed

// encode.c. These make no Python object, so no other code runs meanwhile.

// The value that shows the same elements as the tensor, or -1.
int find_value(const Tape *tape, int block, const Tensor *tensor);

// `results` holds new tensors on promised storages, views of the arguments, or NULLs. With
// `replaces`, the one result becomes the new content of that block. On failure nothing is added.
bool append_step(Tape *tape, const Operator *op, const Value *args, bool in_place,
                 TensorList results, bool gives_tuple, int replaces);

typedef struct {
    Value args[MAX_PARAMS];
    int64_t numbers[MAX_PARAMS]; // for a Scalar parameter: its operand
    const int64_t *results;
    VECTOR(Tensor *) listed;
} Decoded;

// `objects[operand]` stands for each tensor, and `objects[NO_OPERAND]` is NULL.
bool decode_step(const Tape *tape, const Step *step, PyObject *const *objects, Decoded *decoded);

static inline void decoded_free(Decoded *decoded) { PyMem_Free(decoded->listed.items); }

// An object for each operand, owned.
typedef struct {
    PyObject **all, **at; // index `at` with an operand
    int64_t count;
} Operands;

bool operands_init(Operands *operands, const Tape *tape);
void operands_free(Operands *operands);

// run.c

// Gives the results that are still held their data, and discards the tape.
bool run_tape(Tape *tape);
