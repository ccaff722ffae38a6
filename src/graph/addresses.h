/* A map from objects' addresses to nodes. It mirrors the heap page by page, so that neighbours in
 * the heap are neighbours here, and a lookup costs one cache miss at most. */
#ifndef RC_GRAPH_ADDRESSES_H
#define RC_GRAPH_ADDRESSES_H

#include "base/table.h"
#include "graph/graph.h"

/* A value to store for an object that was seen and is no node. */
#define RC_NOT_A_NODE ((rc_node)RC_MOST_NODES)

enum {
    RC_ADDRESS_SLOT_BITS = 5, /* a slot for every 32 bytes */
    RC_ADDRESS_PAGE_BITS = 12,
    RC_ADDRESS_REGION_BITS = 24,
    RC_ADDRESS_RECENT = 256
};

typedef struct {
    uint64_t key; /* 0 for none */
    uint32_t **pages;
} rc_address_region;

/* Starts as {0}. Objects must lie at least 16 bytes apart. */
typedef struct {
    rc_address_region recent[RC_ADDRESS_RECENT];
    rc_table index; /* into `regions` */
    rc_array regions;
    rc_table crowded; /* the rare second object in a slot */
} rc_addresses;

/* RC_NO_NODE if it has none. */
rc_node rc_addresses_get(rc_addresses *map, uintptr_t address);

/* Starts fetching what a lookup will read. */
void rc_addresses_prefetch(rc_addresses *map, uintptr_t address);

/* False: out of memory. */
bool rc_addresses_set(rc_addresses *map, uintptr_t address, rc_node node);
void rc_addresses_free(rc_addresses *map);

#endif
