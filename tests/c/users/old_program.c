/* Prints what a measurement holds, which it keeps right before a page that can't be written. */
#include <reclaim.h>

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { ROOM_BYTES = 1 << 20, SPIKE_BYTES = 64 << 20 };

typedef rc_status (*ending)(rc_scope *, rc_measurement *);

static void print_measurement(ending end, rc_measurement *m)
{
    rc_scope *scope;
    if (rc_scope_begin(&scope) != RC_OK)
        return;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    munmap(mmap(NULL, SPIKE_BYTES, PROT_WRITE, flags, -1, 0), SPIKE_BYTES);
    memset(m, 0xff, sizeof *m);
    if (end(scope, m) != RC_OK)
        return;
    printf("%d %d %.0f", m->host.valid, m->host.exact, (double)m->host.peak_bytes / (1 << 20));
    for (size_t i = 0; i < m->gpu_count; i++)
        printf(" %d:%.0f", m->gpus[i].ordinal, (double)m->gpus[i].end_bytes);
#ifdef GROWN
    printf(" new %d %d %d", m->host.later.valid, m->gpus[0].later.valid, m->later.valid);
#endif
    printf("\n");
}

int main(void)
{
    char *room = mmap(NULL, (size_t)2 * ROOM_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mprotect(room, ROOM_BYTES, PROT_READ | PROT_WRITE) != 0)
        return 1;
    rc_measurement *m = (rc_measurement *)(room + ROOM_BYTES) - 1;
    print_measurement(rc_scope_end, m);
#ifndef GROWN
    ending by_name; /* as another language binds it */
    *(void **)&by_name = dlsym(RTLD_DEFAULT, "rc_scope_end");
    print_measurement(by_name, m);
#endif
    return 0;
}
