#include "ops/deferral/session.h"

#include "tensor/deferral.h"

enum { REMEMBERED = 512 };

DeferralSettings deferral_settings;
_Thread_local PyObject *current_session, *session_cache;

static struct {
    const Operator *op;
    int traits;
} remembered[REMEMBERED];

int traits_of(const Operator *op) {
    size_t slot = ((uintptr_t)op * 0x9E3779B97F4A7C15 >> 32) % REMEMBERED;
    if (UNLIKELY(remembered[slot].op != op)) {
        PyObject *found = PyDict_GetItemString(deferral_settings.traits, op->name);
        remembered[slot].op = op;
        remembered[slot].traits = found ? (int)PyLong_AsLong(found) : 0;
    }
    return remembered[slot].traits;
}

void forget_traits(void) { memset(remembered, 0, sizeof remembered); }

bool announce_break(const char *cause) {
    if (!current_session)
        return true;
    TRY(finish_deferred());
    OWNED PyObject *answer = PyObject_CallMethod(current_session, "broken", "s", cause);
    return answer;
}
