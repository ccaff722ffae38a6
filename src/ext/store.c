/* Store: a folder of checkpoints, as a file that pickle can write to or read from. */
#include "ext/store/pickling.h"

#include "store/loader.h"
#include "store/saver.h"

typedef struct {
    PyObject_HEAD
    rc_store store;
    rc_saver *saver;
    rc_loader *loader;
    uint64_t position; /* of the next read */
    PyObject *digest;
    PyObject *advance;
    PyObject *pause;
    PyThreadState *thread; /* while a call is in the store, which runs without the GIL */
} store_object;

static PyObject *store_error;

static bool call_digest(void *context, const void *bytes, size_t count, rc_digest *out)
{
    store_object *self = context;
    PyEval_RestoreThread(self->thread);
    PyObject *view = PyMemoryView_FromMemory((char *)bytes, (Py_ssize_t)count, PyBUF_READ);
    PyObject *digest = view ? PyObject_CallOneArg(self->digest, view) : NULL;
    bool valid = digest && PyBytes_Check(digest) && PyBytes_GET_SIZE(digest) == sizeof *out;
    if (valid)
        memcpy(out, PyBytes_AS_STRING(digest), sizeof *out);
    else if (digest)
        PyErr_SetString(PyExc_TypeError, "a digest has 16 bytes");
    Py_XDECREF(view);
    Py_XDECREF(digest);
    PyEval_SaveThread();
    return valid;
}

static bool call_with(store_object *self, PyObject *function, const char *format, size_t count)
{
    PyEval_RestoreThread(self->thread);
    bool stopped = PyErr_CheckSignals() < 0;
    PyObject *result = stopped ? NULL : PyObject_CallFunction(function, format, (Py_ssize_t)count);
    Py_XDECREF(result);
    PyEval_SaveThread();
    return result != NULL;
}

static bool call_advance(void *context, size_t count)
{
    return call_with(context, ((store_object *)context)->advance, "n", count);
}

static bool call_pause(void *context)
{
    return call_with(context, ((store_object *)context)->pause, "", 0);
}

/* Lets go of the GIL. `ready`: the store is in the right state for the call. */
static bool enter(store_object *self, bool ready)
{
    if (!ready || self->thread) {
        PyErr_SetString(PyExc_ValueError, "the store is not open for that");
        return false;
    }
    self->thread = PyEval_SaveThread();
    return true;
}

static bool is_idle(const store_object *self)
{
    return self->store.folder.data && !self->saver && !self->loader;
}

static bool check(store_object *self, rc_status status)
{
    if (status == RC_OK || PyErr_Occurred())
        return status == RC_OK;
    if (status == RC_ERR_NOMEM || status == RC_ERR_STOPPED)
        return rc_ext_raise(status);
    PyObject *problem = PyUnicode_DecodeFSDefault(rc_buffer_text(&self->store.problem));
    PyObject *details = Py_BuildValue("(Ni)", problem, self->store.error);
    if (details)
        PyErr_SetObject(store_error, details);
    Py_XDECREF(details);
    return false;
}

/* Takes the GIL back. False: the status has become an exception. */
static bool leave(store_object *self, rc_status status)
{
    PyEval_RestoreThread(self->thread);
    self->thread = NULL;
    return check(self, status);
}

#define RUN(self, ready, call) (enter(self, ready) && leave(self, call))

