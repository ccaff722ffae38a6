/* A checkpoint's index, as it is and with a right check added, which no mutation would find. */
#include "fuzz.h"

#include "store/index.h"
#include "stores.h"

const int fuzz_rounds = 3000;
const rc_span fuzz_seeds[] = {
    SEED("reclaim checkpoint 1\n{\"time\": 1}\n0123456789abcdef0123456789abcdef 5000\n"
         "ffffffffffffffffffffffffffffffff 4194304\n"),
    SEED("reclaim checkpoint 1\n\n"),
    SEED("reclaim checkpoint 2\nend 0123456789abcdef0123456789abcdef\n"),
    SEED("reclaim checkpoint 1\nffffffffffffffffffffffffffffffff 4\0>1940\n"),
    {0},
};

static rc_status read_index(rc_store *store, const void *text, size_t length, rc_index *index)
{
    fuzz_serve_one(RC_INDEX_SUFFIX, text, length);
    rc_status status = rc_index_read(store, "a", index);
    require(status == RC_OK || status == RC_ERR_PARSE || status == RC_ERR_UNSUPPORTED);
    require(status == RC_OK || store->problem.length > 0);
    const rc_chunk *chunks = index->chunks.items;
    uint64_t total = 0;
    for (size_t i = 0; i < index->chunks.count; total += chunks[i++].size_bytes)
        require(chunks[i].start == total && chunks[i].size_bytes - 1 < RC_CHUNK_MOST_BYTES);
    require(total == index->size_bytes);
    return status;
}

/* What is accepted can be written, and then means the same. */
static void check_copy(rc_store *store, const rc_index *index)
{
    rc_buffer text = {0};
    rc_index copy;
    require(rc_index_format(store, index, &text) == RC_OK);
    require(read_index(store, text.data, text.length, &copy) == RC_OK);
    require(strcmp(rc_buffer_text(&copy.about), rc_buffer_text(&index->about)) == 0);
    require(copy.chunks.count == index->chunks.count && copy.size_bytes == index->size_bytes);
    rc_index_free(&copy);
    rc_buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rc_store store;
    rc_index bare;
    rc_index sealed;
    rc_digest check;
    rc_buffer text = {0};
    require(open_store_in("/nowhere", &store) == RC_OK);
    rc_store_digest(&store, data, size, &check);
    rc_buffer_append(&text, data, size);
    rc_buffer_printf(&text, "end %s\n", rc_digest_format(&check).text);
    rc_status status = read_index(&store, data, size, &bare);
    if (read_index(&store, text.data, text.length, &sealed) == RC_OK) {
        fuzz_accepted++;
        check_copy(&store, &sealed);
        /* Without its ending it is damaged, and must still keep its chunks from a sweep. */
        require(status == RC_ERR_PARSE && bare.chunks.count == sealed.chunks.count);
    }
    rc_index_free(&bare);
    rc_index_free(&sealed);
    rc_buffer_free(&text);
    rc_store_close(&store);
    return 0;
}
