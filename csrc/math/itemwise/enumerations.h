// Lists of coordinates.
#pragma once

// A column per row of a band, which has the matrix's columns firsts[i]..ends[i]. `stops` are the
// running totals of those widths. `out` has the `total` row numbers, and then the column numbers.
ITEMWISE(list_band, integer, int64_t *out, const int64_t *numbers, const int64_t *firsts,
         const int64_t *ends, const int64_t *stops, int64_t total) {
    int64_t number = numbers[column], first = firsts[column], width = ends[column] - first;
    out += stops[column] - width;
    for (int64_t i = 0; i < width; i++) {
        out[i] = number;
        out[total + i] = first + i;
    }
}
