#include "ext/records.h"

typedef enum { SECONDS, FLAG, BYTES, CHANGE, READING, CACHED } field_kind;

typedef struct {
    const char *name;
    field_kind kind;
    size_t offset;
} field;

/* A result has some fields of its own, a part for RAM, and a part for each GPU. */
typedef struct {
    const field *own_fields;
    const field *host_fields;
    const field *gpu_fields;
    size_t host_offset;
    size_t gpu_count_offset;
    size_t gpus_offset;
    size_t gpu_size; /* each GPU's part starts with its ordinal */
} layout;

static const field measurement_fields[] = {
    {"seconds", SECONDS, offsetof(rc_measurement, seconds)},
    {"cpu_seconds", SECONDS, offsetof(rc_measurement, cpu_seconds)},
    {0},
};

static const field host_usage_fields[] = {
    {"start", BYTES, offsetof(rc_host_usage, start_bytes)},
    {"end", BYTES, offsetof(rc_host_usage, end_bytes)},
    {"delta", CHANGE, offsetof(rc_host_usage, delta_bytes)},
    {"peak", BYTES, offsetof(rc_host_usage, peak_bytes)},
    {"exact", FLAG, offsetof(rc_host_usage, exact)},
    {"tolerance", BYTES, offsetof(rc_host_usage, tolerance_bytes)},
    {0},
};

static const field gpu_usage_fields[] = {
    {"start", BYTES, offsetof(rc_gpu_usage, start_bytes)},
    {"end", BYTES, offsetof(rc_gpu_usage, end_bytes)},
    {"delta", CHANGE, offsetof(rc_gpu_usage, delta_bytes)},
    {"peak", BYTES, offsetof(rc_gpu_usage, peak_bytes)},
    {"exact", FLAG, offsetof(rc_gpu_usage, exact)},
    {"cached", CACHED, 0},
    {"other", READING, offsetof(rc_gpu_usage, other_bytes)},
    {"capacity", READING, offsetof(rc_gpu_usage, capacity_bytes)},
    {"shares_ram", FLAG, offsetof(rc_gpu_usage, shares_ram)},
    {0},
};

static const field statement_fields[] = {
    {"seconds", SECONDS, offsetof(rc_statement, seconds)},
    {0},
};

static const field balance_fields[] = {
    {"consumed", READING, offsetof(rc_balance, consumed_bytes)},
    {"reclaimed", READING, offsetof(rc_balance, reclaimed_bytes)},
    {"peak", READING, offsetof(rc_balance, peak_bytes)},
    {"exact", FLAG, offsetof(rc_balance, exact)},
    {"one_off", READING, offsetof(rc_balance, one_off_bytes)},
    {"outstanding", BYTES, offsetof(rc_balance, outstanding_bytes)},
    {0},
};

#define PARTS(type, gpu_type)                                                                      \
    offsetof(type, host), offsetof(type, gpu_count), offsetof(type, gpus), sizeof(gpu_type)

static const layout measurement_layout = {measurement_fields, host_usage_fields, gpu_usage_fields,
                                          PARTS(rc_measurement, rc_gpu_usage)};
static const layout statement_layout = {statement_fields, balance_fields, balance_fields,
                                        PARTS(rc_statement, rc_balance)};

_Static_assert(offsetof(rc_gpu_usage, ordinal) == 0 && offsetof(rc_balance, ordinal) == 0,
               "a GPU's part starts with its ordinal");

/* C to Python */

static PyObject *make_value(field_kind kind, const void *at, bool valid)
{
    if (kind == FLAG)
        return PyBool_FromLong(*(const bool *)at);
    if (!valid)
        return Py_NewRef(Py_None);
    if (kind == SECONDS)
        return PyFloat_FromDouble(*(const double *)at);
    if (kind == CACHED)
        return rc_reading_to_python(rc_gpu_cached(at));
    if (kind == CHANGE)
        return PyLong_FromLongLong(*(const int64_t *)at);
    return rc_reading_to_python(kind == BYTES ? rc_known(*(const uint64_t *)at)
                                              : *(const rc_reading *)at);
}

/* Takes over `key` and `value`. If either is NULL or can't be set, *dict is dropped. */
static void put(PyObject **dict, PyObject *key, PyObject *value)
{
    if (*dict && (!key || !value || PyDict_SetItem(*dict, key, value) < 0))
        Py_CLEAR(*dict);
    Py_XDECREF(key);
    Py_XDECREF(value);
}

