/* The panel's charts. */
#include "ext/timeline/cell_chart.h"

#include "ext/records.h"
#include "timeline/cell_chart.h"

static int to_reading(PyObject *value, void *out)
{
    return rc_reading_from_python(value, out);
}

static bool read_bar(PyObject *fields, rc_cell_bar *out)
{
    unsigned long long number;
    int flags[3];
    if (!PyArg_Parse(fields, "(KO&O&pppy)", &number, to_reading, &out->end_bytes, to_reading,
                     &out->peak_bytes, &flags[0], &flags[1], &flags[2], &out->source))
        return false;
    out->number = number;
    out->exact = flags[0];
    out->failed = flags[1];
    out->undone = flags[2];
    return true;
}

static PyObject *draw(const rc_cell_chart *chart)
{
    rc_buffer svg = {0};
    rc_status status = rc_cell_chart_to_svg(chart, &svg);
    PyObject *text = status == RC_OK ? PyUnicode_FromString(svg.data) : rc_ext_raise(status);
    rc_buffer_free(&svg);
    return text;
}

static PyObject *cell_chart(PyObject *Py_UNUSED(module), PyObject *args)
{
    rc_cell_chart chart;
    PyObject *rows;
    if (!PyArg_ParseTuple(args, "ssO&O!:cell_chart", &chart.title, &chart.limit_name, to_reading,
                          &chart.limit_bytes, &PyTuple_Type, &rows))
        return NULL;
    chart.count = (size_t)PyTuple_GET_SIZE(rows);
    rc_cell_bar *bars = calloc(chart.count + 1, sizeof *bars);
    bool ok = bars || PyErr_NoMemory();
    for (size_t i = 0; bars && ok && i < chart.count; i++)
        ok = read_bar(PyTuple_GET_ITEM(rows, (Py_ssize_t)i), &bars[i]);
    chart.bars = bars;
    PyObject *text = bars && ok ? draw(&chart) : NULL;
    free(bars);
    return text;
}

static PyMethodDef functions[] = {
    {"cell_chart", cell_chart, METH_VARARGS, NULL},
    {0},
};

int rc_ext_add_cell_chart(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
