#include "bindings/generator_state.h"

#include "bindings/parser.h"
#include "cuda/philox.h"

// The CPU's state. A GPU's is its seed and then its offset.
typedef struct {
    uint64_t seed;
    int32_t countdown, seeded; // the twist comes when a draw brings `countdown` to 0
    uint64_t next, words[TWISTER_WORDS];
    double unused_x, spare, unused_rho;
    int32_t has_spare, padding;
    float spare_float;
    uint8_t has_spare_float, more_padding[3];
} StoredState;

_Static_assert(sizeof(StoredState) == 5056, "checkpoints hold this layout");

static Tensor *tensor_of_bytes(const void *data, int64_t size) {
    OWNED Tensor *bytes = TRY(tensor_empty(INTS(size), DTYPE_UINT8, CPU_DEVICE));
    memcpy(TRY(tensor_mutable_data(bytes)), data, size);
    return RETAIN(bytes);
}

Tensor *store_state(const RandomState *state) {
    if (state->philox)
        return tensor_of_bytes((uint64_t[]){state->philox->seed, state->philox->offset}, 16);
    StoredState stored = {
        .seed = state->seed,
        .countdown = state->unread + 1,
        .seeded = 1,
        .next = state->next,
        .spare = state->has_spare ? state->spare : 0,
        .has_spare = state->has_spare,
        .spare_float = state->has_spare_float ? state->spare_float : 0,
        .has_spare_float = state->has_spare_float,
    };
    for (int i = 0; i < TWISTER_WORDS; i++)
        stored.words[i] = state->words[i];
    return tensor_of_bytes(&stored, sizeof stored);
}

static bool read_bytes(PyObject *object, void *target, size_t size) {
    if (!is_tensor(object))
        return fail(PyExc_TypeError, "set_state: expected a torch.ByteTensor, but got %s",
                    class_name(object));
    Tensor *bytes = (Tensor *)object;
    if (bytes->dtype != DTYPE_UINT8 || bytes->device.type != DEVICE_CPU)
        return fail(PyExc_TypeError, "RNG state must be a torch.ByteTensor, but got %s on %s",
                    dtype_name(bytes->dtype), device_text(bytes->device).text);
    if (!bytes->contiguous)
        return fail(PyExc_RuntimeError, "RNG state must be contiguous, but has strides %s",
                    INTS_TEXT(strides_of(bytes)));
    if ((size_t)bytes->numel != size)
        return fail(PyExc_RuntimeError, "Expected an RNG state of size %zu, but its size is %ld",
                    size, bytes->numel);
    memcpy(target, TRY(tensor_data(bytes)), size);
    return true;
}

bool check_offset(uint64_t offset) {
    return offset % PHILOX_STEP == 0 ||
           fail(PyExc_RuntimeError, "offset must be a multiple of 4, but got %lu", offset);
}

// PyTorch's oldest states hold only the seed.
static bool load_philox(Philox *philox, PyObject *bytes) {
    uint64_t words[2] = {0};
    TRY(read_bytes(bytes, words, is_tensor(bytes) && ((Tensor *)bytes)->numel == 8 ? 8 : 16));
    TRY(check_offset(words[1]));
    philox->seed = words[0], philox->offset = words[1];
    return true;
}

bool load_state(RandomState *state, PyObject *bytes) {
    if (state->philox)
        return load_philox(state->philox, bytes);
    StoredState stored;
    TRY(read_bytes(bytes, &stored, sizeof stored));
    if (!stored.seeded || stored.countdown < 1 || stored.countdown > TWISTER_WORDS ||
        stored.next > (uint64_t)TWISTER_WORDS + 1 - stored.countdown)
        return fail(PyExc_RuntimeError, "Invalid mt19937 state: seeded=%d, left=%d, next=%lu",
                    stored.seeded, stored.countdown, stored.next);
    *state = (RandomState){
        .seed = stored.seed,
        .unread = stored.countdown - 1,
        .next = (int32_t)stored.next,
        .spare = stored.spare,
        .has_spare = stored.has_spare,
        .spare_float = stored.spare_float,
        .has_spare_float = stored.has_spare_float,
    };
    for (int i = 0; i < TWISTER_WORDS; i++)
        state->words[i] = (uint32_t)stored.words[i];
    return true;
}
