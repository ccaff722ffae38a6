#include "graph/addresses.h"

#include <stdlib.h>

enum {
    SLOTS = 1 << (RC_ADDRESS_PAGE_BITS - RC_ADDRESS_SLOT_BITS),
    PAGES = 1 << (RC_ADDRESS_REGION_BITS - RC_ADDRESS_PAGE_BITS)
};

/* A slot is 0, or holds a node plus one, and below it which half of the 32 bytes it lies in. */
static uint32_t half_of(uintptr_t address)
{
    return address >> (RC_ADDRESS_SLOT_BITS - 1) & 1;
}

static uint32_t **find_region(rc_addresses *map, uint64_t key, bool create)
{
    uint32_t index = rc_table_get(&map->index, key);
    if (index != RC_TABLE_ABSENT)
        return ((uint32_t ***)map->regions.items)[index];
    if (!create || !rc_array_reserve(&map->regions, 1, sizeof(uint32_t **)))
        return NULL;
    uint32_t **pages = (uint32_t **)calloc(PAGES, sizeof *pages);
    if (!pages || !rc_table_set(&map->index, key, (uint32_t)map->regions.count)) {
        free((void *)pages);
        return NULL;
    }
    return ((uint32_t ***)map->regions.items)[map->regions.count++] = pages;
}

static inline uint32_t *find_slot(rc_addresses *map, uintptr_t address, bool create)
{
    uint64_t key = (address >> RC_ADDRESS_REGION_BITS) + 1;
    rc_address_region *region = &map->recent[key % RC_ADDRESS_RECENT];
    if (region->key != key || (create && !region->pages))
        *region = (rc_address_region){key, find_region(map, key, create)};
    if (!region->pages)
        return NULL;
    uint32_t **page = &region->pages[(address >> RC_ADDRESS_PAGE_BITS) % PAGES];
    if (!*page && create)
        *page = calloc(SLOTS, sizeof **page);
    return *page ? *page + (address >> RC_ADDRESS_SLOT_BITS) % SLOTS : NULL;
}

rc_node rc_addresses_get(rc_addresses *map, uintptr_t address)
{
    const uint32_t *slot = find_slot(map, address, false);
    if (!slot || !*slot)
        return RC_NO_NODE;
    return (*slot & 1) == half_of(address) ? (*slot >> 1) - 1
                                           : rc_table_get(&map->crowded, address);
}

void rc_addresses_prefetch(rc_addresses *map, uintptr_t address)
{
    __builtin_prefetch(find_slot(map, address, false));
}

bool rc_addresses_set(rc_addresses *map, uintptr_t address, rc_node node)
{
    uint32_t *slot = find_slot(map, address, true);
    if (!slot)
        return false;
    if (*slot && (*slot & 1) != half_of(address))
        return rc_table_set(&map->crowded, address, node);
    *slot = (node + 1) << 1 | half_of(address);
    return true;
}

void rc_addresses_free(rc_addresses *map)
{
    for (size_t r = 0; r < map->regions.count; r++) {
        uint32_t **pages = ((uint32_t ***)map->regions.items)[r];
        for (size_t p = 0; p < PAGES; p++)
            free(pages[p]);
        free((void *)pages);
    }
    rc_array_free(&map->regions);
    rc_table_free(&map->index);
    rc_table_free(&map->crowded);
    *map = (rc_addresses){0};
}
