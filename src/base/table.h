/* A hash table from 64-bit keys to 32-bit values, which are usually indices into an array. */
#ifndef RC_BASE_TABLE_H
#define RC_BASE_TABLE_H

#include "base/status.h"

#define RC_TABLE_ABSENT UINT32_MAX

/* Starts as {0}. */
typedef struct {
    struct rc_table_entry *entries;
    size_t count;
    size_t capacity; /* a power of two */
} rc_table;

uint32_t rc_table_get(const rc_table *table, uint64_t key);

/* `value` may not be RC_TABLE_ABSENT. False: out of memory, and the table is unchanged. */
bool rc_table_set(rc_table *table, uint64_t key, uint32_t value);
void rc_table_free(rc_table *table);

/* Spreads a number's bits, so that any part of the result serves as a hash. */
static inline uint64_t rc_mix(uint64_t value)
{
    value *= 0x9e3779b97f4a7c15U; /* 2^64 divided by the golden ratio */
    return value ^ value >> 32;
}

#endif
