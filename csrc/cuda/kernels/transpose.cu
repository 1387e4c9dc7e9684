// A copy that changes the innermost dimension. A tile in shared memory lets both sides coalesce.
#include "cuda/kernels/transpose.h"

#define MOST_THREADS TRANSPOSE_THREADS
#include "cuda/kernels/prelude.cuh"

typedef T0 Output;
typedef T1 Input;
enum { TILE = TRANSPOSE_TILE, STEP = TRANSPOSE_THREADS / TILE };

GLOBAL(transpose, TransposeArguments) {
    __shared__ Output tile[TILE][TILE + 1]; // the extra column staggers the banks
    char *data[2];
    locate(a.corners, blockIdx.x, data);
    uint32_t across = a.corners.sizes[0].divisor, down = (a.rows + TILE - 1) / TILE;
    int64_t columns = a.columns - (int64_t)(blockIdx.x % across) * TILE;
    int64_t rows = a.rows - (int64_t)(blockIdx.x / across % down) * TILE;
    int lane = threadIdx.x % TILE;
    for (int column = threadIdx.x / TILE; column < TILE; column += STEP)
        if (column < columns && lane < rows)
            tile[lane][column] =
                convert<Output>(((Input *)data[1])[column * a.in_column_step + lane]);
    __syncthreads();
    for (int row = threadIdx.x / TILE; row < TILE; row += STEP)
        if (row < rows && lane < columns)
            ((Output *)data[0])[row * a.out_row_step + lane] = tile[row][lane];
}
