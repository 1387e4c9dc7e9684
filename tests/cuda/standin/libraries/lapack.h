// What the stand-ins for cuSOLVER and classic cuBLAS share. They compute with mytorch's own LAPACK.
#pragma once

#include <cuComplex.h>
#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "standin.h"

namespace lapack {

constexpr int COLUMN_MAJOR = 102;

// LAPACK's letter for an element type.
inline char letter(const float *) { return 's'; }
inline char letter(const double *) { return 'd'; }
inline char letter(const cuComplex *) { return 'c'; }
inline char letter(const cuDoubleComplex *) { return 'z'; }

inline bool is_complex(char type) { return type == 'c' || type == 'z'; }
inline char real_of(char type) { return type == 's' || type == 'c' ? 's' : 'd'; }
inline size_t size_of(char type) { return (real_of(type) == 's' ? 4 : 8) << is_complex(type); }

inline void *open_library() {
    std::string path;
    dl_iterate_phdr(
        [](dl_phdr_info *object, size_t, void *found) {
            const char *name = object->dlpi_name, *end = strstr(name, "/mytorch/_C.");
            if (end)
                *(std::string *)found =
                    std::string(name, end) + "/mytorch/lib/libscipy_openblas.so";
            return 0;
        },
        &path);
    void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library || path.empty()) {
        standin::complain("the solvers need mytorch's OpenBLAS, at '%s'", path.c_str());
        abort();
    }
    // Device memory is open to one thread only.
    ((void (*)(int))dlsym(library, "scipy_openblas_set_num_threads"))(1);
    ((void (*)(int))dlsym(library, "scipy_LAPACKE_set_nancheck"))(0);
    return library;
}

template <class... Arguments> int call_symbol(const std::string &name, Arguments... arguments) {
    static void *library = open_library();
    return ((int (*)(Arguments...))dlsym(library, ("scipy_" + name).c_str()))(arguments...);
}

template <class... Arguments> int call(char type, const char *name, Arguments... arguments) {
    return call_symbol(std::string("LAPACKE_") + type + name, COLUMN_MAJOR, arguments...);
}

inline bool is_matrix(char type, const void *data, int64_t rows, int64_t columns, int64_t ld) {
    return rows > 0 && columns > 0 && ld >= rows && (uintptr_t)data % size_of(type) == 0 &&
           standin::is_device_range(data, ((columns - 1) * ld + rows) * size_of(type));
}

template <class T> bool is_array(const T *data, int64_t count) {
    return data && standin::is_device_range(data, count * sizeof(T));
}

// For a matrix of a batch, whose address is known only while the work runs.
inline bool reaches(char type, const void *data, int64_t rows, int64_t columns, int64_t ld) {
    bool valid = is_matrix(type, data, rows, columns, ld);
    if (!valid)
        standin::fault(CUDA_ERROR_ILLEGAL_ADDRESS, "a batch lists %p, which is no matrix", data);
    return valid;
}

// LU without pivoting, which LAPACK lacks, a column at a time.
inline int factor_in_order(char type, int m, int n, void *a, int lda) {
    size_t size = size_of(type);
    auto at = [&](int row, int column) { return (char *)a + (row + (size_t)column * lda) * size; };
    double one[2] = {}, minus_one[2] = {}, zero[2] = {};
    if (real_of(type) == 's')
        *(float *)one = 1, *(float *)minus_one = -1;
    else
        *one = 1, *minus_one = -1;
    int single = 1;
    for (int j = 0; j < m && j < n; j++) {
        if (memcmp(at(j, j), zero, size) == 0)
            return j + 1;
        int below = m - j - 1, beside = n - j - 1;
        call_symbol(type + std::string("trsm_"), "R", "U", "N", "N", &below, &single, one, at(j, j),
                    &lda, at(j + 1, j), &lda);
        call_symbol(type + std::string("gemm_"), "N", "N", &below, &beside, &single, minus_one,
                    at(j + 1, j), &lda, at(j, j + 1), &lda, one, at(j + 1, j + 1), &lda);
    }
    return 0;
}

inline int factor(char type, int m, int n, void *a, int lda, int *pivots) {
    return pivots ? call(type, "getrf", m, n, a, lda, pivots) : factor_in_order(type, m, n, a, lda);
}

// The part of a handle that both libraries have.
struct Handle {
    int device = standin::current_device();
    CUstream stream = nullptr;

    bool is_current() const { return device >= 0 && device == standin::current_device(); }
    bool enqueue(std::function<void()> work) const {
        return standin::enqueue(stream, std::move(work)) == CUDA_SUCCESS;
    }
};

} // namespace lapack
