#include "ext/ext.h"

PyObject *rc_ext_raise(rc_status status)
{
    if (status == RC_ERR_NOMEM)
        return PyErr_NoMemory();
    bool misuse = status == RC_ERR_INVALID || status == RC_ERR_LIMIT;
    PyErr_SetString(misuse ? PyExc_ValueError : PyExc_OSError, rc_status_text(status));
    return NULL;
}

void rc_ext_forgive(void)
{
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_MemoryError))
        rc_note_shortage();
    PyErr_Clear();
}

bool rc_ext_had_memory(uint64_t shortages)
{
    return rc_shortages() == shortages || PyErr_NoMemory();
}

void rc_list_add(PyObject **list, PyObject *item)
{
    if (*list && (!item || PyList_Append(*list, item) < 0))
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "reclaim._core",
    .m_doc = "The C core of reclaim.",
    .m_size = -1, /* what it measures belongs to the process, not to an interpreter */
};

/* NOLINTNEXTLINE(misc-use-internal-linkage): Python finds it by name */
PyMODINIT_FUNC PyInit__core(void)
{
    static int (*const parts[])(PyObject *) = {
        rc_ext_add_meter,    rc_ext_add_allocator, rc_ext_add_sheet,   rc_ext_add_bindings,
        rc_ext_add_release,  rc_ext_add_instances, rc_ext_add_heap,    rc_ext_add_peek,
        rc_ext_add_size,     rc_ext_add_guard,     rc_ext_add_gate,    rc_ext_add_batch,
        rc_ext_add_timeline, rc_ext_add_store,     rc_ext_add_log,     rc_ext_add_leaks,
        rc_ext_add_track,    rc_ext_add_process,   rc_ext_add_foreign, rc_ext_add_frames,
    };
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < RC_COUNT(parts); i++)
        if (parts[i](module) < 0)
            Py_CLEAR(module);
    return module;
}
