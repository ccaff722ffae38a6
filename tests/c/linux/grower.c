/* A library that grows blocks, for test_gate.c to put behind the gate. */
#include <stdlib.h>

void *grow(void *block, size_t bytes); /* NOLINT(misc-use-internal-linkage): found by dlsym */

void *grow(void *block, size_t bytes)
{
    return realloc(block, bytes);
}
