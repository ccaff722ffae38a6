/* A library with one import, for test_imports.c to redirect. */
#include <unistd.h>

int call_import(void); /* NOLINT(misc-use-internal-linkage): found by dlsym */

int call_import(void)
{
#ifdef BY_ADDRESS /* which comes from a slot that is filled at load time, and then sealed */
    pid_t (*volatile import)(void) = getppid;
    return import();
#else
    return getppid();
#endif
}
