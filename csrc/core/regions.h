// Descriptions of parts of arrays, which the kernels of both devices use.
#pragma once

#include "core/params/lookup.h"
#include "core/plan.h"

// The place of `part` in `out`, from index `start` of `dim`. Returns how many indices it takes.
int64_t place_part(Array *place, Out out, const Array *part, int64_t dim, int64_t start);

// A non-empty array with the dimensions in `dims` reversed, by way of negative strides.
void mirror_array(Array *mirror, In in, DimMask dims);

enum { VALUES, TABLE, INDEX }; // the operands of a lookup's plan

// `values` broadcasts to the lookup's shape.
void lookup_operands(Array operands[3], In values, In table, In index, const Lookup *lookup);
void plan_lookup(Plan *plan, PlanOrder order, In values, In table, In index, const Lookup *lookup);
