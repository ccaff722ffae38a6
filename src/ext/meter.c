/* Scope and Account. Both keep the interpreter lock: their calls take microseconds, and getting
 * the lock back from a busy thread takes milliseconds. */
#include "ext/records.h"

#include "meter/scope.h"
#include "text/reports.h"

typedef struct {
    PyObject_HEAD
    rc_scope *scope; /* NULL once stopped */
    rc_status status;
    rc_measurement measured; /* it becomes Python objects only if it is asked for */
} scope_object;

typedef struct {
    PyObject_HEAD
    rc_account *account;
} account_object;

static PyObject *scope_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    if (!PyArg_ParseTuple(args, ":Scope"))
        return NULL;
    scope_object *self = (scope_object *)type->tp_alloc(type, 0);
    if (self && rc_scope_begin(&self->scope) != RC_OK) {
        Py_DECREF(self);
        return PyErr_NoMemory();
    }
    return (PyObject *)self;
}

static void scope_dealloc(PyObject *self)
{
    rc_scope_end(((scope_object *)self)->scope, NULL);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *scope_read(PyObject *object, PyObject *Py_UNUSED(none))
{
    scope_object *self = (scope_object *)object;
    if (self->scope)
        self->status = rc_scope_read(self->scope, &self->measured);
    rc_measurement measured = self->measured; /* making objects may let another thread in */
    return self->status == RC_OK ? rc_measurement_to_python(&measured) : rc_ext_raise(self->status);
}

static PyObject *scope_stop(PyObject *object, PyObject *Py_UNUSED(none))
{
    scope_object *self = (scope_object *)object;
    if (self->scope)
        self->status = rc_scope_end(self->scope, &self->measured);
    self->scope = NULL;
    Py_RETURN_NONE;
}

static PyObject *scope_end(PyObject *self, PyObject *Py_UNUSED(none))
{
    Py_DECREF(scope_stop(self, NULL));
    return scope_read(self, NULL);
}

static PyMethodDef scope_methods[] = {
    {"read", scope_read, METH_NOARGS, NULL},
    {"stop", scope_stop, METH_NOARGS, NULL},
    {"end", scope_end, METH_NOARGS, NULL},
    {0},
};

static PyTypeObject scope_type = {
    RC_TYPE_HEAD,        .tp_name = "reclaim._core.Scope", .tp_basicsize = sizeof(scope_object),
    .tp_new = scope_new, .tp_dealloc = scope_dealloc,      .tp_methods = scope_methods,
};

static rc_account *account_of(PyObject *self)
{
    return ((account_object *)self)->account;
}

static PyObject *account_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    int from_zero;
    if (!PyArg_ParseTuple(args, "p:Account", &from_zero))
        return NULL;
    account_object *self = (account_object *)type->tp_alloc(type, 0);
    if (self && rc_account_open(from_zero, &self->account) != RC_OK) {
        Py_DECREF(self);
        return PyErr_NoMemory();
    }
    return (PyObject *)self;
}

static void account_dealloc(PyObject *self)
{
    rc_account_close(account_of(self));
    Py_TYPE(self)->tp_free(self);
}

static PyObject *account_mark(PyObject *self, PyObject *Py_UNUSED(none))
{
    rc_account_mark(account_of(self));
    Py_RETURN_NONE;
}

static PyObject *account_settle(PyObject *self, PyObject *Py_UNUSED(none))
{
    rc_statement statement;
    rc_account_settle(account_of(self), &statement);
    return rc_statement_to_python(&statement);
}

static PyObject *account_suspend(PyObject *self, PyObject *Py_UNUSED(none))
{
    rc_account_suspend(account_of(self));
    Py_RETURN_NONE;
}

static PyObject *account_resume(PyObject *self, PyObject *Py_UNUSED(none))
{
    rc_status status = rc_account_resume(account_of(self));
    return status == RC_OK ? Py_NewRef(Py_None) : rc_ext_raise(status);
}

static PyMethodDef account_methods[] = {
    {"mark", account_mark, METH_NOARGS, NULL},
    {"settle", account_settle, METH_NOARGS, NULL},
    {"suspend", account_suspend, METH_NOARGS, NULL},
    {"resume", account_resume, METH_NOARGS, NULL},
    {0},
};

static PyTypeObject account_type = {
    RC_TYPE_HEAD,
    .tp_name = "reclaim._core.Account",
    .tp_basicsize = sizeof(account_object),
    .tp_new = account_new,
    .tp_dealloc = account_dealloc,
    .tp_methods = account_methods,
};

static PyObject *any_scope_open(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    return PyBool_FromLong(rc_scope_any_open());
}

static PyObject *is_notable(PyObject *Py_UNUSED(module), PyObject *result)
{
    rc_measurement measured;
    if (!rc_measurement_from_python(result, &measured))
        return NULL;
    return PyBool_FromLong(rc_measurement_is_notable(&measured));
}

static PyObject *make_card(const rc_standing *standing, size_t i)
{
    const rc_card *card = &standing->cards[i];
    const rc_gpu_usage *gpu = i < standing->now.gpu_count ? &standing->now.gpus[i] : NULL;
    PyObject *title =
        gpu ? PyUnicode_FromFormat("GPU %d", gpu->ordinal)
            : PyUnicode_FromFormat("%s card %llu",
                                   card->maker == RC_MAKER_NVIDIA ? "nvidia-smi's" : "AMD",
                                   card->index.value);
    return Py_BuildValue(
        "(NNNNNL)", title, rc_reading_to_python(card->capacity_bytes),
        rc_reading_to_python(card->used_bytes), rc_reading_to_python(card->own_bytes),
        rc_reading_to_python(gpu ? rc_known(gpu->end_bytes + gpu->cached_bytes) : RC_UNKNOWN),
        card->largest_other_pid);
}

static PyObject *cards(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    rc_standing standing;
    rc_status status = rc_standing_read(0, &standing);
    PyObject *list = status == RC_OK ? PyList_New(0) : rc_ext_raise(status);
    for (size_t i = 0; list && i < standing.card_count; i++)
        rc_list_add(&list, make_card(&standing, i));
    return list;
}

static PyObject *card_behind(PyObject *Py_UNUSED(module), PyObject *args)
{
    int ordinal;
    if (!PyArg_ParseTuple(args, "i:card_behind", &ordinal))
        return NULL;
    rc_card card;
    rc_driver_read(ordinal, false, &card);
    return Py_BuildValue("(NN)", rc_reading_to_python(card.index),
                         rc_reading_to_python(card.used_bytes));
}

static PyMethodDef functions[] = {
    {"card_behind", card_behind, METH_VARARGS, NULL},
    {"cards", cards, METH_NOARGS, NULL},
    {"any_scope_open", any_scope_open, METH_NOARGS, NULL},
    {"is_notable", is_notable, METH_O, NULL},
    {0},
};

int rc_ext_add_meter(PyObject *module)
{
    if (PyModule_AddType(module, &scope_type) < 0 || PyModule_AddType(module, &account_type) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
