/* The drivers' libraries, and the allocators. */
#include "os/os.h"

#include <dlfcn.h>

const char *const rc_os_nvml_libraries[] = {"libnvidia-ml.so.1",
                                            "/usr/lib/wsl/lib/libnvidia-ml.so.1", NULL};
const char rc_os_cuda_library[] = "libcuda.so.1";

/* All by name at run time: musl has no malloc_trim, and the others come by LD_PRELOAD. */
void rc_os_trim_heap(void)
{
    rc_os_function call;
    if ((call = rc_os_library_symbol(RTLD_DEFAULT, "malloc_trim")))
        ((int (*)(size_t))call)(0);
    if ((call = rc_os_library_symbol(RTLD_DEFAULT, "mallctl"))) {
        typedef int (*mallctl)(const char *, void *, size_t *, void *, size_t);
        ((mallctl)call)("arena.4096.purge", NULL, NULL, NULL, 0); /* 4096 means every arena */
    }
    if ((call = rc_os_library_symbol(RTLD_DEFAULT, "MallocExtension_ReleaseFreeMemory")))
        call();
    if ((call = rc_os_library_symbol(RTLD_DEFAULT, "mi_collect")))
        ((void (*)(bool))call)(true);
}
