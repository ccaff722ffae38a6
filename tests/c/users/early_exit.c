/* main() leaves the work to another thread. The program must end when that one does. */
#include <reclaim.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BLOCK_BYTES = 64 << 20, STACK_BYTES = 1 << 20, STEP_BYTES = 1024 };

static pthread_t first;
static _Atomic int heard;

static void hear(uint64_t use_bytes, uint64_t limit_bytes, void *context)
{
    (void)context;
    volatile char room[STACK_BYTES]; /* more than a thread of musl's has by default */
    for (size_t at = STACK_BYTES; at > 0; at -= STEP_BYTES)
        room[at - 1] = 1;
    heard = use_bytes > limit_bytes && room[STACK_BYTES - 1];
}

static void *work(void *unused)
{
    pthread_join(first, NULL);
    nanosleep(&(struct timespec){.tv_sec = 1}, NULL); /* our threads must outlast this */
    rc_scope *scope;
    if (rc_scope_begin(&scope) != RC_OK)
        abort();
    volatile char *block = malloc(BLOCK_BYTES);
    for (size_t at = 0; block && at < BLOCK_BYTES; at += STEP_BYTES)
        block[at] = 1;
    while (!heard)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    rc_measurement measured;
    rc_scope_read(scope, &measured); /* it stays open, which keeps a sampler running */
    free((void *)block);
    printf("took %d MiB\n", (int)(measured.host.peak_bytes >> 20));
    return unused;
}

int main(void)
{
    pthread_t second;
    first = pthread_self();
    if (rc_limit_set(BLOCK_BYTES / 2, hear, NULL) != RC_OK ||
        pthread_create(&second, NULL, work, NULL) != 0)
        return 1;
    pthread_exit(NULL);
}
