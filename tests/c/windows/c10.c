#include "c10.h"

static int64_t sum;

void report(void *block, int64_t change, size_t live, size_t held, c10_device device)
{
    (void)block, (void)live, (void)held;
    sum += device.type == 1 && device.index == 1 ? change : 0;
}

int64_t reported_bytes(void)
{
    return sum;
}
