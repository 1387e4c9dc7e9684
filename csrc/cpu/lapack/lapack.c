#include "generated/cpu/lapack/lapack.h"

#include "cpu/lapack/lapack.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "cpu/gemm/openblas.h"
#include "cpu/libraries.h"

Lapack lapack;
static bool loaded;

typedef struct {
    void *entries;
    const char *real_name, *complex_name; // without the letter of the precision
} Family;

static bool find_family(void *library, const char *prefix, Family family) {
    for (int precision = 0; precision < 4; precision++) {
        char name[40];
        snprintf(name, sizeof name, "scipy_%s%c%s", prefix, "sdcz"[precision],
                 precision < 2 ? family.real_name : family.complex_name);
        void *function = dlsym(library, name);
        if (!function)
            return false;
        memcpy((char *)family.entries + precision * sizeof function, &function, sizeof function);
    }
    return true;
}

static void load(void) {
    const Family families[] = {
        {lapack.potrf, "potrf", "potrf"},          {lapack.getrf, "getrf", "getrf"},
        {lapack.geqrf, "geqrf", "geqrf"},          {lapack.orgqr, "orgqr", "ungqr"},
        {lapack.sytrf, "sytrf", "sytrf"},          {lapack.hetrf, "sytrf", "hetrf"},
        {lapack.sytrs, "sytrs", "sytrs"},          {lapack.hetrs, "sytrs", "hetrs"},
        {lapack.heevd, "syevd", "heevd"},          {lapack.gesdd, "gesdd", "gesdd"},
        {lapack.real_geev, "geev", "geev"},        {lapack.complex_geev, "geev", "geev"},
        {lapack.single_gels[0], "gelsy", "gelsy"}, {lapack.double_gels[0], "gelsy", "gelsy"},
        {lapack.single_gels[1], "gelsd", "gelsd"}, {lapack.double_gels[1], "gelsd", "gelsd"},
        {lapack.single_gels[2], "gelss", "gelss"}, {lapack.double_gels[2], "gelss", "gelss"},
    };
    // The products' loader goes first, since it keeps the library from starting a pool of its own.
    void *library = openblas_available() ? open_bundled_library("libscipy_openblas.so") : NULL;
    void (*set_nancheck)(int) = library ? dlsym(library, "scipy_LAPACKE_set_nancheck") : NULL;
    if (!set_nancheck)
        return;
    set_nancheck(0);
    loaded = find_family(library, "", (Family){lapack.trsm, "trsm_", "trsm_"});
    for (int i = 0; i < COUNT_OF(families); i++)
        loaded &= find_family(library, "LAPACKE_", families[i]);
}

Status require_lapack(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded
               ? STATUS_OK
               : kernel_error(STATUS_RUNTIME_ERROR,
                              "this needs LAPACK, but mytorch was built without OpenBLAS. Install "
                              "it again where pip can fetch scipy-openblas32");
}

typedef struct {
    int (*step)(const LapackJob *job, int64_t i);
    const LapackJob *job;
} Loop;

static Status run_steps(const void *context, int64_t begin, int64_t end) {
    const Loop *loop = context;
    In a = loop->job->a, info = loop->job->info;
    for (int64_t i = begin; i < end; i++) {
        int code = loop->step(loop->job, i);
        if (code < INFO_NOT_FINITE)
            return kernel_error(STATUS_RUNTIME_ERROR, "LAPACK %s for a %d by %d matrix (code %d)",
                                code == LAPACK_NO_MEMORY ? "ran out of memory" : "refused the call",
                                matrix_rows(a), matrix_columns(a), code);
        if (info)
            ((int32_t *)info->data)[i] = code;
    }
    return STATUS_OK;
}

Status for_each_matrix(int (*step)(const LapackJob *job, int64_t i), const LapackJob *job) {
    enum { CALL_COST = 256 };
    TRY_STATUS(require_lapack());
    int64_t rows = min_int(matrix_rows(job->a), GRAIN);
    int64_t columns = min_int(matrix_columns(job->a), GRAIN);
    int64_t work = CALL_COST + rows * columns * min_int(rows, columns);
    return parallel_for(matrix_count(job->a), grain_for(work), run_steps, &(Loop){step, job});
}