static PyObject *make_part(const field *fields, const char *part, bool valid)
{
    PyObject *dict = PyDict_New();
    for (; dict && fields->name; fields++)
        put(&dict, PyUnicode_InternFromString(fields->name),
            make_value(fields->kind, part + fields->offset, valid));
    return dict;
}

static PyObject *make_gpus(const layout *shape, const char *result)
{
    PyObject *gpus = PyDict_New();
    size_t count = *(const size_t *)(result + shape->gpu_count_offset);
    for (size_t i = 0; gpus && i < count; i++) {
        const char *gpu = result + shape->gpus_offset + i * shape->gpu_size;
        put(&gpus, PyLong_FromLong(*(const int *)gpu), make_part(shape->gpu_fields, gpu, true));
    }
    return gpus;
}

static PyObject *make_result(const layout *shape, const char *result, bool host_valid)
{
    PyObject *dict = make_part(shape->own_fields, result, true);
    if (dict)
        put(&dict, PyUnicode_InternFromString("host"),
            make_part(shape->host_fields, result + shape->host_offset, host_valid));
    if (dict)
        put(&dict, PyUnicode_InternFromString("gpus"), make_gpus(shape, result));
    return dict;
}

PyObject *rc_measurement_to_python(const rc_measurement *measured)
{
    return make_result(&measurement_layout, (const char *)measured, measured->host.valid);
}

PyObject *rc_statement_to_python(const rc_statement *statement)
{
    return make_result(&statement_layout, (const char *)statement, true);
}

/* Python to C */

static bool store_value(field_kind kind, PyObject *value, void *at, bool *valid)
{
    if (kind == READING)
        return rc_reading_from_python(value, at);
    if (kind == CACHED) {
        rc_gpu_usage *gpu = at;
        gpu->cached_known = value != Py_None;
        at = &gpu->cached_bytes;
    }
    if (value == Py_None)
        *valid = false;
    else if (kind == FLAG)
        *(bool *)at = value == Py_True;
    else if (kind == SECONDS)
        *(double *)at = PyFloat_AsDouble(value);
    else if (kind == CHANGE)
        *(int64_t *)at = PyLong_AsLongLong(value);
    else
        *(uint64_t *)at = PyLong_AsUnsignedLongLong(value);
    return !PyErr_Occurred();
}

static bool read_part(const field *fields, PyObject *object, char *part, bool *valid)
{
    bool ok = object != NULL;
    *valid = true;
    for (; ok && fields->name; fields++) {
        PyObject *value = PyObject_GetAttrString(object, fields->name);
        ok = value && store_value(fields->kind, value, part + fields->offset, valid);
        Py_XDECREF(value);
    }
    return ok;
}

static bool read_gpus(const layout *shape, PyObject *gpus, char *result)
{
    if (!PyDict_Check(gpus) || PyDict_GET_SIZE(gpus) > RC_MAX_GPUS) {
        PyErr_Format(PyExc_TypeError, "gpus must be a dict of at most %d devices", RC_MAX_GPUS);
        return false;
    }
    size_t *count = (size_t *)(result + shape->gpu_count_offset);
    PyObject *ordinal;
    PyObject *object;
    for (Py_ssize_t at = 0; *count < RC_MAX_GPUS && PyDict_Next(gpus, &at, &ordinal, &object);) {
        char *gpu = result + shape->gpus_offset + (*count)++ * shape->gpu_size;
        bool valid;
        *(int *)gpu = (int)PyLong_AsLong(ordinal);
        if (PyErr_Occurred() || !read_part(shape->gpu_fields, object, gpu, &valid))
            return false;
    }
    return true;
}

static bool read_result(const layout *shape, PyObject *object, char *result, bool *host_valid)
{
    PyObject *host = PyObject_GetAttrString(object, "host");
    PyObject *gpus = host ? PyObject_GetAttrString(object, "gpus") : NULL;
    bool ok = gpus && read_part(shape->own_fields, object, result, host_valid) &&
              read_part(shape->host_fields, host, result + shape->host_offset, host_valid) &&
              read_gpus(shape, gpus, result);
    Py_XDECREF(host);
    Py_XDECREF(gpus);
    return ok;
}

bool rc_measurement_from_python(PyObject *result, rc_measurement *out)
{
    *out = (rc_measurement){0};
    return read_result(&measurement_layout, result, (char *)out, &out->host.valid);
}

bool rc_statement_from_python(PyObject *result, rc_statement *out)
{
    bool host_valid;
    *out = (rc_statement){0};
    return read_result(&statement_layout, result, (char *)out, &host_valid);
}
