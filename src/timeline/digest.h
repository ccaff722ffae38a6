/* Digests that tell whether data has changed. They are quick, and no defence against forgery. */
#ifndef RC_TIMELINE_DIGEST_H
#define RC_TIMELINE_DIGEST_H

#include "base/table.h"
#include "os/os.h"

enum {
    /* From this size on NumPy asks for huge pages, which the first read could make resident. */
    RC_DIGEST_WHOLE_BYTES = 4 << 20,
    RC_DIGEST_SAMPLES = 256
};

/* Starts as {0}. */
typedef struct {
    uint64_t value;
    uint64_t work; /* in steps, two of which are about one list item */
    bool partial;  /* some of the data was passed over */
    rc_os_pages *pages;
    bool tried_pages;
} rc_digest;

static inline void rc_digest_word(rc_digest *digest, uint64_t word)
{
    digest->value = rc_mix(digest->value ^ word) + 1;
}

/* Begins again, and keeps what was opened. */
static inline void rc_digest_restart(rc_digest *digest)
{
    digest->value = digest->work = 0;
    digest->partial = false;
}

/* Which of `count` items the `i`th of `samples` is. They include the first and the last, and fall
 * in no pattern that a table's columns could share. 2 <= samples <= count. */
size_t rc_sample_at(size_t i, size_t samples, size_t count);

/* Adds all of the bytes, or samples of them from RC_DIGEST_WHOLE_BYTES on. */
void rc_digest_bytes(rc_digest *digest, const void *bytes, size_t count);

/* An array's items, which may lie apart. */
typedef struct {
    const char *data;
    size_t item_bytes;
    int dimensions;
    const ptrdiff_t *lengths;
    const ptrdiff_t *strides;
} rc_strided;

/* The addresses that it covers: none if it is empty. */
void rc_strided_span(const rc_strided *array, const char **start, const char **end);
void rc_digest_strided(rc_digest *digest, const rc_strided *array);

void rc_digest_close(rc_digest *digest);

#endif
