/* Reads one checkpoint. It stays readable until the loader is closed, even if it is replaced or
 * removed meanwhile. RC_ERR_PARSE always means that it is damaged. */
#ifndef RC_STORE_LOADER_H
#define RC_STORE_LOADER_H

#include "store/index.h"

typedef struct rc_loader rc_loader;

/* Fails as rc_index_read does, and if a chunk is missing or has the wrong size. The store must
 * outlive the loader. */
rc_status rc_loader_open(rc_store *store, const char *name, rc_loader **out);
void rc_loader_close(rc_loader *loader); /* accepts NULL */

const rc_index *rc_loader_index(const rc_loader *loader);

/* Reads part of the stream, and checks each chunk that it touches against its digest. With NULL
 * for `bytes` it only checks. After a failure, `bytes` holds nothing of use. */
rc_status rc_loader_read(rc_loader *loader, uint64_t offset, void *bytes, uint64_t count);

#endif
