// The switches of core/switches.h, and what `mytorch.backends` asks about cuDNN.
#include "generated/bindings/switches.h"

#include "core/switches.h"
#include "cuda/cudnn/problem.h"

static int *find_switch(const char *name) {
#define MATCH_SWITCH(field, initial)                                                               \
    if (strcmp(name, #field) == 0)                                                                 \
        return &switches.field;
    SWITCHES(MATCH_SWITCH)
    return fail(PyExc_ValueError, "there is no switch named '%s'", name);
}

/* def _get_switch(str name) -> int
 *   module: _C
 */
static PyObject *get_switch(const char *name) { return PyLong_FromLong(*TRY(find_switch(name))); }

/* def _set_switch(str name, int value) -> None
 *   module: _C
 */
static bool set_switch(const char *name, int64_t value) {
    int *field = TRY(find_switch(name));
    bool is_sums = field == &switches.float16_sums || field == &switches.bfloat16_sums;
    int most = is_sums ? SUM_IN_ANY_TYPE : INT32_MAX;
    if (value < 0 || value > most)
        return fail(PyExc_ValueError, "%s must be between 0 and %d, but got %ld", name, most,
                    value);
    *field = (int)value;
    return true;
}

/* def _cudnn_version() -> int
 *   Opens cuDNN, and gives 0 if it is absent.
 *   module: _C
 */
static PyObject *get_cudnn_version(void) { return PyLong_FromLong(cudnn_version()); }

/* def _cudnn_counts() -> tuple[int, int, int, str]
 *   How often a plan was searched for, run, and not found, and the latest reason for that.
 *   module: _C
 */
static PyObject *get_cudnn_counts(void) {
    const char *reason = cudnn_counts.refusal.text;
    return Py_BuildValue("(lllN)", cudnn_counts.searches, cudnn_counts.runs, cudnn_counts.refusals,
                         PyUnicode_DecodeUTF8(reason, (Py_ssize_t)strlen(reason), "replace"));
}

#include "generated/bindings/switches.inc"
