/* The values that a log's cells stand for. Python's json module takes its lines apart, and the csv
 * module those that have a quote or a flaw. */
#include "ext/log/parts.h"

#include "log/cell.h"
#include "log/spell.h"

#include <structmember.h>

enum { LONGEST_FIGURES = 64, LONGEST_PLAIN_LINE = 8192 };

/* What the numbers of a file have shown of its locale. */
typedef struct {
    PyObject_HEAD
    PyObject *parse_json;
    char point;       /* taken for a cell that can be read both ways */
    char saw_point;   /* a cell that needs a decimal point */
    char saw_comma;   /* one that needs a decimal comma */
    PyObject *either; /* the first such as 1,234 */
} cells_object;

static PyObject *text_of(rc_span span)
{
    return PyUnicode_FromStringAndSize(span.text, (Py_ssize_t)span.length);
}

static PyObject *real_of(const char *text)
{
    char *blanks;
    double real = PyOS_string_to_double(text, &blanks, NULL);
    return blanks == text ? NULL : PyFloat_FromDouble(real);
}

static PyObject *plain_number(const char *text)
{
    return text[strspn(text, "+-0123456789")] ? real_of(text) : PyLong_FromString(text, NULL, 10);
}

static PyObject *local_number(cells_object *self, rc_span cell, rc_span span)
{
    char as_point[LONGEST_FIGURES];
    char as_comma[LONGEST_FIGURES];
    bool fits = span.length < LONGEST_FIGURES;
    bool point = fits && rc_cell_delocalise(span, '.', as_point);
    bool comma = fits && rc_cell_delocalise(span, ',', as_comma);
    if (!point && !comma)
        return text_of(cell); /* such as 1.2.3 */
    if (point != comma)
        *(point ? &self->saw_point : &self->saw_comma) = true;
    else if (!self->either && memchr(span.text, self->point == '.' ? ',' : '.', span.length) &&
             !(self->either = text_of(cell)))
        return NULL;
    return plain_number(point && (!comma || self->point == '.') ? as_point : as_comma);
}

/* Until then, a number with a point may have something to tell of the locale. */
static bool point_is_settled(const cells_object *self)
{
    return self->point == '.' && self->saw_point;
}

static PyObject *real_number(cells_object *self, rc_span cell, rc_span span)
{
    if (!point_is_settled(self) && span.length < LONGEST_FIGURES &&
        memchr(span.text, '.', span.length))
        return local_number(self, cell, span);
    return real_of(span.text);
}

/* A cell that only looks like JSON, or like a number too long for Python, is text. */
static PyObject *or_text(PyObject *value, rc_span cell)
{
    if (value ||
        !(PyErr_ExceptionMatches(PyExc_ValueError) || PyErr_ExceptionMatches(PyExc_RecursionError)))
        return value;
    PyErr_Clear();
    return text_of(cell);
}

static bool span_of(PyObject *text, rc_span *out)
{
    Py_ssize_t length = 0;
    out->text = PyUnicode_AsUTF8AndSize(text, &length);
    out->length = (size_t)length;
    return out->text;
}

/* A NUL follows the cell. */
static PyObject *convert(cells_object *self, rc_span cell)
{
    rc_datum number = rc_cell_short_number(cell);
    if (number.kind == RC_DATUM_INTEGER)
        return PyLong_FromLongLong(number.integer);
    if (number.kind == RC_DATUM_REAL && point_is_settled(self))
        return PyFloat_FromDouble(number.real);
    rc_span span = rc_span_trim(cell);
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
        return or_text(PyObject_CallFunction(self->parse_json, "N", text_of(cell)), cell);
    case RC_CELL_MARKED: /* to its very end, with any blanks */
        return text_of((rc_span){span.text + 1, (size_t)(cell.text + cell.length - span.text) - 1});
    default:
        return text_of(span);
    }
}

/* Returns the value, which the row owns. */
static PyObject *put_cell(cells_object *self, PyObject *row, PyObject *name, rc_span cell)
{
    char saw_point = self->saw_point;
    PyObject *value = convert(self, cell);
    /* A time stamp is often kept as text, and so shows nothing of the locale. */
    if (self->saw_point != saw_point && PyUnicode_CompareWithASCIIString(name, "time") == 0)
        self->saw_point = false;
    bool failed = !value || PyDict_SetItem(row, name, value) < 0;
    Py_XDECREF(value);
    return failed ? NULL : value;
}

