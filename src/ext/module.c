/* The module itself, put together from its parts. */
#include "ext/ext.h"
#include "ext/heap/holdings.h"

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
        rc_ext_add_units,    rc_ext_add_guard,     rc_ext_add_gate,    rc_ext_add_batch,
        rc_ext_add_timeline, rc_ext_add_store,     rc_ext_add_log,     rc_ext_add_leaks,
        rc_ext_add_track,    rc_ext_add_process,   rc_ext_add_foreign, rc_ext_add_frames,
        rc_ext_add_files,    rc_ext_add_holdings,  rc_ext_add_mended,
    };
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < RC_COUNT(parts); i++)
        if (parts[i](module) < 0)
            Py_CLEAR(module);
    return module;
}
