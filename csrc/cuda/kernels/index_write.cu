// Writing through indices, with atomics or, after a sort, in a fixed order.
#include "cuda/kernels/index.cuh"

#include "cuda/kernels/atomics.cuh"

typedef T0 Element;
constexpr Combine COMBINE = (Combine)N0;

template <class T> INLINE T combined(T old, T value) {
    if constexpr (COMBINE == COMBINE_ASSIGN)
        return value;
    else if constexpr (COMBINE == COMBINE_ADD)
        return convert<T>(old + value);
    else if constexpr (COMBINE == COMBINE_MULTIPLY)
        return convert<T>(old * value);
    else
        return COMBINE == COMBINE_MAX ? mt_max(old, value) : mt_min(old, value);
}

template <class T> INLINE void combine_into(T *element, T value) {
    if constexpr (COMBINE == COMBINE_ASSIGN)
        *element = value;
    else if constexpr (COMBINE == COMBINE_ADD)
        atomic_add(element, value);
    else if constexpr (!is_complex_type<T>) // complex products always go by way of the sort
        atomic_update(element, [&](T old) { return combined(old, value); });
}

GLOBAL(index_write, IndexArguments) {
    char *data[3]; // values, table, index
    if (!locate_own(a.walk, data))
        return;
    int64_t offset = checked_offset(a, data[2]);
    if (offset >= 0)
        combine_into((Element *)(data[1] + offset), *(const Element *)data[0]);
}

// The first of a run of equal offsets does all of their writes.
GLOBAL(write_sorted, SortedArguments) {
    char *data[SORTED_OPERANDS];
    if (!locate_own(a.walk, data))
        return;
    const int64_t *offsets = (int64_t *)data[SORTED_OFFSETS],
                  *order = (int64_t *)data[SORTED_ORDER];
    int64_t place = (int64_t)data[SORTED_PLACE], offset = offsets[0];
    if (offset < 0 || (place > 0 && offsets[-1] == offset))
        return;
    Element *element = (Element *)data[SORTED_TABLE] + offset, result = *element;
    for (int64_t i = 0; place + i < a.writes && offsets[i] == offset; i++)
        result = combined(result, ((const Element *)data[SORTED_VALUES])[order[i] * a.slice]);
    *element = result;
}
