// How winograd.c walks over a batch in 2 x 2 tiles, with the channels of each pixel side by side.
#pragma once

#include "cpu/kernel.h"

// A band is transposed as a whole, and should stay in the L2 cache meanwhile.
enum { BAND_TILES = 96 };

typedef struct {
    int64_t batch, down, across; // `down` and `across` count the tiles of an image
} Grid;

// Some rows of tiles of one image, or all rows of several.
typedef struct {
    int64_t image, images, row, rows;
    int64_t next, end; // among the rows of the whole batch
} Band;

static inline int64_t band_rows(const Grid *g) { return max_int(BAND_TILES / g->across, 2); }
static inline int64_t band_images(const Grid *g) { return max_int(band_rows(g) / g->down, 1); }

static inline bool band_next(Band *b, const Grid *g) {
    int64_t left = b->end - b->next;
    if (left == 0)
        return false;
    b->image = b->next / g->down;
    b->row = b->next % g->down;
    int64_t rest = min_int(g->down - b->row, left);
    b->rows = ceil_div(rest, ceil_div(rest, band_rows(g)));
    b->images = b->rows == g->down ? min_int(band_images(g), left / g->down) : 1;
    b->next += b->images * b->rows;
    return true;
}

// Within a band.
typedef struct {
    int64_t image, row, column;
} TilePlace;

static inline void tile_advance(TilePlace *t, const Band *b, const Grid *g) {
    if (++t->column < g->across)
        return;
    t->column = 0;
    if (++t->row == b->rows)
        t->row = 0, t->image++;
}

// The pixels of an array that the tiles of a band cover. Tile (r, c) covers `side` pixels each way
// from (2 * r - top, 2 * c - left).
typedef struct {
    const Array *array;
    int64_t top, left, side;
    float *outside; // stands for the pixels beyond the edges: zeros to read, or a place to write
    float *buffer;  // for a contiguous array; a channels-last one is used where it lies
    float *data;
    int64_t first, lines;
} Pixels;

static inline void release_pixels(Pixels *p) { scratch_release(&p->outside); }

#define PIXELS(name, ...) __attribute__((cleanup(release_pixels))) Pixels name = {__VA_ARGS__}

static inline Status pixels_allocate(Pixels *p, const Grid *g) {
    const int64_t *sizes = p->array->sizes;
    int64_t lines = min_int(2 * band_rows(g) + p->side - 2, sizes[2]);
    int64_t count = p->array->contiguous ? band_images(g) * lines * sizes[3] : 0;
    p->outside = TRY_SCRATCH(count + 1, sizes[1] * sizeof(float));
    p->buffer = count ? p->outside + sizes[1] : NULL;
    memset(p->outside, 0, sizes[1] * sizeof(float));
    return STATUS_OK;
}

static inline void pixels_seek(Pixels *p, const Band *b) {
    const int64_t *sizes = p->array->sizes;
    p->first = p->buffer ? max_int(2 * b->row - p->top, 0) : 0;
    int64_t end = 2 * (b->row + b->rows - 1) - p->top + p->side;
    p->lines = (p->buffer ? min_int(end, sizes[2]) : sizes[2]) - p->first;
    p->data = p->buffer ? p->buffer : (float *)p->array->data + b->image * product(sizes, 1, 4);
}

// `side` is the constant value of p->side.
INLINE void tile_pixels(float **found, int side, const Pixels *p, const Band *b, TilePlace t) {
    const int64_t *sizes = p->array->sizes;
    int64_t channels = sizes[1], height = sizes[2], width = sizes[3];
    int64_t y = 2 * (b->row + t.row) - p->top, x = 2 * t.column - p->left;
    int64_t corner = ((t.image * p->lines + y - p->first) * width + x) * channels;
    for (int i = 0; i < side; i++) {
        for (int j = 0; j < side; j++) {
            bool inside =
                ((uint64_t)(y + i) < (uint64_t)height) & ((uint64_t)(x + j) < (uint64_t)width);
            found[i * side + j] =
                inside ? p->data + corner + (i * width + j) * channels : p->outside;
        }
    }
}
