/* Track and Curve: what a report keeps of a log's rows. */
#include "ext/ext.h"

#include "log/lap.h"
#include "log/stint.h"
#include "meter/curve.h"
#include "meter/trend.h"

#include <math.h>
#include <structmember.h>

#define LARGEST_FIGURE 9e18 /* of ours: it fits in 63 bits */
#define LARGEST_VALUE 1e100 /* of a user's: differences between such values stay finite */
enum { MOST_USERS_CURVES = 64 };

typedef struct {
    PyObject_HEAD
    rc_curve curve;
    bool is_figure;  /* one of our columns: never negative */
    rc_trend *trend; /* only for the sizes that can leak */
} curve_object;

static void curve_dealloc(PyObject *self)
{
    rc_curve_free(&((curve_object *)self)->curve);
    PyMem_Free(((curve_object *)self)->trend);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *curve_points(PyObject *self, PyObject *argument)
{
    size_t most = PyLong_AsSize_t(argument);
    if (PyErr_Occurred())
        return NULL;
    rc_curve *curve = &((curve_object *)self)->curve;
    rc_curve_thin(curve, most);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < curve->points.count; i++) {
        const rc_curve_point *at = (rc_curve_point *)curve->points.items + i;
        rc_list_add(&list, Py_BuildValue("dddd", at->seconds, at->low, at->mean, at->high));
    }
    return list;
}

static PyObject *curve_judge(PyObject *self, PyObject *limit)
{
    rc_reading limit_bytes;
    if (!rc_reading_from_python(limit, &limit_bytes))
        return NULL;
    const rc_trend *trend = ((curve_object *)self)->trend;
    if (!trend)
        return rc_ext_raise(RC_ERR_INVALID);
    rc_trend_verdict verdict = rc_trend_judge(trend);
    return Py_BuildValue("sdKN", rc_trend_name(verdict.shape), verdict.bytes_per_second,
                         (unsigned long long)verdict.level_bytes,
                         rc_reading_to_python(rc_trend_seconds_left(&verdict, limit_bytes)));
}

static PyMethodDef curve_methods[] = {
    {"points", curve_points, METH_O, NULL},
    {"judge", curve_judge, METH_O, NULL},
    {0},
};

static PyMemberDef curve_members[] = {
    {"last", T_DOUBLE, offsetof(curve_object, curve.last), READONLY, NULL},
    {"low", T_DOUBLE, offsetof(curve_object, curve.whole.low), READONLY, NULL},
    {"mean", T_DOUBLE, offsetof(curve_object, curve.whole.mean), READONLY, NULL},
    {"high", T_DOUBLE, offsetof(curve_object, curve.whole.high), READONLY, NULL},
    {0},
};

static PyTypeObject curve_type = {
    RC_TYPE_HEAD,
    .tp_name = "reclaim._core.Curve",
    .tp_basicsize = sizeof(curve_object),
    .tp_dealloc = curve_dealloc,
    .tp_methods = curve_methods,
    .tp_members = curve_members,
};

typedef struct {
    PyObject_HEAD
    rc_stint stint;
    PyObject *curves; /* a dict by column; Python sees only copies of it */
} track_object;

