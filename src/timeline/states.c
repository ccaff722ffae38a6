#include "timeline/states.h"

#include "timeline/digest.h"

#include <string.h>

enum {
    WORDS = 624,
    SHIFT = 397,
    TWISTER_BYTES = WORDS * sizeof(uint32_t),
    MOST_TWISTS = 512,        /* to try: over 300,000 draws */
    MOST_CHAIN_TWISTS = 1024, /* to get a state from a whole one, where a link counts as 8 */
    LINK_TWISTS = 8,
    BLOCK_BYTES = 16
};

/* A state is its base's, twisted, cut or padded to its length, and then patched. */
typedef struct {
    uint32_t base;
    uint32_t twists;
    uint32_t chain_twists;
    uint32_t length;
    size_t first_patch;
    size_t patch_count;
} entry;

typedef struct {
    uint32_t at;
    char bytes[BLOCK_BYTES];
} patch;

static uint32_t next_word(uint32_t word, uint32_t following, uint32_t far)
{
    uint32_t joined = (word & 0x80000000U) | (following & 0x7fffffffU);
    return far ^ joined >> 1 ^ (-(joined & 1) & 0x9908b0dfU);
}

static void twist(uint32_t *words)
{
    for (size_t i = 0; i < WORDS - SHIFT; i++)
        words[i] = next_word(words[i], words[i + 1], words[i + SHIFT]);
    for (size_t i = WORDS - SHIFT; i < WORDS - 1; i++)
        words[i] = next_word(words[i], words[i + 1], words[i + SHIFT - WORDS]);
    words[WORDS - 1] = next_word(words[WORDS - 1], words[0], words[SHIFT - 1]);
}

/* Twists `state` until it begins as `goal` does. If it never does, it stays, and 0 is returned. */
static uint32_t twist_towards(rc_buffer *state, const char *goal, size_t goal_bytes)
{
    uint32_t words[WORDS];
    if (rc_min(state->length, goal_bytes) < TWISTER_BYTES)
        return 0;
    memcpy(words, state->data, sizeof words);
    for (uint32_t twists = 0; twists <= MOST_TWISTS; twists++, twist(words)) {
        if (memcmp(words, goal, sizeof words) == 0) {
            memcpy(state->data, words, sizeof words);
            return twists;
        }
    }
    return 0;
}

static bool resize(rc_buffer *state, size_t length)
{
    static const char zeros[BLOCK_BYTES];
    while (state->length < length && !state->failed)
        rc_buffer_append(state, zeros, sizeof zeros);
    rc_buffer_truncate(state, length);
    return !state->failed;
}

static bool apply(const rc_states *states, const entry *step, rc_buffer *state)
{
    if (step->twists > 0) {
        uint32_t words[WORDS];
        memcpy(words, state->data, sizeof words);
        for (uint32_t i = 0; i < step->twists; i++)
            twist(words);
        memcpy(state->data, words, sizeof words);
    }
    if (!resize(state, step->length))
        return false;
    for (size_t i = 0; i < step->patch_count; i++) {
        patch each;
        memcpy(&each, states->patches.data + step->first_patch + i * sizeof each, sizeof each);
        memcpy(state->data + each.at, each.bytes, rc_min(BLOCK_BYTES, step->length - each.at));
    }
    return true;
}

rc_status rc_states_get(const rc_states *states, uint32_t number, rc_buffer *out)
{
    if (number >= states->entries.count)
        return RC_ERR_INVALID;
    const entry *entries = states->entries.items;
    const entry *chain[MOST_CHAIN_TWISTS / LINK_TWISTS + 1];
    size_t count = 0;
    for (; number != RC_NO_STATE; number = entries[number].base)
        chain[count++] = &entries[number];
    rc_buffer_truncate(out, 0);
    while (count > 0)
        if (!apply(states, chain[--count], out))
            return RC_ERR_NOMEM;
    return RC_OK;
}

static bool add_patches(rc_states *states, entry *added, rc_buffer *state, const char *goal)
{
    size_t most_bytes = (added->length / BLOCK_BYTES + 1) * sizeof(patch);
    states->patches.failed = false; /* room is made before each write, so none was ever cut */
    if (!resize(state, added->length) || !rc_buffer_reserve(&states->patches, most_bytes))
        return false;
    added->first_patch = states->patches.length;
    for (uint32_t at = 0; at < added->length; at += BLOCK_BYTES) {
        size_t count = rc_min(BLOCK_BYTES, added->length - at);
        if (memcmp(state->data + at, goal + at, count) == 0)
            continue;
        patch each = {.at = at};
        memcpy(each.bytes, goal + at, count);
        rc_buffer_append(&states->patches, &each, sizeof each);
        added->patch_count++;
    }
    return true;
}

static bool encode(rc_states *states, entry *added, const char *bytes, uint32_t earlier)
{
    rc_buffer state = {0};
    if (rc_states_get(states, earlier, &state) == RC_OK) {
        uint32_t twists = twist_towards(&state, bytes, added->length);
        uint32_t chain = ((entry *)states->entries.items)[earlier].chain_twists;
        chain += twists + LINK_TWISTS;
        if (chain <= MOST_CHAIN_TWISTS)
            *added = (entry){earlier, twists, chain, .length = added->length};
    }
    if (added->base == RC_NO_STATE)
        rc_buffer_truncate(&state, 0);
    bool ok = add_patches(states, added, &state, bytes);
    rc_buffer_free(&state);
    return ok;
}

rc_status rc_states_add(rc_states *states, const void *bytes, size_t count, uint32_t earlier,
                        uint32_t *out)
{
    if (count >= RC_DIGEST_WHOLE_BYTES)
        return RC_ERR_LIMIT;
    rc_digest digest = {0};
    rc_digest_bytes(&digest, bytes, count);
    *out = rc_table_get(&states->by_digest, digest.value);
    if (*out != RC_TABLE_ABSENT)
        return RC_OK;
    *out = (uint32_t)states->entries.count;
    entry added = {.base = RC_NO_STATE, .length = (uint32_t)count};
    if (!rc_array_reserve(&states->entries, 1, sizeof added) ||
        !encode(states, &added, bytes, earlier) ||
        !rc_table_set(&states->by_digest, digest.value, *out))
        return RC_ERR_NOMEM;
    ((entry *)states->entries.items)[states->entries.count++] = added;
    return RC_OK;
}

void rc_states_free(rc_states *states)
{
    rc_array_free(&states->entries);
    rc_buffer_free(&states->patches);
    rc_table_free(&states->by_digest);
}
