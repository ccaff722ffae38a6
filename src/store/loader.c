#include "store/loader.h"

#include "os/direct.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNKS_AHEAD = 8, DIRECT_LEAST_BYTES = 32 << 20 };

_Static_assert(RC_DIRECT_BYTES - RC_CHUNK_MOST_BYTES >= 0, "a chunk is read in one go");

struct rc_loader {
    rc_store *store;
    rc_index index;
    size_t announced;     /* the chunks before this one have been asked of the disk */
    const rc_chunk *held; /* the one in `bytes`, or NULL */
    const uint8_t *bytes; /* in `direct`, or else `room` */
    rc_direct *direct;
    const rc_chunk *coming; /* the one that `direct` has begun to read, or NULL */
    uint8_t room[RC_CHUNK_MOST_BYTES];
};

static rc_status damaged(rc_store *store, const char *path, const char *how)
{
    return rc_store_fail(store, RC_ERR_PARSE, "it is damaged: %s %s", path, how);
}

static rc_status check_sizes(rc_loader *loader)
{
    const rc_chunk *chunks = loader->index.chunks.items;
    for (size_t i = 0; i < loader->index.chunks.count; i++) {
        rc_store_path path = rc_store_chunk_path(loader->store, &chunks[i].digest);
        rc_path_info info;
        rc_status status = rc_os_path_info(path.text, &info);
        if (status == RC_ERR_GONE)
            return damaged(loader->store, path.text, "is missing");
        if (status != RC_OK)
            return rc_store_check(loader->store, status, "read", path.text);
        if (info.size_bytes != chunks[i].size_bytes)
            return damaged(loader->store, path.text,
                           info.size_bytes < chunks[i].size_bytes ? "is truncated" : "has grown");
    }
    return RC_OK;
}

rc_status rc_loader_open(rc_store *store, const char *name, rc_loader **out)
{
    *out = NULL;
    /* A folder that can't be locked, such as a read-only one, can still be read. */
    if (rc_store_lock(store, false, UINT64_MAX) == RC_ERR_STOPPED)
        return RC_ERR_STOPPED;
    rc_loader *loader = calloc(1, sizeof *loader);
    if (!loader) {
        rc_store_unlock(store);
        return RC_ERR_NOMEM;
    }
    loader->store = store;
    rc_status status = rc_index_read(store, name, &loader->index);
    if (status == RC_OK)
        status = check_sizes(loader);
    if (status != RC_OK) {
        rc_loader_close(loader);
        return status;
    }
    if (loader->index.size_bytes >= DIRECT_LEAST_BYTES)
        loader->direct = rc_os_direct_open(store->folder.data);
    *out = loader;
    return RC_OK;
}

void rc_loader_close(rc_loader *loader)
{
    if (!loader)
        return;
    rc_store_unlock(loader->store);
    rc_index_free(&loader->index);
    rc_os_direct_close(loader->direct);
    free(loader);
}

const rc_index *rc_loader_index(const rc_loader *loader)
{
    return &loader->index;
}

/* The system reads ahead within a file, but can't know which file comes next. */
static void announce_after(rc_loader *loader, const rc_chunk *chunk)
{
    const rc_chunk *chunks = loader->index.chunks.items;
    size_t next = (size_t)(chunk - chunks) + 1;
    size_t end = rc_min(next + CHUNKS_AHEAD, loader->index.chunks.count);
    if (loader->announced < next || loader->announced > end)
        loader->announced = next;
    for (; loader->announced < end; loader->announced++)
        rc_os_path_prefetch(
            rc_store_chunk_path(loader->store, &chunks[loader->announced].digest).text);
}

static rc_status check_digest(rc_store *store, const rc_chunk *chunk, const void *bytes)
{
    rc_digest found;
    rc_status status = rc_store_digest(store, bytes, chunk->size_bytes, &found);
    if (status != RC_OK)
        return status;
    if (rc_digest_compare(&found, &chunk->digest) != 0)
        return damaged(store, rc_store_chunk_path(store, &chunk->digest).text, "has changed");
    return rc_store_advance(store, chunk->size_bytes);
}