static PyObject *cells_row(PyObject *self, PyObject *args)
{
    PyObject *names;
    PyObject *cells;
    if (!PyArg_ParseTuple(args, "O!O!:row", &PyTuple_Type, &names, &PyList_Type, &cells))
        return NULL;
    PyObject *row = PyDict_New();
    for (Py_ssize_t i = 0; row && i < PyTuple_GET_SIZE(names); i++) {
        rc_span cell = {"", 0};
        if ((i < PyList_GET_SIZE(cells) && !span_of(PyList_GET_ITEM(cells, i), &cell)) ||
            !put_cell((cells_object *)self, row, PyTuple_GET_ITEM(names, i), cell))
            Py_CLEAR(row);
    }
    return row;
}

/* What add_plain_rows() works with. */
typedef struct {
    cells_object *cells;
    int separator;
    PyObject *blank_row; /* a copy of it has its keys in place */
    PyObject *shapes;
    PyObject *rows;
    PyObject *shape; /* that of the last row, which is among `shapes` */
} plain_table;

/* Copies a whole line that has no quote, with a separator in place of its line end. */
static bool copy_if_plain(PyObject *line, char separator, char *out, size_t *length)
{
    rc_span span;
    if (!span_of(line, &span)) {
        PyErr_Clear(); /* the other way to read it tells which line is not UTF-8 */
        return false;
    }
    size_t kept = span.length - rc_span_ends_with(span, "\n");
    kept -= kept && span.text[kept - 1] == '\r';
    if (kept == span.length || kept >= LONGEST_PLAIN_LINE || memchr(span.text, '"', kept))
        return false;
    memcpy(out, span.text, kept);
    out[kept] = separator;
    *length = kept + 1;
    return true;
}

/* These give 1 for yes, 0 for no, and -1 with an exception set. */
static int has_known_shape(plain_table *table, PyObject *row)
{
    PyObject *shape = PyTuple_New(PyDict_GET_SIZE(row));
    PyObject *value;
    for (Py_ssize_t at = 0, i = 0; shape && PyDict_Next(row, &at, NULL, &value); i++)
        PyTuple_SET_ITEM(shape, i, Py_NewRef(Py_TYPE(value)));
    Py_XSETREF(table->shape, shape);
    return shape ? PySet_Contains(table->shapes, shape) : -1;
}

static int fill_plain_row(plain_table *table, PyObject *row, char *text, const char *end)
{
    bool as_before = table->shape;
    PyObject *name;
    for (Py_ssize_t at = 0, i = 0; PyDict_Next(table->blank_row, &at, &name, NULL); i++) {
        char *stop = memchr(text, table->separator, (size_t)(end - text));
        if (!stop)
            return 0;
        *stop = '\0';
        text += strspn(text, " ");
        PyObject *value = put_cell(table->cells, row, name, (rc_span){text, (size_t)(stop - text)});
        if (!value)
            return -1;
        as_before = as_before && PyTuple_GET_ITEM(table->shape, i) == (PyObject *)Py_TYPE(value);
        text = stop + 1;
    }
    if (text != end)
        return 0;
    return as_before ? 1 : has_known_shape(table, row);
}

static int add_if_plain(plain_table *table, PyObject *line)
{
    char text[LONGEST_PLAIN_LINE];
    size_t length;
    if (!copy_if_plain(line, (char)table->separator, text, &length))
        return 0;
    PyObject *row = PyDict_Copy(table->blank_row);
    int plain = row ? fill_plain_row(table, row, text, text + length) : -1;
    if (plain > 0 && (PyList_Append(table->rows, row) < 0 || PyErr_CheckSignals() < 0))
        plain = -1;
    Py_XDECREF(row);
    return plain;
}

static PyObject *cells_add_plain_rows(PyObject *self, PyObject *args)
{
    plain_table table = {.cells = (cells_object *)self};
    PyObject *lines;
    if (!PyArg_ParseTuple(args, "OCO!O!O!:add_plain_rows", &lines, &table.separator, &PyDict_Type,
                          &table.blank_row, &PySet_Type, &table.shapes, &PyList_Type, &table.rows))
        return NULL;
    if (!PyIter_Check(lines))
        return rc_ext_raise(RC_ERR_INVALID);
    PyObject *line = PyIter_Next(lines);
    while (line && add_if_plain(&table, line) > 0) {
        Py_DECREF(line);
        line = PyIter_Next(lines);
    }
    Py_XDECREF(table.shape);
    if (!PyErr_Occurred())
        return line ? line : PyUnicode_FromString("");
    Py_XDECREF(line);
    return NULL;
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

static PyMethodDef cells_methods[] = {
    {"row", cells_row, METH_VARARGS, NULL},
    {"add_plain_rows", cells_add_plain_rows, METH_VARARGS, NULL},
    {0},
};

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
        PyObject *unmarked = unmark_json(module, item);
        bool failed = !unmarked || (unmarked != item && PyDict_SetItem(value, name, unmarked) < 0);
        Py_XDECREF(unmarked);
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
