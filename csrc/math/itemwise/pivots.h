// The pivots of LAPACK's factorisations, which count from 1. Each row of the grid is one matrix.
#pragma once

// Applies `count` exchanges to the numbers from 0 to size - 1, or with `inverse` undoes them.
// fault: RuntimeError pivots must be between 1 and the number of rows, as from linalg.lu_factor
ITEMWISE(follow_pivots, integer, int64_t *orders, const int32_t *pivots, int64_t size,
         int64_t count, bool inverse) {
    int64_t *order = orders + row * size;
    for (int64_t i = 0; i < size; i++)
        order[i] = i;
    for (int64_t step = 0; step < count; step++) {
        int64_t i = inverse ? count - 1 - step : step, j = (int64_t)pivots[row * count + i] - 1;
        FAULT_IF(j < 0 || j >= size);
        int64_t moved = order[i];
        order[i] = order[j];
        order[j] = moved;
    }
}

// Copies Bunch-Kaufman pivots, in which a 2 by 2 block has two negative ones. A GPU reports a fault
// only later, so the copy is safe to use even then.
// fault: RuntimeError pivots must name rows, and negative ones come in pairs, as from
// linalg.ldl_factor
ITEMWISE(check_block_pivots, integer, int32_t *checked, const int64_t *pivots, int64_t size) {
    const int64_t *given = pivots + row * size;
    bool valid = true, inside_block = false;
    for (int64_t i = 0; i < size; i++) {
        valid = valid && given[i] != 0 && given[i] >= -size && given[i] <= size;
        valid = valid && !(inside_block && given[i] > 0);
        inside_block = !inside_block && given[i] < 0;
    }
    valid = valid && !inside_block;
    for (int64_t i = 0; i < size; i++)
        checked[row * size + i] = (int32_t)(valid ? given[i] : i + 1);
    FAULT_IF(!valid);
}
