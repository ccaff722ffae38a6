#include "log/names.h"

#include <string.h>

const char *rc_names_get(const rc_names *names, uint32_t number)
{
    return names->text.data + ((const uint32_t *)names->starts.items)[number];
}

/* *key is where the name is, or would go. */
static uint32_t find(const rc_names *names, rc_span name, uint64_t *key)
{
    *key = 0;
    for (size_t i = 0; i < name.length; i++)
        *key = rc_mix(*key + (unsigned char)name.text[i]);
    for (;; ++*key) {
        uint32_t number = rc_table_get(&names->numbers, *key);
        if (number == RC_TABLE_ABSENT || rc_span_is(name, rc_names_get(names, number)))
            return number;
    }
}

bool rc_names_has(const rc_names *names, const char *name)
{
    uint64_t key;
    return find(names, (rc_span){name, strlen(name)}, &key) != RC_TABLE_ABSENT;
}

uint32_t rc_names_add(rc_names *names, rc_span name)
{
    uint64_t key;
    uint32_t number = find(names, name, &key);
    if (number != RC_TABLE_ABSENT)
        return number;
    number = (uint32_t)names->starts.count;
    if (!rc_buffer_reserve(&names->text, name.length + 1) ||
        !rc_array_reserve(&names->starts, 1, sizeof(uint32_t)) ||
        !rc_table_set(&names->numbers, key, number)) {
        names->text.failed = false;
        return RC_TABLE_ABSENT;
    }
    rc_array_push_u32(&names->starts, (uint32_t)names->text.length);
    rc_buffer_append(&names->text, name.text, name.length);
    rc_buffer_append(&names->text, "", 1);
    return number;
}

void rc_names_free(rc_names *names)
{
    rc_buffer_free(&names->text);
    rc_array_free(&names->starts);
    rc_table_free(&names->numbers);
}
