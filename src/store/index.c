#include "store/index.h"

#include <stdlib.h>
#include <string.h>

#define HEADING "reclaim checkpoint "
#define ENDING "end "

enum { ENDING_BYTES = sizeof ENDING - 1 + RC_DIGEST_DIGITS + 1 };

/* Enough for 100 TiB of arrays, or 5 TiB of small objects. */
static const uint64_t index_most_bytes = RC_GIB;

rc_status rc_index_add(rc_index *index, const rc_digest *digest, size_t size_bytes)
{
    rc_chunk *chunk = rc_array_push(&index->chunks, sizeof *chunk);
    if (!chunk)
        return RC_ERR_NOMEM;
    *chunk = (rc_chunk){*digest, index->size_bytes, size_bytes};
    index->size_bytes += size_bytes;
    return RC_OK;
}

void rc_index_free(rc_index *index)
{
    rc_buffer_free(&index->about);
    rc_array_free(&index->chunks);
    *index = (rc_index){0};
}

rc_status rc_index_format(rc_store *store, const rc_index *index, rc_buffer *out)
{
    rc_buffer_printf(out, HEADING "%d\n%s\n", RC_INDEX_VERSION, rc_buffer_text(&index->about));
    const rc_chunk *chunks = index->chunks.items;
    for (size_t i = 0; i < index->chunks.count; i++)
        rc_buffer_printf(out, "%s %zu\n", rc_digest_format(&chunks[i].digest).text,
                         chunks[i].size_bytes);
    if (out->length + ENDING_BYTES > index_most_bytes)
        return rc_store_fail(store, RC_ERR_LIMIT, "its index would be larger than 1 GiB");
    rc_digest check;
    rc_status status = rc_store_digest(store, rc_buffer_text(out), out->length, &check);
    if (status != RC_OK)
        return status;
    rc_buffer_printf(out, ENDING "%s\n", rc_digest_format(&check).text);
    return rc_buffer_status(out);
}

/* The number that fills the rest of a line, or 0. */
static unsigned long number_at(const char *text)
{
    size_t count = strspn(text, "0123456789");
    return count > 0 && count < 10 && text[count] == '\n' ? strtoul(text, NULL, 10) : 0;
}

static rc_status check_ending(rc_store *store, const rc_buffer *text, bool *whole)
{
    size_t length = rc_excess(text->length, ENDING_BYTES);
    const char *ending = rc_buffer_text(text) + length;
    rc_digest stated;
    rc_digest found;
    *whole = length > 0 && strncmp(ending, ENDING, strlen(ENDING)) == 0 &&
             rc_digest_parse(ending + strlen(ENDING), &stated) && ending[ENDING_BYTES - 1] == '\n';
    rc_status status = *whole ? rc_store_digest(store, text->data, length, &found) : RC_OK;
    *whole = *whole && status == RC_OK && rc_digest_compare(&stated, &found) == 0;
    return status;
}

/* Reads on past a line that makes no sense, and counts those: the heading and the ending are two.
 */
static rc_status parse_lines(const rc_buffer *text, rc_index *out, size_t *others)
{
    const char *line = rc_buffer_text(text);
    const char *stop = line + text->length;
    rc_status status = RC_OK;
    for (size_t number = 0; status == RC_OK; number++) {
        const char *end = memchr(line, '\n', (size_t)(stop - line));
        if (!end)
            break;
        rc_digest digest;
        bool is_chunk = rc_digest_parse(line, &digest) && line[RC_DIGEST_DIGITS] == ' ';
        size_t size = is_chunk ? number_at(line + RC_DIGEST_DIGITS + 1) : 0;
        if (size > 0 && size <= RC_CHUNK_MOST_BYTES)
            status = rc_index_add(out, &digest, size);
        else if (number == 1 && !memchr(line, '\0', (size_t)(end - line)))
            rc_buffer_append(&out->about, line, (size_t)(end - line));
        else
            ++*others;
        line = end + 1;
    }
    return status == RC_OK ? rc_buffer_status(&out->about) : status;
}

static rc_status parse(rc_store *store, const char *name, const rc_buffer *text, rc_index *out)
{
    bool headed = strncmp(rc_buffer_text(text), HEADING, strlen(HEADING)) == 0;
    unsigned long version = headed ? number_at(text->data + strlen(HEADING)) : 0;
    if (version > RC_INDEX_VERSION)
        return rc_store_fail(store, RC_ERR_UNSUPPORTED,
                             "'%s' has the newer format %lu, and this reclaim knows format %d; "
                             "upgrade reclaim",
                             name, version, RC_INDEX_VERSION);
    size_t others = 0;
    bool whole = false;
    rc_status status = parse_lines(text, out, &others);
    if (status == RC_OK)
        status = check_ending(store, text, &whole);
    if (status == RC_OK && (version == 0 || !whole || others != 2))
        return rc_store_fail(store, RC_ERR_PARSE, "its index is damaged or truncated");
    return status;
}

rc_status rc_index_read(rc_store *store, const char *name, rc_index *out)
{
    *out = (rc_index){0};
    rc_store_path path;
    rc_status status = rc_store_index_path(store, name, &path);
    if (status != RC_OK)
        return status;
    rc_buffer text = {0};
    status = rc_os_path_read(path.text, index_most_bytes, &text);
    if ((status = rc_store_check(store, status, "read", path.text)) == RC_OK)
        status = parse(store, name, &text, out);
    rc_buffer_free(&text);
    return status;
}
