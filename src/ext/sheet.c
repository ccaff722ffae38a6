/* Sheet: a report that is shown as text or as HTML. */
#include "ext/records.h"

#include "guard/watch.h"
#include "text/reports.h"

/* What a cell's line may spend on its children's memory: 0.1 s, or 1% of a long cell. */
#define LINE_BUDGET_NS 1e8
#define LINE_BUDGET_NS_PER_SECOND 1e7

typedef struct {
    PyObject_HEAD
    rc_sheet sheet;
    char columns[RC_SHEET_MAX_COLUMNS + 1];
} sheet_object;

static rc_sheet *sheet_of(PyObject *self)
{
    return &((sheet_object *)self)->sheet;
}

static void sheet_dealloc(PyObject *self)
{
    rc_sheet_free(sheet_of(self));
    Py_TYPE(self)->tp_free(self);
}

/* A str may hold what a C string can't: lone surrogates and NULs. Both are spelt out. */
static bool encode(PyObject *text, rc_buffer *out)
{
    PyObject *bytes = PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace");
    if (!bytes)
        return false;
    const char *data = PyBytes_AS_STRING(bytes);
    for (Py_ssize_t i = 0; i < PyBytes_GET_SIZE(bytes); i++)
        rc_buffer_append(out, data[i] ? &data[i] : "\\x00", data[i] ? 1 : 4);
    Py_DECREF(bytes);
    if (out->failed)
        PyErr_NoMemory();
    return !out->failed;
}

static bool add_text(PyObject *self, void (*add)(rc_sheet *, const char *, ...), PyObject *text)
{
    rc_buffer encoded = {0};
    bool ok = encode(text, &encoded);
    if (ok)
        add(sheet_of(self), "%s", rc_buffer_text(&encoded));
    rc_buffer_free(&encoded);
    return ok;
}

static PyObject *sheet_title(PyObject *self, PyObject *text)
{
    return add_text(self, rc_sheet_title, text) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *sheet_row(PyObject *self, PyObject *cells)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(cells); i++)
        if (!add_text(self, rc_sheet_cell, PyTuple_GET_ITEM(cells, i)))
            return NULL;
    Py_RETURN_NONE;
}

static PyObject *sheet_header(PyObject *self, PyObject *args)
{
    sheet_object *object = (sheet_object *)self;
    const char *columns;
    PyObject *names;
    if (!PyArg_ParseTuple(args, "sO!:header", &columns, &PyTuple_Type, &names))
        return NULL;
    if (strlen(columns) > RC_SHEET_MAX_COLUMNS)
        return rc_ext_raise(RC_ERR_LIMIT);
    memcpy(object->columns, columns, strlen(columns) + 1);
    object->sheet.columns = object->columns;
    object->sheet.has_header = true;
    return sheet_row(self, names);
}

static PyObject *sheet_note(PyObject *self, PyObject *args)
{
    const char *label;
    PyObject *text;
    rc_buffer encoded = {0};
    bool ok = PyArg_ParseTuple(args, "sU:note", &label, &text) && encode(text, &encoded);
    if (ok)
        rc_sheet_note(sheet_of(self), label, "%s", rc_buffer_text(&encoded));
    rc_buffer_free(&encoded);
    return ok ? Py_NewRef(Py_None) : NULL;
}

/* A guard that follows the machine, or is set above it, is not the limit that matters. */
static void read_guard(rc_surroundings *around)
{
    rc_watch_state state;
    if (rc_watch_look(RC_LOOK_QUICK, &state) != RC_OK || state.following)
        return;
    /* The children's share is old, and is read again unless they were too large to walk in time. */
    const rc_os_children *children = &around->children;
    bool is_old = children->count ? children->own_bytes.valid : state.children_bytes > 0;
    if (is_old && rc_watch_look(RC_LOOK_EXACT, &state) != RC_OK)
        return;
    rc_reading whole = around->limit.limit_bytes;
    bool is_lower = !whole.valid || state.bounds.limit_bytes < whole.value;
    around->guard_limit_bytes = (rc_reading){state.bounds.limit_bytes, is_lower};
    around->guard_use_bytes = state.use_bytes;
}

static PyObject *sheet_add_line(PyObject *self, PyObject *result)
{
    rc_measurement measured;
    if (!rc_measurement_from_python(result, &measured))
        return NULL;
    double budget_ns = measured.seconds * LINE_BUDGET_NS_PER_SECOND;
    rc_surroundings around;
    rc_surroundings_read((uint64_t)(budget_ns > LINE_BUDGET_NS ? budget_ns : LINE_BUDGET_NS),
                         &around);
    read_guard(&around);
    rc_report_line(&measured, &around, sheet_of(self));
    Py_RETURN_NONE;
}

static PyObject *sheet_add_measurement(PyObject *self, PyObject *result)
{
    rc_measurement measured;
    if (!rc_measurement_from_python(result, &measured))
        return NULL;
    rc_report_measurement(&measured, sheet_of(self));
    Py_RETURN_NONE;
}

static PyObject *sheet_add_statement(PyObject *self, PyObject *result)
{
    rc_statement statement;
    if (!rc_statement_from_python(result, &statement))
        return NULL;
    rc_report_statement(&statement, sheet_of(self));
    Py_RETURN_NONE;
}

static PyObject *sheet_add_standing(PyObject *self, PyObject *Py_UNUSED(none))
{
    rc_standing standing;
    PyThreadState *thread = PyEval_SaveThread(); /* large children take seconds to read */
    rc_status status = rc_standing_read(UINT64_MAX, &standing);
    PyEval_RestoreThread(thread);
    if (status != RC_OK)
        return rc_ext_raise(status);
    read_guard(&standing.around);
    rc_report_standing(&standing, sheet_of(self));
    Py_RETURN_NONE;
}

static PyObject *render(PyObject *self, rc_status (*renderer)(const rc_sheet *, rc_buffer *))
{
    rc_buffer out = {0};
    return rc_ext_take_text(renderer(sheet_of(self), &out), &out);
}

static PyObject *sheet_text(PyObject *self, PyObject *Py_UNUSED(none))
{
    return render(self, rc_sheet_to_text);
}

static PyObject *sheet_html(PyObject *self, PyObject *Py_UNUSED(none))
{
    return render(self, rc_sheet_to_html);
}

static PyMethodDef sheet_methods[] = {
    {"title", sheet_title, METH_O, NULL},
    {"header", sheet_header, METH_VARARGS, NULL},
    {"row", sheet_row, METH_VARARGS, NULL},
    {"note", sheet_note, METH_VARARGS, NULL},
    {"add_line", sheet_add_line, METH_O, NULL},
    {"add_measurement", sheet_add_measurement, METH_O, NULL},
    {"add_statement", sheet_add_statement, METH_O, NULL},
    {"add_standing", sheet_add_standing, METH_NOARGS, NULL},
    {"text", sheet_text, METH_NOARGS, NULL},
    {"html", sheet_html, METH_NOARGS, NULL},
    {0},
};

static PyTypeObject sheet_type = {
    RC_TYPE_HEAD,
    .tp_name = "reclaim._core.Sheet",
    .tp_basicsize = sizeof(sheet_object),
    .tp_new = PyType_GenericNew,
    .tp_dealloc = sheet_dealloc,
    .tp_methods = sheet_methods,
};

int rc_ext_add_sheet(PyObject *module)
{
    return PyModule_AddType(module, &sheet_type);
}
