/* A library with one import, for test_imports.c to redirect. */
#include <unistd.h>

int call_import(void); /* NOLINT(misc-use-internal-linkage): found by dlsym */

int call_import(void)
{
    return getppid();
}