static PyObject *none_if(bool succeeded)
{
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

static PyObject *store_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    const char *folder;
    PyObject *hooks[3];
    if (!PyArg_ParseTuple(args, "yOOO:Store", &folder, &hooks[0], &hooks[1], &hooks[2]))
        return NULL;
    store_object *self = (store_object *)type->tp_alloc(type, 0);
    if (!self)
        return NULL;
    self->digest = Py_NewRef(hooks[0]);
    self->advance = Py_NewRef(hooks[1]);
    self->pause = Py_NewRef(hooks[2]);
    rc_store_hooks calls = {call_digest, call_advance, call_pause, self};
    if (!check(self, rc_store_open(&self->store, folder, calls)))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static rc_status end_stream(store_object *self)
{
    rc_saver_close(self->saver);
    rc_loader_close(self->loader);
    self->saver = NULL;
    self->loader = NULL;
    return RC_OK;
}

static void store_dealloc(PyObject *object)
{
    store_object *self = (store_object *)object;
    end_stream(self);
    rc_store_close(&self->store);
    Py_DECREF(self->digest);
    Py_DECREF(self->advance);
    Py_DECREF(self->pause);
    Py_TYPE(object)->tp_free(object);
}

static PyObject *store_end(store_object *self, PyObject *Py_UNUSED(none))
{
    return none_if(RUN(self, true, end_stream(self)));
}

static PyObject *store_names(store_object *self, PyObject *Py_UNUSED(none))
{
    rc_buffer names = {0};
    PyObject *list = RUN(self, true, rc_store_list(&self->store, &names)) ? PyList_New(0) : NULL;
    for (size_t at = 0; list && at < names.length; at += strlen(names.data + at) + 1)
        rc_list_add(&list, PyUnicode_DecodeFSDefault(names.data + at));
    rc_buffer_free(&names);
    return list;
}

static PyObject *store_remove(store_object *self, PyObject *args)
{
    const char *name;
    return none_if(PyArg_ParseTuple(args, "y:remove", &name) &&
                   RUN(self, true, rc_store_remove(&self->store, name)));
}

static PyObject *store_sweep(store_object *self, PyObject *args)
{
    int asked;
    uint64_t freed = 0;
    if (!PyArg_ParseTuple(args, "p:sweep", &asked) ||
        !RUN(self, is_idle(self), rc_store_sweep(&self->store, asked, &freed)))
        return NULL;
    return PyLong_FromUnsignedLongLong(freed);
}

/* Writing */

static PyObject *store_create(store_object *self, PyObject *args)
{
    const char *name;
    return none_if(PyArg_ParseTuple(args, "y:create", &name) &&
                   RUN(self, is_idle(self), rc_saver_open(&self->store, name, &self->saver)));
}

static PyObject *store_write(store_object *self, PyObject *source)
{
    Py_buffer view;
    if (PyObject_GetBuffer(source, &view, PyBUF_ANY_CONTIGUOUS) < 0)
        return NULL;
    bool done = RUN(self, self->saver, rc_saver_append(self->saver, view.buf, (size_t)view.len));
    PyBuffer_Release(&view);
    return none_if(done);
}

static PyObject *store_cut(store_object *self, PyObject *Py_UNUSED(none))
{
    uint64_t size = 0;
    if (!RUN(self, self->saver, rc_saver_cut(self->saver, &size)))
        return NULL;
    return PyLong_FromUnsignedLongLong(size);
}

static PyObject *store_rewind(store_object *self, PyObject *Py_UNUSED(none))
{
    return none_if(RUN(self, self->saver, rc_saver_rewind(self->saver)));
}

static PyObject *store_commit(store_object *self, PyObject *args)
{
    const char *about;
    uint64_t written = 0;
    if (!PyArg_ParseTuple(args, "s:commit", &about) ||
        !RUN(self, self->saver, rc_saver_commit(self->saver, about, &written)))
        return NULL;
    return PyLong_FromUnsignedLongLong(written);
}

/* Reading */

static PyObject *store_open(store_object *self, PyObject *args)
{
    const char *name;
    if (!PyArg_ParseTuple(args, "y:open", &name) ||
        !RUN(self, is_idle(self), rc_loader_open(&self->store, name, &self->loader)))
        return NULL;
    self->position = 0;
    const rc_index *index = rc_loader_index(self->loader);
    return Py_BuildValue("(sK)", rc_buffer_text(&index->about),
                         (unsigned long long)index->size_bytes);
}

static PyObject *store_seek(store_object *self, PyObject *args)
{
    unsigned long long position;
    if (!PyArg_ParseTuple(args, "K:seek", &position))
        return NULL;
    self->position = position;
    Py_RETURN_NONE;
}

static bool read_on(store_object *self, void *bytes, Py_ssize_t count)
{
    uint64_t at = self->position;
    self->position += (uint64_t)count;
    return RUN(self, self->loader, rc_loader_read(self->loader, at, bytes, (uint64_t)count));
}

static PyObject *store_read(store_object *self, PyObject *args)
{
    Py_ssize_t count;
    if (!PyArg_ParseTuple(args, "n:read", &count))
        return NULL;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, count);
    if (bytes && !read_on(self, PyBytes_AS_STRING(bytes), count))
        Py_CLEAR(bytes);
    return bytes;
}

static PyObject *store_readinto(store_object *self, PyObject *target)
{
    Py_buffer view;
    if (PyObject_GetBuffer(target, &view, PyBUF_WRITABLE) < 0)
        return NULL;
    Py_ssize_t count = view.len;
    bool done = read_on(self, view.buf, count);
    PyBuffer_Release(&view);
    return done ? PyLong_FromSsize_t(count) : NULL;
}

/* pickle insists on the method, but only its oldest protocols have lines. */
static PyObject *store_readline(store_object *Py_UNUSED(self), PyObject *Py_UNUSED(none))
{
    return rc_ext_raise(RC_ERR_UNSUPPORTED);
}

static PyObject *store_verify(store_object *self, PyObject *args)
{
    Py_ssize_t count;
    return none_if(PyArg_ParseTuple(args, "n:verify", &count) && read_on(self, NULL, count));
}

#define METHOD(name, flags) {#name, (PyCFunction)(void (*)(void))store_##name, flags, NULL}

static PyMethodDef store_methods[] = {
    METHOD(names, METH_NOARGS),   METHOD(remove, METH_VARARGS),
    METHOD(sweep, METH_VARARGS),  METHOD(end, METH_NOARGS),
    METHOD(create, METH_VARARGS), METHOD(write, METH_O),
    METHOD(cut, METH_NOARGS),     METHOD(rewind, METH_NOARGS),
    METHOD(commit, METH_VARARGS), METHOD(open, METH_VARARGS),
    METHOD(seek, METH_VARARGS),   METHOD(read, METH_VARARGS),
    METHOD(readinto, METH_O),     METHOD(readline, METH_NOARGS),
    METHOD(verify, METH_VARARGS), {0},
};

static PyTypeObject store_type = {
    RC_TYPE_HEAD,        .tp_name = "reclaim._core.Store", .tp_basicsize = sizeof(store_object),
    .tp_new = store_new, .tp_dealloc = store_dealloc,      .tp_methods = store_methods,
};

int rc_ext_add_store(PyObject *module)
{
    store_error = PyErr_NewException("reclaim._core.StoreError", NULL, NULL);
    if (!store_error || PyModule_AddObjectRef(module, "StoreError", store_error) < 0 ||
        PyModule_AddType(module, &store_type) < 0)
        return -1;
    return rc_ext_add_pickling(module) < 0 ? -1 : rc_ext_add_regions(module);
}
