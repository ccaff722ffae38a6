/* The guard's watch: it answers a breach with a signal, whose handler is Python's. */
#include "ext/records.h"

#include "guard/gate.h"
#include "guard/record.h"
#include "os/dialect.h"
#include "os/guard.h"

enum { NUDGE_INTERVAL_NS = 10000000 };

static PyObject *root; /* bytes, which the watch borrows */

/* Only a real signal wakes a thread that waits. */
static void nudge(uint64_t thread)
{
    if (rc_os_has_signals)
        rc_os_nudge(thread);
    else
        PyErr_SetInterruptEx(rc_os_nudge_signal);
}

static void on_breach(const rc_watch_state *Py_UNUSED(state), void *Py_UNUSED(context))
{
    static uint64_t last_ns;
    uint64_t thread = rc_gate_favoured();
    if (!thread) {
        rc_watch_forgive(); /* the gate alone stops other threads */
    } else if (rc_os_now_ns() - last_ns >= NUDGE_INTERVAL_NS) {
        last_ns = rc_os_now_ns();
        nudge(thread);
    }
}

static void on_look(const rc_watch_state *state, void *Py_UNUSED(context))
{
    rc_record_update(state);
}

static PyObject *guard_start(PyObject *Py_UNUSED(module), PyObject *args)
{
    unsigned long long limit_bytes;
    PyObject *path;
    unsigned long long thread;
    if (!PyArg_ParseTuple(args, "KO&K:guard_start", &limit_bytes, PyUnicode_FSConverter, &path,
                          &thread))
        return NULL;
    if (PyBytes_GET_SIZE(path) > 0)
        root = Py_NewRef(path); /* never dropped: a look may still be reading an earlier one */
    rc_watch_options options = {
        .limit_bytes = limit_bytes,
        .root = PyBytes_GET_SIZE(path) > 0 ? PyBytes_AS_STRING(root) : NULL,
        .on_breach = on_breach,
        .on_look = on_look,
        .interrupts_children = rc_os_has_signals,
    };
    Py_DECREF(path);
    rc_gate_favour(thread, nudge);
    rc_status status = rc_watch_start(&options);
    return status == RC_OK ? Py_NewRef(Py_None) : rc_ext_raise(status);
}

static PyObject *guard_stop(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    rc_watch_stop();
    Py_RETURN_NONE;
}

static PyObject *guard_begin(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    rc_watch_begin();
    Py_RETURN_NONE;
}

static PyObject *guard_forgive(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    rc_watch_forgive();
    Py_RETURN_NONE;
}

/* Raising from C leaves the stopped code's frame as the last of the traceback, where a debugger
 * opens. And Python would answer a further signal before it had raised. */
static PyObject *guard_answer(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *decide;
    PyObject *number;
    PyObject *frame;
    if (!PyArg_ParseTuple(args, "OOO:guard_answer", &decide, &number, &frame))
        return NULL;
    PyObject *verdict = PyObject_CallFunctionObjArgs(decide, number, frame, NULL);
    if (!verdict || verdict == Py_None)
        return verdict;
    PyObject *error;
    int again;
    if (PyArg_ParseTuple(verdict, "Op", &error, &again)) {
        if (again)
            PyErr_SetInterruptEx(rc_os_nudge_signal);
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    }
    Py_DECREF(verdict);
    return NULL;
}

static PyObject *state_to_python(const rc_watch_state *state)
{
    return Py_BuildValue(
        "{sOsKsKsKsKsKsKsNsNsOsKsLsK}", "following", state->following ? Py_True : Py_False, "use",
        state->use_bytes, "children", state->children_bytes, "limit", state->bounds.limit_bytes,
        "ceiling", state->ceiling_bytes, "first_ceiling", state->first_ceiling_bytes, "start",
        state->start_bytes, "whole", rc_reading_to_python(state->machine.limit_bytes), "available",
        rc_reading_to_python(state->machine.available_bytes), "from_cgroup",
        state->machine.from_cgroup ? Py_True : Py_False, "interrupts", state->interrupts,
        "interrupted_pid", state->interrupted_pid, "interrupted_at", state->interrupted_at_bytes);
}

static PyObject *guard_look(PyObject *Py_UNUSED(module), PyObject *exact)
{
    rc_watch_state state;
    rc_status status = rc_watch_look(exact == Py_True ? RC_LOOK_EXACT : RC_LOOK_QUICK, &state);
    return status == RC_OK ? state_to_python(&state) : Py_NewRef(Py_None);
}

static PyObject *guard_refusal(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    rc_refusal refusal = rc_gate_last_refusal();
    return Py_BuildValue("(KKKN)", refusal.count, refusal.request_bytes, refusal.unfilled_bytes,
                         state_to_python(&refusal.state));
}

static PyObject *guard_record_to(PyObject *Py_UNUSED(module), PyObject *args)
{
    int fd;
    if (!PyArg_ParseTuple(args, "i:guard_record_to", &fd))
        return NULL;
    rc_record_keep_in(rc_os_file_of(fd));
    Py_RETURN_NONE;
}

static PyObject *claim_file(PyObject *Py_UNUSED(module), PyObject *args)
{
    int fd;
    int waits;
    if (!PyArg_ParseTuple(args, "ip:claim_file", &fd, &waits))
        return NULL;
    return rc_os_file_claim(rc_os_file_of(fd), waits) ? Py_NewRef(Py_None)
                                                      : rc_ext_raise(RC_ERR_DENIED);
}

static PyObject *overwrite_file(PyObject *Py_UNUSED(module), PyObject *args)
{
    int fd;
    unsigned long long offset;
    const char *bytes;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(args, "iKy#:overwrite_file", &fd, &offset, &bytes, &count))
        return NULL;
    rc_os_overwrite(rc_os_file_of(fd), offset, bytes, (size_t)count);
    Py_RETURN_NONE;
}

static PyObject *ram_limit(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *path;
    if (!PyArg_ParseTuple(args, "s:ram_limit", &path))
        return NULL;
    rc_os_limit limit;
    rc_os_read_limit(path, &limit);
    return Py_BuildValue("(NN)", rc_reading_to_python(limit.limit_bytes),
                         rc_reading_to_python(limit.available_bytes));
}

static PyMethodDef functions[] = {
    {"guard_start", guard_start, METH_VARARGS, NULL},
    {"guard_stop", guard_stop, METH_NOARGS, NULL},
    {"guard_begin", guard_begin, METH_NOARGS, NULL},
    {"guard_forgive", guard_forgive, METH_NOARGS, NULL},
    {"guard_answer", guard_answer, METH_VARARGS, NULL},
    {"guard_look", guard_look, METH_O, NULL},
    {"guard_refusal", guard_refusal, METH_NOARGS, NULL},
    {"guard_record_to", guard_record_to, METH_VARARGS, NULL},
    {"claim_file", claim_file, METH_VARARGS, NULL},
    {"overwrite_file", overwrite_file, METH_VARARGS, NULL},
    {"ram_limit", ram_limit, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_guard(PyObject *module)
{
    if (PyModule_AddIntConstant(module, "NUDGE_SIGNAL", rc_os_nudge_signal) < 0 ||
        PyModule_AddIntConstant(module, "RECORD_BYTES", RC_RECORD_BYTES) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
