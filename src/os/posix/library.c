/* Shared libraries. */
#include "os/os.h"

#include <dlfcn.h>
#include <string.h>

void *rc_os_library_load(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL);
}

void *rc_os_library_find(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD);
}

rc_os_function rc_os_library_symbol(void *library, const char *name)
{
    /* ISO C has no cast between data and function pointers; POSIX makes them the same size. */
    void *address = dlsym(library, name);
    rc_os_function function;
    memcpy((void *)&function, (const void *)&address, sizeof function);
    return function;
}