static rc_status load(rc_loader *loader, const rc_chunk *chunk, void *bytes)
{
    rc_store *store = loader->store;
    rc_store_path path = rc_store_chunk_path(store, &chunk->digest);
    rc_file file;
    rc_status status = rc_os_file_open(path.text, RC_OPEN_READ, &file);
    if (status == RC_OK)
        status = rc_os_file_read(file, 0, bytes, chunk->size_bytes);
    rc_os_file_close(&file);
    if (status == RC_ERR_GONE || status == RC_ERR_PARSE)
        return damaged(store, path.text, "is missing or truncated");
    status = rc_store_check(store, status, "read", path.text);
    return status == RC_OK ? check_digest(store, chunk, bytes) : status;
}

static void begin_direct(rc_loader *loader, const rc_chunk *chunk)
{
    loader->coming = chunk;
    rc_os_direct_begin(loader->direct, rc_store_chunk_path(loader->store, &chunk->digest).text);
}

/* False: it is still to be loaded. The next chunk is read while this one is checked and copied. */
static bool read_direct(rc_loader *loader, const rc_chunk *chunk)
{
    if (loader->coming != chunk)
        begin_direct(loader, chunk);
    loader->held = loader->coming = NULL;
    loader->bytes = rc_os_direct_end(loader->direct, chunk->size_bytes);
    const rc_chunk *chunks = loader->index.chunks.items;
    if (chunk + 1 < chunks + loader->index.chunks.count)
        begin_direct(loader, chunk + 1);
    return loader->bytes;
}

static rc_status load_into_room(rc_loader *loader, const rc_chunk *chunk)
{
    loader->bytes = loader->room;
    return load(loader, chunk, loader->room);
}

/* What is only checked goes through the cache, as it will be read again. */
static rc_status read_part(rc_loader *loader, const rc_chunk *chunk, size_t skipped, void *bytes,
                           size_t count)
{
    bool direct = loader->direct && bytes;
    if (!direct && loader->held != chunk)
        announce_after(loader, chunk);
    rc_status status;
    if (loader->held == chunk)
        status = RC_OK;
    else if (direct && read_direct(loader, chunk))
        status = check_digest(loader->store, chunk, loader->bytes);
    else if (bytes && count == chunk->size_bytes)
        return load(loader, chunk, bytes);
    else
        status = load_into_room(loader, chunk);
    loader->held = status == RC_OK ? chunk : NULL;
    if (bytes && status == RC_OK)
        memcpy(bytes, loader->bytes + skipped, count);
    return status;
}

static int compare_offset(const void *key, const void *item)
{
    uint64_t offset = *(const uint64_t *)key;
    const rc_chunk *chunk = item;
    return offset < chunk->start ? -1 : offset - chunk->start >= chunk->size_bytes;
}

rc_status rc_loader_read(rc_loader *loader, uint64_t offset, void *bytes, uint64_t count)
{
    const rc_index *index = &loader->index;
    if (count > rc_excess(index->size_bytes, offset))
        return rc_store_fail(loader->store, RC_ERR_PARSE, "it is damaged: its data ends too soon");
    if (count == 0)
        return RC_OK;
    const rc_chunk *chunk =
        bsearch(&offset, index->chunks.items, index->chunks.count, sizeof *chunk, compare_offset);
    rc_status status = RC_OK;
    for (uint64_t done = 0; done < count && status == RC_OK; chunk++) {
        size_t skipped = offset + done - chunk->start;
        size_t taken = rc_min(count - done, chunk->size_bytes - skipped);
        status = read_part(loader, chunk, skipped, bytes ? (char *)bytes + done : NULL, taken);
        done += taken;
    }
    return status;
}
