/* Python's plain values as a log's. */
#include "ext/log/parts.h"

#include "log/spell.h"
#include "log/writer.h"

/* Keeps `owned` alive for as long as the row, and points `out` at its content. */
static bool hold_bytes(rc_row *row, PyObject *owned, rc_datum_kind kind, rc_datum *out)
{
    if (owned)
        *out = (rc_datum){kind, .text = PyBytes_AS_STRING(owned),
                          .length = (size_t)PyBytes_GET_SIZE(owned)};
    bool held = owned && PyList_Append(row->held, owned) == 0;
    Py_XDECREF(owned);
    return held;
}

/* A lone surrogate, as in a file name that is not UTF-8, is spelt out. */
static bool read_text(rc_row *row, PyObject *text, rc_datum_kind kind, rc_datum *out)
{
    return hold_bytes(row, PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace"), kind, out);
}

static bool read_name(rc_row *row, PyObject *name, rc_datum *out)
{
    if (!PyUnicode_Check(name))
        PyErr_Format(PyExc_ValueError, "a value's name is text, not %s.", Py_TYPE(name)->tp_name);
    else if (read_text(row, name, RC_DATUM_TEXT, out) && strlen(out->text) != out->length)
        PyErr_Format(PyExc_ValueError, "the name %R has a NUL in it.", name);
    return !PyErr_Occurred();
}

static bool read_integer(rc_row *row, PyObject *value, rc_datum *out)
{
    int overflow;
    *out = rc_datum_integer(PyLong_AsLongLongAndOverflow(value, &overflow));
    if (!overflow)
        return true;
    PyObject *digits = PyNumber_ToBase(value, 10);
    bool done = digits && read_text(row, digits, RC_DATUM_JSON, out);
    Py_XDECREF(digits);
    return done;
}

static bool is_nested(PyObject *value)
{
    return PyDict_Check(value) || PyList_Check(value) || PyTuple_Check(value);
}

static bool read_scalar(rc_row *row, PyObject *value, rc_datum *out)
{
    if (PyUnicode_Check(value))
        return read_text(row, value, RC_DATUM_TEXT, out);
    if (PyBool_Check(value))
        *out = rc_datum_flag(Py_IsTrue(value));
    else if (PyLong_Check(value))
        return read_integer(row, value, out);
    else if (PyFloat_Check(value))
        *out = rc_datum_real(PyFloat_AS_DOUBLE(value));
    else if (Py_IsNone(value))
        *out = RC_NO_DATUM;
    else
        return PyErr_Format(PyExc_ValueError, "a log can't hold a %s.", Py_TYPE(value)->tp_name);
    return true;
}

/* It calls no Python code, so nothing changes under it. Python's limit bounds the depth.
 * NOLINTNEXTLINE(misc-no-recursion) */
static bool spell_json(rc_row *row, PyObject *value, rc_buffer *out)
{
    rc_datum datum = RC_NO_DATUM;
    if (!is_nested(value)) {
        bool done = read_scalar(row, value, &datum);
        rc_spell_json(out, datum);
        return done;
    }
    if (Py_EnterRecursiveCall(" in a row of a log"))
        return false;
    bool dict = PyDict_Check(value);
    bool done = true;
    Py_ssize_t count = dict ? PyDict_GET_SIZE(value) : PySequence_Fast_GET_SIZE(value);
    rc_buffer_add(out, dict ? "{" : "[");
    for (Py_ssize_t i = 0, at = 0; done && i < count && out->length <= RC_LOG_MOST_ROW_BYTES; i++) {
        PyObject *name = NULL;
        PyObject *item = dict ? NULL : PySequence_Fast_GET_ITEM(value, i);
        rc_buffer_add(out, i ? "," : "");
        done = !dict || (PyDict_Next(value, &at, &name, &item) && read_name(row, name, &datum));
        if (dict && done)
            rc_spell_json_name(out, datum.text, datum.length);
        done = done && spell_json(row, item, out);
    }
    rc_buffer_add(out, dict ? "}" : "]");
    Py_LeaveRecursiveCall();
    return done;
}

static bool read_value(rc_row *row, PyObject *value, rc_datum *out)
{
    if (!is_nested(value))
        return read_scalar(row, value, out);
    rc_buffer json = {0};
    bool done =
        spell_json(row, value, &json) &&
        hold_bytes(row,
                   json.failed ? PyErr_NoMemory()
                               : PyBytes_FromStringAndSize(json.data, (Py_ssize_t)json.length),
                   RC_DATUM_JSON, out);
    rc_buffer_free(&json);
    return done;
}

bool rc_row_from_python(PyObject *values, rc_row *out)
{
    *out = (rc_row){.held = PyList_New(0)};
    if (!out->held)
        return false;
    if (!PyDict_Check(values))
        return PyErr_Format(PyExc_TypeError, "a row is a dict");
    out->entries = PyMem_Calloc((size_t)PyDict_GET_SIZE(values), sizeof *out->entries);
    if (!out->entries)
        return PyErr_NoMemory();
    PyObject *key;
    PyObject *value;
    for (Py_ssize_t at = 0; PyDict_Next(values, &at, &key, &value); out->count++) {
        rc_datum name = RC_NO_DATUM;
        if (!read_name(out, key, &name) || !read_value(out, value, &out->entries[out->count].value))
            return false;
        out->entries[out->count].name = name.text;
    }
    return true;
}

void rc_row_free(rc_row *row)
{
    PyMem_Free(row->entries);
    Py_XDECREF(row->held);
}
