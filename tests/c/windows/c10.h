/* PyTorch's reporter, under the name that it has in c10.dll. */
#ifndef RC_TESTS_C10_H
#define RC_TESTS_C10_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int8_t type;
    int8_t index;
} c10_device;

/* NOLINTNEXTLINE(portability-no-assembler): C can't spell the name */
void report(void *block, int64_t change, size_t live, size_t held, c10_device device) __asm__(
    "\"?reportMemoryUsageToProfiler@c10@@YAXPEAX_J_K2UDevice@1@@Z\"");

/* The sum of the changes that were reported for the second GPU. */
int64_t reported_bytes(void);

#endif