static PyObject *track_new(PyTypeObject *type, PyObject *Py_UNUSED(args),
                           PyObject *Py_UNUSED(keywords))
{
    track_object *self = (track_object *)type->tp_alloc(type, 0);
    if (self && !(self->curves = PyDict_New()))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void track_dealloc(PyObject *self)
{
    Py_XDECREF(((track_object *)self)->curves);
    Py_TYPE(self)->tp_free(self);
}

/* NaN for anything that is not a number of a sane size. */
static double number_of(PyObject *value)
{
    if (!value || !(PyFloat_Check(value) || PyLong_Check(value)))
        return NAN;
    double number = PyFloat_Check(value) ? PyFloat_AS_DOUBLE(value) : PyLong_AsDouble(value);
    if (number == -1 && PyErr_Occurred()) {
        PyErr_Clear();
        return NAN;
    }
    return fabs(number) < LARGEST_VALUE ? number : NAN;
}

static bool can_be_figure(double number)
{
    return number >= 0 && number < LARGEST_FIGURE;
}

static double figure_of(PyObject *row, const char *name)
{
    double number = number_of(PyDict_GetItemString(row, name));
    return can_be_figure(number) ? number : NAN;
}

/* Borrowed. NULL with no exception: this column gets no curve, or none from this value. */
static curve_object *new_curve(track_object *track, PyObject *name, double value)
{
    const char *text = PyUnicode_AsUTF8(name);
    if (!text) {
        PyErr_Clear(); /* a lone surrogate */
        return NULL;
    }
    bool is_size = rc_lap_owns(text) && strstr(text, "_bytes") && !strstr(text, "_peak_");
    bool ours = rc_lap_owns(text) || !strcmp(text, "virtual_bytes") || !strcmp(text, "limit_bytes");
    if (ours ? !can_be_figure(value) : PyDict_GET_SIZE(track->curves) >= MOST_USERS_CURVES)
        return NULL;
    curve_object *curve = (curve_object *)PyType_GenericAlloc(&curve_type, 0);
    if (!curve)
        return NULL;
    curve->is_figure = ours;
    if (is_size && !(curve->trend = PyMem_Calloc(1, sizeof *curve->trend)))
        PyErr_NoMemory();
    bool kept = !PyErr_Occurred() && PyDict_SetItem(track->curves, name, (PyObject *)curve) == 0;
    Py_DECREF(curve);
    return kept ? curve : NULL;
}

static bool add_value(track_object *track, PyObject *name, double value)
{
    curve_object *curve = (curve_object *)PyDict_GetItemWithError(track->curves, name);
    if (!curve && (PyErr_Occurred() || !(curve = new_curve(track, name, value))))
        return !PyErr_Occurred();
    if (curve->is_figure && !can_be_figure(value))
        return true;
    const rc_stint *stint = &track->stint;
    if (curve->trend && value > 0) /* as `run` does: a card that was let go has no trend */
        rc_trend_add(curve->trend, stint->elapsed_seconds, (uint64_t)value);
    double weight = isnan(stint->last.seconds) ? 1 : stint->last.seconds;
    if (rc_curve_add(&curve->curve, stint->elapsed_seconds, weight, value) != RC_OK)
        return PyErr_NoMemory() != NULL;
    return true;
}

static PyObject *track_add(PyObject *self, PyObject *row)
{
    track_object *track = (track_object *)self;
    if (!PyDict_Check(row))
        return PyErr_Format(PyExc_TypeError, "a row is a dict");
    /* A user's own column may be called "processes" too. */
    bool of_a_run = PyDict_GetItemString(row, "virtual_bytes") != NULL;
    rc_stint_row place = {figure_of(row, "time"), figure_of(row, "seconds"),
                          figure_of(row, "host_bytes"),
                          of_a_run ? figure_of(row, "processes") : NAN};
    if (!rc_stint_add(&track->stint, place))
        Py_RETURN_FALSE;
    PyObject *name;
    PyObject *object;
    for (Py_ssize_t at = 0; PyDict_Next(row, &at, &name, &object);) {
        double value = number_of(object);
        if (PyUnicode_CheckExact(name) && !isnan(value) && !add_value(track, name, value))
            return NULL;
    }
    Py_RETURN_TRUE;
}

static PyObject *track_curves(PyObject *self, PyObject *Py_UNUSED(none))
{
    return PyDict_Copy(((track_object *)self)->curves);
}

static PyObject *track_is_jumbled(PyObject *self, PyObject *Py_UNUSED(none))
{
    return PyBool_FromLong(rc_stint_is_jumbled(&((track_object *)self)->stint));
}

static PyMethodDef track_methods[] = {
    {"add", track_add, METH_O, NULL},
    {"curves", track_curves, METH_NOARGS, NULL},
    {"is_jumbled", track_is_jumbled, METH_NOARGS, NULL},
    {0},
};

static PyMemberDef track_members[] = {
    {"start_time", T_DOUBLE, offsetof(track_object, stint.start_time), READONLY, NULL},
    {"seconds", T_DOUBLE, offsetof(track_object, stint.elapsed_seconds), READONLY, NULL},
    {0},
};

static PyTypeObject track_type = {
    RC_TYPE_HEAD,
    .tp_name = "reclaim._core.Track",
    .tp_basicsize = sizeof(track_object),
    .tp_new = track_new,
    .tp_dealloc = track_dealloc,
    .tp_methods = track_methods,
    .tp_members = track_members,
};

int rc_ext_add_track(PyObject *module)
{
    return PyModule_AddType(module, &curve_type) < 0 ? -1 : PyModule_AddType(module, &track_type);
}
