/* Stands in for two libraries of PyTorch's ROCm build: with DEFINING libc10, else libc10_hip. */
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int8_t type;
    int8_t index;
} device;

/* NOLINTBEGIN(misc-use-internal-linkage): found by the loader */
void report(void *block, int64_t change, size_t live, size_t held,
            device where) __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");

#ifdef DEFINING
static int reports;

int count_reports(void)
{
    return reports;
}

void report(void *block, int64_t change, size_t live, size_t held, device where)
{
    (void)block, (void)change, (void)live, (void)held, (void)where;
    reports++;
}
#else
void spike(int type, int index, size_t bytes)
{
    device where = {(int8_t)type, (int8_t)index};
    report(NULL, (int64_t)bytes, bytes, bytes, where);
    report(NULL, -(int64_t)bytes, 0, bytes, where);
}
#endif
/* NOLINTEND(misc-use-internal-linkage) */
