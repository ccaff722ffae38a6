#include "base/table.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

struct rc_table_entry {
    uint64_t key;
    uint32_t value;
    bool used;
};

static struct rc_table_entry *find(const rc_table *table, uint64_t key)
{
    size_t mask = table->capacity - 1;
    size_t at = rc_mix(key) & mask;
    while (table->entries[at].used && table->entries[at].key != key)
        at = (at + 1) & mask;
    return &table->entries[at];
}

uint32_t rc_table_get(const rc_table *table, uint64_t key)
{
    const struct rc_table_entry *entry = table->entries ? find(table, key) : NULL;
    return entry && entry->used ? entry->value : RC_TABLE_ABSENT;
}

static bool grow(rc_table *table)
{
    size_t capacity = rc_max(FIRST_CAPACITY, 2 * table->capacity);
    rc_table larger = {calloc(capacity, sizeof *larger.entries), table->count, capacity};
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].used)
            *find(&larger, table->entries[i].key) = table->entries[i];
    free(table->entries);
    *table = larger;
    return true;
}

bool rc_table_set(rc_table *table, uint64_t key, uint32_t value)
{
    if (2 * table->count >= table->capacity && !grow(table))
        return false;
    struct rc_table_entry *entry = find(table, key);
    table->count += !entry->used;
    *entry = (struct rc_table_entry){key, value, true};
    return true;
}

void rc_table_free(rc_table *table)
{
    free(table->entries);
    *table = (rc_table){0};
}
