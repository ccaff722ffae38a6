/* Contexts and address ranges. Device memory is PROT_NONE address space: it costs no RSS, and
 * host code that touches it crashes, as it would on a real device. */
#define _GNU_SOURCE
#include "sim.h"
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>

__thread int sim_current;
static _Atomic int has_context[MAX_GPUS];
static void *ranges; /* a tsearch tree of struct sim_range */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

int sim_has_context(int ordinal) { return sim_gpu(ordinal) >= 0 && has_context[ordinal]; }

int sim_open_context(int ordinal)
{
    if (sim_gpu(ordinal) < 0)
        return sim_ordinals() ? E_DEVICE : E_NO_DEVICE;
    if (has_context[ordinal])
        return OK;
    pthread_mutex_lock(&mutex);
    int error = has_context[ordinal] ? OK : sim_charge(sim_gpu(ordinal), CONTEXT_BYTES);
    has_context[ordinal] = !error;
    pthread_mutex_unlock(&mutex);
    return error;
}

/* Overlapping ranges compare equal. */
static int compare(const void *left, const void *right)
{
    const struct sim_range *a = left, *b = right;
    return a->base + a->size <= b->base ? -1 : b->base + b->size <= a->base;
}

static int track(void *base, size_t size, enum sim_kind kind)
{
    struct sim_range *range = malloc(sizeof *range);
    if (!range)
        return E_MEMORY;
    *range = (struct sim_range){base, size, kind, sim_current};
    pthread_mutex_lock(&mutex);
    struct sim_range **node = tsearch(range, &ranges, compare);
    int error = !node ? E_MEMORY : *node != range ? E_VALUE : OK;
    pthread_mutex_unlock(&mutex);
    if (error)
        free(range);
    return error;
}

struct sim_range sim_find(const void *address)
{
    struct sim_range key = {.base = (char *)address, .size = 1};
    pthread_mutex_lock(&mutex);
    struct sim_range **node = tfind(&key, &ranges, compare);
    if (node)
        key = **node;
    pthread_mutex_unlock(&mutex);
    return key;
}

/* DEVICE is charged in whole granules, RESERVED is not charged, PINNED is resident host memory. */
int sim_alloc(void **out, size_t size, enum sim_kind kind)
{
    *out = NULL;
    int error = sim_open_context(sim_current), gpu = sim_gpu(sim_current);
    if (error || !size)
        return error;
    if (size > SIZE_MAX - GRANULE)
        return E_MEMORY;
    if (kind == DEVICE) {
        size = (size + GRANULE - 1) / GRANULE * GRANULE;
        if ((error = sim_charge(gpu, size)))
            return error;
    }
    void *base = kind == PINNED ? mmap(NULL, size, PROT_READ | PROT_WRITE,
                                       MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0)
                                : mmap(NULL, size, PROT_NONE,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base != MAP_FAILED && !track(base, size, kind)) {
        *out = base;
        return OK;
    }
    if (base != MAP_FAILED)
        munmap(base, size);
    if (kind == DEVICE)
        sim_refund(gpu, size);
    return E_MEMORY;
}

int sim_register(void *base, size_t size)
{
    int error = sim_open_context(sim_current);
    return error ? error : base && size ? track(base, size, REGISTERED) : E_VALUE;
}

int sim_free(void *base, enum sim_kind kind)
{
    if (!base)
        return sim_open_context(sim_current); /* cudaFree(0) is the idiom for this */
    struct sim_range key = {.base = base, .size = 1}, *range = NULL;
    pthread_mutex_lock(&mutex);
    struct sim_range **node = tfind(&key, &ranges, compare);
    if (node && (*node)->base == base && (*node)->kind == kind) {
        range = *node;
        tdelete(range, &ranges, compare);
    }
    pthread_mutex_unlock(&mutex);
    if (!range)
        return E_VALUE;
    if (kind == DEVICE || kind == RESERVED)
        sim_erase(base, range->size);
    if (kind != REGISTERED)
        munmap(base, range->size);
    if (kind == DEVICE)
        sim_refund(sim_gpu(range->ordinal), range->size);
    free(range);
    return OK;
}
