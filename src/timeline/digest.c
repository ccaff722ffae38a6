#include "timeline/digest.h"

#include <string.h>

enum {
    PIECE_BYTES = 256,
    BYTES_PER_STEP = 32,
    PROBE_STEPS = 200, /* asking the kernel about one page */
    BLIND_SAMPLES = 8,
    MOST_SCATTERED_ITEMS = 4096,
    WORD_BYTES = sizeof(uint64_t),
    LANES = 4,
    ROUND_BYTES = LANES * WORD_BYTES
};

size_t rc_sample_at(size_t i, size_t samples, size_t count)
{
    if (i == samples - 1)
        return count - 1;
    size_t step = count / samples;
    return i * step + i * (count % samples) / samples + rc_mix(i) % step;
}

static void add_all(rc_digest *digest, const char *bytes, size_t count)
{
    uint64_t words[LANES];
    digest->work += count / BYTES_PER_STEP;
    if (count >= ROUND_BYTES) {
        uint64_t lanes[LANES] = {0};
        for (; count >= ROUND_BYTES; bytes += ROUND_BYTES, count -= ROUND_BYTES) {
            memcpy(words, bytes, ROUND_BYTES);
            for (size_t i = 0; i < LANES; i++)
                lanes[i] = rc_mix(lanes[i] ^ words[i]) + 1;
        }
        for (size_t i = 0; i < LANES; i++)
            rc_digest_word(digest, lanes[i]);
    }
    for (size_t at = 0; at < count; at += WORD_BYTES) {
        words[0] = 0;
        memcpy(words, bytes + at, rc_min(count - at, WORD_BYTES));
        rc_digest_word(digest, words[0]);
    }
}

/* Where the system doesn't tell which pages are resident, reading one may make it so, and under
 * gVisor 2 MiB around it. */
static size_t count_samples(rc_digest *digest)
{
    if (!digest->tried_pages && rc_os_pages_open(&digest->pages) == RC_ERR_NOMEM)
        rc_note_shortage(); /* the digest may differ for it */
    digest->tried_pages = true;
    return digest->pages ? RC_DIGEST_SAMPLES : BLIND_SAMPLES;
}

/* A page that was never written is taken for zeros and left unread, so that it stays untouched. */
static void add_piece(rc_digest *digest, const char *bytes, size_t count)
{
    static const char zeros[PIECE_BYTES];
    size_t page_bytes = rc_os_page_bytes();
    count = rc_min(rc_min(count, PIECE_BYTES), page_bytes - (uintptr_t)bytes % page_bytes);
    bool resident = true;
    if (digest->pages)
        rc_os_pages_read(digest->pages, (uintptr_t)bytes / page_bytes, 1, &resident);
    add_all(digest, resident ? bytes : zeros, count);
    digest->work += PROBE_STEPS;
}

void rc_digest_bytes(rc_digest *digest, const void *bytes, size_t count)
{
    rc_digest_word(digest, count);
    if (count < RC_DIGEST_WHOLE_BYTES) {
        add_all(digest, bytes, count);
        return;
    }
    digest->partial = true;
    size_t pieces = count / PIECE_BYTES;
    size_t samples = count_samples(digest);
    for (size_t i = 0; i < samples; i++) {
        size_t at = rc_sample_at(i, samples, pieces) * PIECE_BYTES;
        add_piece(digest, (const char *)bytes + at, PIECE_BYTES);
    }
    const char *last = (const char *)bytes + count - 1;
    size_t before = rc_min((uintptr_t)last % rc_os_page_bytes(), WORD_BYTES - 1); /* on its page */
    add_piece(digest, last - before, before + 1);
}

static size_t count_items(const rc_strided *array)
{
    size_t count = 1;
    for (int i = 0; i < array->dimensions; i++)
        count *= (size_t)array->lengths[i];
    return count;
}

void rc_strided_span(const rc_strided *array, const char **start, const char **end)
{
    *start = *end = array->data;
    if (count_items(array) == 0)
        return;
    *end += array->item_bytes;
    for (int i = 0; i < array->dimensions; i++)
        *(array->strides[i] < 0 ? start : end) += array->strides[i] * (array->lengths[i] - 1);
}

static const char *item_at(const rc_strided *array, size_t index)
{
    const char *item = array->data;
    for (int i = array->dimensions; i-- > 0; index /= (size_t)array->lengths[i])
        item += (ptrdiff_t)(index % (size_t)array->lengths[i]) * array->strides[i];
    return item;
}

void rc_digest_strided(rc_digest *digest, const rc_strided *array)
{
    const char *start;
    const char *end;
    rc_strided_span(array, &start, &end);
    size_t count = count_items(array);
    size_t span_bytes = (size_t)(end - start);
    if (span_bytes <= count * array->item_bytes) { /* there is no gap between the items */
        rc_digest_bytes(digest, start, span_bytes);
        return;
    }
    bool large = span_bytes >= RC_DIGEST_WHOLE_BYTES;
    size_t samples = rc_min(count, large ? count_samples(digest) : MOST_SCATTERED_ITEMS);
    digest->partial |= large || samples < count;
    digest->work += 2 * samples;
    for (size_t i = 0; i < samples; i++) {
        const char *item = item_at(array, rc_sample_at(i, samples, count));
        (large ? add_piece : add_all)(digest, item, array->item_bytes);
    }
}

void rc_digest_close(rc_digest *digest)
{
    rc_os_pages_close(digest->pages);
    *digest = (rc_digest){0};
}
