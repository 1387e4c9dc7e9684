#pragma once

// The equation A X = B, or X A = B, in which A is a triangle of a stored matrix or its transpose.
typedef struct {
    bool upper; // the triangle of the stored matrix
    bool transposed, left, unit_diagonal;
} TriangularSystem;

// Only CUDA offers a choice.
typedef enum { SVD_DEFAULT, SVD_GESVD, SVD_GESVDJ, SVD_GESVDA } SvdDriver;

typedef enum { LSTSQ_GELS, LSTSQ_GELSY, LSTSQ_GELSD, LSTSQ_GELSS } LstsqDriver;

// An `info` value of the iterative kernels, which do not start on a matrix with NaN or infinity.
enum { INFO_NOT_FINITE = -1 };
