/* Writer. It lets other threads run while it writes: a disk, a pipe or another process may make it
 * wait. */
#include "ext/log/parts.h"

#include "log/log.h"

typedef struct {
    PyObject_HEAD
    rc_logger *logger; /* one of these two, or neither once it is closed */
    rc_writer *writer;
    PyObject *path;
    size_t calls; /* under way on other threads: the last of them does a close that had to wait */
    bool closing;
} writer_object;

static bool is_refusal(rc_status status)
{
    return status == RC_ERR_INVALID || status == RC_ERR_LIMIT;
}

static PyObject *text_of(rc_status status, const rc_problem *problem)
{
    return status == RC_OK ? Py_NewRef(Py_None) : PyUnicode_FromFormat("%s", problem->text);
}

static PyObject *raise_problem(const rc_problem *problem)
{
    if (!problem->error)
        return PyErr_Format(PyExc_ValueError, "%s", problem->text);
    PyObject *arguments = Py_BuildValue("(iN)", problem->error, text_of(RC_ERR_IO, problem));
    if (arguments)
        PyErr_SetObject(PyExc_OSError, arguments);
    Py_XDECREF(arguments);
    return NULL;
}

static bool open_file(writer_object *self, const char *path, const char *signature, bool measured)
{
    rc_problem problem;
    rc_writer_options options = {.signature = signature, .durable = true};
    PyThreadState *thread = PyEval_SaveThread();
    rc_status status = measured ? rc_logger_open(path, &self->logger, &problem)
                                : rc_writer_open(path, options, &self->writer, &problem);
    PyEval_RestoreThread(thread);
    if (status != RC_OK)
        return raise_problem(&problem);
    self->path = PyUnicode_DecodeFSDefault(measured ? rc_logger_path(self->logger)
                                                    : rc_writer_path(self->writer));
    return self->path;
}

static PyObject *writer_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *path;
    int measured;
    const char *signature = NULL;
    if (!PyArg_ParseTuple(args, "O&p|z:Writer", PyUnicode_FSConverter, &path, &measured,
                          &signature))
        return NULL;
    writer_object *self = (writer_object *)type->tp_alloc(type, 0);
    if (self && !open_file(self, PyBytes_AS_STRING(path), signature, measured))
        Py_CLEAR(self);
    Py_DECREF(path);
    return (PyObject *)self;
}

static rc_status close_file(writer_object *self, rc_problem *problem)
{
    rc_logger *logger = self->logger;
    rc_writer *writer = self->writer;
    self->logger = NULL;
    self->writer = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    rc_status status = logger ? rc_logger_close(logger, problem) : rc_writer_close(writer, problem);
    PyEval_RestoreThread(thread);
    return status;
}

static void writer_dealloc(PyObject *self)
{
    close_file((writer_object *)self, NULL);
    Py_XDECREF(((writer_object *)self)->path);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *writer_close(PyObject *object, PyObject *Py_UNUSED(none))
{
    writer_object *self = (writer_object *)object;
    rc_problem problem;
    self->closing = true;
    return text_of(self->calls ? RC_OK : close_file(self, &problem), &problem);
}

static PyObject *write_row(writer_object *self, const rc_row *row)
{
    if (self->closing)
        return PyErr_Format(PyExc_ValueError, "%U is closed. Open it again to add rows.",
                            self->path);
    rc_problem problem;
    rc_lap lap;
    lap.count = 0;
    self->calls++;
    PyThreadState *thread = PyEval_SaveThread();
    rc_status status = self->logger
                           ? rc_logger_row(self->logger, row->entries, row->count, &lap, &problem)
                           : rc_writer_row(self->writer, row->entries, row->count, &problem);
    PyEval_RestoreThread(thread);
    if (--self->calls == 0 && self->closing)
        close_file(self, NULL);
    if (is_refusal(status))
        return raise_problem(&problem);
    return Py_BuildValue("(NN)", rc_lap_to_python(&lap), text_of(status, &problem));
}

static PyObject *writer_row(PyObject *self, PyObject *values)
{
    rc_row row;
    PyObject *result =
        rc_row_from_python(values, &row) ? write_row((writer_object *)self, &row) : NULL;
    rc_row_free(&row);
    return result;
}

static PyObject *writer_restart(PyObject *self, PyObject *Py_UNUSED(none))
{
    rc_logger *logger = ((writer_object *)self)->logger;
    rc_status status = logger ? rc_logger_restart(logger) : RC_OK;
    return status == RC_OK ? Py_NewRef(Py_None) : rc_ext_raise(status);
}

static PyObject *writer_path(PyObject *self, void *Py_UNUSED(closure))
{
    return Py_NewRef(((writer_object *)self)->path);
}

static PyMethodDef writer_methods[] = {
    {"row", writer_row, METH_O, NULL},
    {"restart", writer_restart, METH_NOARGS, NULL},
    {"close", writer_close, METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef writer_attributes[] = {{.name = "path", .get = writer_path}, {0}};

static PyTypeObject writer_type = {
    RC_TYPE_HEAD,
    .tp_name = "reclaim._core.Writer",
    .tp_basicsize = sizeof(writer_object),
    .tp_new = writer_new,
    .tp_dealloc = writer_dealloc,
    .tp_methods = writer_methods,
    .tp_getset = writer_attributes,
};

int rc_ext_add_log_writing(PyObject *module)
{
    return PyModule_AddType(module, &writer_type);
}
