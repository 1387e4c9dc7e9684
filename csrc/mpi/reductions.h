// Functions for MPI_Op_create, where MPI has none of its own that will do: it lacks the 16-bit
// floats, and its extremes leave the fate of a NaN to each rank's order of operands.
#pragma once

typedef void Reduction(const void *theirs, void *ours, const int *count, const void *datatype);

Reduction *find_reduction(const char *name); // such as "SUM_float16"; NULL if MPI's serves
