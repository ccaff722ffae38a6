/* The values that a log's cells stand for. Python's csv and json modules take the lines apart. */
#include "ext/log/parts.h"

#include "log/cell.h"
#include "log/spell.h"

#include <structmember.h>

/* What the numbers of a file have shown of its locale. */
typedef struct {
    PyObject_HEAD
    PyObject *parse_json;
    char point;       /* taken for a cell that can be read both ways */
    char saw_point;   /* a cell that needs a decimal point */
    char saw_comma;   /* one that needs a decimal comma */
    PyObject *either; /* the first such as 1,234 */
} cells_object;

static PyObject *plain_number(const char *text)
{
    if (!text[strspn(text, "+-0123456789")])
        return PyLong_FromString(text, NULL, 10);
    double real = PyOS_string_to_double(text, NULL, NULL);
    return PyErr_Occurred() ? NULL : PyFloat_FromDouble(real);
}

static PyObject *local_number(cells_object *self, PyObject *cell, rc_span span)
{
    char as_point[64];
    char as_comma[64];
    bool fits = span.length < sizeof as_point;
    bool point = fits && rc_cell_delocalise(span, '.', as_point);
    bool comma = fits && rc_cell_delocalise(span, ',', as_comma);
    if (!point && !comma)
        return Py_NewRef(cell); /* such as 1.2.3 */
    if (point != comma)
        *(point ? &self->saw_point : &self->saw_comma) = true;
    else if (!self->either && memchr(span.text, self->point == '.' ? ',' : '.', span.length))
        self->either = Py_NewRef(cell);
    return plain_number(point && (!comma || self->point == '.') ? as_point : as_comma);
}

static PyObject *real_number(cells_object *self, PyObject *cell, rc_span span)
{
    bool settled = self->point == '.' && self->saw_point;
    if (!settled && span.length < 64 && memchr(span.text, '.', span.length))
        return local_number(self, cell, span);
    return PyFloat_FromString(cell);
}

/* A cell that only looks like JSON, or like a number too long for Python, is text. */
static PyObject *or_text(PyObject *value, PyObject *cell)
{
    if (value ||
        !(PyErr_ExceptionMatches(PyExc_ValueError) || PyErr_ExceptionMatches(PyExc_RecursionError)))
        return value;
    PyErr_Clear();
    return Py_NewRef(cell);
}

static bool span_of(PyObject *text, rc_span *out)
{
    Py_ssize_t length = 0;
    out->text = PyUnicode_AsUTF8AndSize(text, &length);
    out->length = (size_t)length;
    return out->text;
}

static PyObject *convert(cells_object *self, PyObject *cell)
{
    rc_span whole;
    if (!span_of(cell, &whole))
        return NULL;
    rc_span span = rc_span_trim(whole);
    switch (rc_cell_classify(span)) {
    case RC_CELL_EMPTY:
        Py_RETURN_NONE;
    case RC_CELL_TRUE:
        Py_RETURN_TRUE;
    case RC_CELL_FALSE:
        Py_RETURN_FALSE;
    case RC_CELL_INTEGER:
        return or_text(PyLong_FromString(span.text, NULL, 10), cell);
    case RC_CELL_REAL:
        return or_text(real_number(self, cell, span), cell);
    case RC_CELL_FIGURES:
        return local_number(self, cell, span);
    case RC_CELL_JSON:
        return or_text(PyObject_CallOneArg(self->parse_json, cell), cell);
    case RC_CELL_MARKED: /* to its very end, with any blanks */
        return PyUnicode_FromStringAndSize(span.text + 1,
                                           whole.text + whole.length - span.text - 1);
    default:
        return span.length == whole.length
                   ? Py_NewRef(cell)
                   : PyUnicode_FromStringAndSize(span.text, (Py_ssize_t)span.length);
    }
}

static PyObject *cells_row(PyObject *self, PyObject *args)
{
    PyObject *names;
    PyObject *cells;
    if (!PyArg_ParseTuple(args, "O!O!:row", &PyTuple_Type, &names, &PyList_Type, &cells))
        return NULL;
    PyObject *row = PyDict_New();
    for (Py_ssize_t i = 0; row && i < PyTuple_GET_SIZE(names); i++) {
        /* A time stamp is often kept as text, and so shows nothing of the locale. */
        cells_object *reader = (cells_object *)self;
        bool saw_point = reader->saw_point;
        PyObject *value = i < PyList_GET_SIZE(cells) ? convert(reader, PyList_GET_ITEM(cells, i))
                                                     : Py_NewRef(Py_None);
        if (reader->saw_point != saw_point &&
            PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(names, i), "time") == 0)
            reader->saw_point = false;
        if (!value || PyDict_SetItem(row, PyTuple_GET_ITEM(names, i), value) < 0)
            Py_CLEAR(row);
        Py_XDECREF(value);
    }
    return row;
}

static PyObject *cells_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    int point;
    PyObject *parse_json;
    if (!PyArg_ParseTuple(args, "CO:CellReader", &point, &parse_json))
        return NULL;
    cells_object *self = (cells_object *)type->tp_alloc(type, 0);
    if (self) {
        self->point = (char)point;
        self->parse_json = Py_NewRef(parse_json);
    }
    return (PyObject *)self;
}

static void cells_dealloc(PyObject *self)
{
    Py_XDECREF(((cells_object *)self)->parse_json);
    Py_XDECREF(((cells_object *)self)->either);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef cells_methods[] = {{"row", cells_row, METH_VARARGS, NULL}, {0}};

static PyMemberDef cells_members[] = {
    {"saw_point", T_BOOL, offsetof(cells_object, saw_point), READONLY, NULL},
    {"saw_comma", T_BOOL, offsetof(cells_object, saw_comma), READONLY, NULL},
    {"either", T_OBJECT, offsetof(cells_object, either), READONLY, NULL},
    {0},
};

static PyTypeObject cells_type = {
    RC_TYPE_HEAD,
    .tp_name = "reclaim._core.CellReader",
    .tp_basicsize = sizeof(cells_object),
    .tp_new = cells_new,
    .tp_dealloc = cells_dealloc,
    .tp_methods = cells_methods,
    .tp_members = cells_members,
};

static PyObject *unmark_text(PyObject *text)
{
    rc_span span;
    size_t marks;
    if (!PyUnicode_IS_ASCII(text) || !span_of(text, &span) ||
        !rc_json_names_number(span.text, span.length, &marks))
        return Py_NewRef(text);
    return marks ? PyUnicode_FromString(span.text + 1) : PyFloat_FromString(text);
}

/* It goes no deeper than the JSON parser did. NOLINTNEXTLINE(misc-no-recursion) */
static PyObject *unmark_json(PyObject *module, PyObject *value)
{
    if (PyUnicode_Check(value))
        return unmark_text(value);
    PyObject *name;
    PyObject *item;
    for (Py_ssize_t at = 0; PyDict_Check(value) && PyDict_Next(value, &at, &name, &item);) {
        item = unmark_json(module, item);
        bool failed = !item || PyDict_SetItem(value, name, item) < 0;
        Py_XDECREF(item);
        if (failed)
            return NULL;
    }
    for (Py_ssize_t i = 0; PyList_Check(value) && i < PyList_GET_SIZE(value); i++)
        if (!(item = unmark_json(module, PyList_GET_ITEM(value, i))) ||
            PyList_SetItem(value, i, item) < 0)
            return NULL;
    return Py_NewRef(value);
}

static PyObject *cell_is_whole(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *texts[2];
    rc_span column;
    rc_span cell;
    if (!PyArg_ParseTuple(args, "UU:cell_is_whole", &texts[0], &texts[1]) ||
        !span_of(texts[0], &column) || !span_of(texts[1], &cell))
        return NULL;
    return PyBool_FromLong(rc_cell_is_whole(column, rc_span_trim(cell)));
}

static PyMethodDef functions[] = {
    {"unmark_json", unmark_json, METH_O, NULL},
    {"cell_is_whole", cell_is_whole, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_log_reading(PyObject *module)
{
    return PyModule_AddType(module, &cells_type) < 0 ? -1
                                                     : PyModule_AddFunctions(module, functions);
}
