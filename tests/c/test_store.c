#include "stores.h"
#include "support.h"

#include "base/table.h"
#include "store/loader.h"
#include "store/regions.h"
#include "store/saver.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { DATA_BYTES = 9 << 20, PIECE_BYTES = 1000 };

static uint8_t data[DATA_BYTES];

static rc_store open_store(void **state)
{
    rc_store store;
    assert_int_equal(open_store_in(*state, &store), RC_OK);
    return store;
}

/* Saves that part of the data in pieces, and returns the bytes written. */
static uint64_t save(rc_store *store, const char *name, size_t start, size_t end, size_t piece)
{
    rc_saver *saver;
    uint64_t written = 0;
    assert_int_equal(rc_saver_open(store, name, &saver), RC_OK);
    for (size_t at = start; at < end; at += piece)
        assert_int_equal(rc_saver_append(saver, data + at, rc_min(piece, end - at)), RC_OK);
    assert_int_equal(rc_saver_commit(saver, "about it", &written), RC_OK);
    rc_saver_close(saver);
    return written;
}

static void any_part_reads_back(void **state)
{
    static const size_t parts[][2] = {
        {0, DATA_BYTES}, {1, 0}, {RC_CHUNK_MOST_BYTES - 1, 2}, {7, 5 << 20}, {DATA_BYTES - 1, 1}};
    rc_store store = open_store(state);
    uint8_t *copy = malloc(DATA_BYTES);
    for (size_t piece = PIECE_BYTES; piece < (size_t)DATA_BYTES * 2; piece *= 10000) {
        save(&store, "a", 0, DATA_BYTES, piece);
        rc_loader *loader;
        assert_int_equal(rc_loader_open(&store, "a", &loader), RC_OK);
        assert_string_equal(rc_loader_index(loader)->about.data, "about it");
        for (size_t i = 0; i < RC_COUNT(parts); i++) {
            assert_int_equal(rc_loader_read(loader, parts[i][0], copy, parts[i][1]), RC_OK);
            assert_int_equal(memcmp(copy, data + parts[i][0], parts[i][1]), 0);
        }
        assert_int_equal(rc_loader_read(loader, DATA_BYTES - 1, copy, 2), RC_ERR_PARSE);
        assert_int_equal(rc_loader_read(loader, UINT64_MAX, NULL, 2), RC_ERR_PARSE);
        rc_loader_close(loader);
    }
    free(copy);
    rc_store_close(&store);
}

static void small_pieces_are_cut_alike_after_a_shift(void **state)
{
    rc_store store = open_store(state);
    assert_true(save(&store, "a", 0, 4 << 20, PIECE_BYTES) > 4 << 20);
    assert_in_range(save(&store, "b", 13, 4 << 20, 777), 1, 1 << 20);
    rc_store_close(&store);
}

static void a_stopped_save_stays_stopped_and_leaves_nothing(void **state)
{
    rc_store store = open_store(state);
    rc_saver *saver;
    uint64_t bytes = 0;
    steps_left = 1;
    assert_int_equal(rc_saver_open(&store, "a", &saver), RC_OK);
    assert_int_equal(rc_saver_append(saver, data, DATA_BYTES), RC_ERR_STOPPED);
    assert_int_equal(rc_saver_rewind(saver), RC_ERR_STOPPED);
    assert_int_equal(rc_saver_commit(saver, "", &bytes), RC_ERR_STOPPED);
    rc_saver_close(saver);
    rc_loader *loader;
    assert_int_equal(rc_loader_open(&store, "a", &loader), RC_ERR_GONE);
    assert_int_equal(rc_store_sweep(&store, true, &bytes), RC_OK);
    assert_int_equal(bytes, 0);
    rc_store_close(&store);
}

static void a_loader_outlasts_the_removal_of_its_checkpoint(void **state)
{
    rc_store store = open_store(state);
    rc_store other = open_store(state);
    rc_loader *loader;
    uint64_t freed = 0;
    save(&store, "a", 0, 5000, PIECE_BYTES);
    assert_int_equal(rc_loader_open(&store, "a", &loader), RC_OK);
    assert_int_equal(rc_store_remove(&other, "a"), RC_OK);
    assert_int_equal(rc_store_sweep(&other, false, &freed), RC_ERR_LIMIT);
    assert_int_equal(rc_store_sweep(&other, true, &freed), RC_ERR_STOPPED); /* it began to wait */
    assert_int_equal(rc_loader_read(loader, 0, NULL, 5000), RC_OK);
    rc_loader_close(loader);
    assert_int_equal(rc_store_sweep(&other, false, &freed), RC_OK);
    assert_int_equal(freed, 5000);
    rc_store_close(&store);
    rc_store_close(&other);
}

static void assert_refused(rc_store *store, const char *path, const char *text, size_t length)
{
    rc_file file;
    assert_int_equal(rc_os_file_open(path, RC_OPEN_APPEND, &file), RC_OK);
    assert_int_equal(rc_os_file_truncate(file, 0), RC_OK);
    assert_int_equal(rc_os_file_write(file, text, length), RC_OK);
    rc_os_file_close(&file);
    rc_index index;
    rc_status status = rc_index_read(store, "a", &index);
    assert_true(status == RC_ERR_PARSE || status == RC_ERR_UNSUPPORTED);
    rc_index_free(&index);
}

static void every_cut_or_changed_byte_of_an_index_is_noticed(void **state)
{
    rc_store store = open_store(state);
    save(&store, "a", 0, 5000, PIECE_BYTES);
    rc_store_path path = rc_store_path_of(&store, "a" RC_INDEX_SUFFIX);
    rc_buffer text = {0};
    assert_int_equal(rc_os_path_read(path.text, RC_MIB, &text), RC_OK);
    for (size_t at = 0; at < text.length; at++) {
        char original = text.data[at];
        const char changes[] = {(char)(original ^ 2), '\0', original == '\n' ? ' ' : '\n'};
        assert_refused(&store, path.text, text.data, at);
        for (size_t i = 0; i < sizeof changes; i++) {
            text.data[at] = changes[i];
            assert_refused(&store, path.text, text.data, text.length);
        }
        text.data[at] = original;
    }
    rc_buffer_free(&text);
    rc_store_close(&store);
}

static void overlapping_extents_join_and_touching_ones_do_not(void **state)
{
    (void)state;
    rc_extent extents[] = {{500, 10, 1, 0}, {110, 20, 3, 0}, {100, 15, 3, 0}, {130, 5, 0, 0},
                           {500, 10, 2, 0}, {502, 1, 3, 0},  {101, 2, 3, 0}};
    static const size_t numbers[] = {0, 1, 1, 2, 0, 0, 1};
    static const rc_region expected[] = {
        {500, 10, 4}, {100, 30, RC_NO_EXTENT}, {130, 5, RC_NO_EXTENT}};
    rc_array regions = {0};
    assert_int_equal(rc_regions_find(extents, RC_COUNT(extents), &regions), RC_OK);
    assert_int_equal(regions.count, RC_COUNT(expected));
    assert_memory_equal(regions.items, expected, sizeof expected);
    for (size_t i = 0; i < RC_COUNT(extents); i++)
        assert_int_equal(extents[i].region, numbers[i]);
    rc_array_free(&regions);
}

static void a_replacement_shows_only_once_it_is_committed(void **state)
{
    rc_buffer path = {0};
    rc_buffer text = {0};
    rc_replacement replacement;
    rc_buffer_printf(&path, "%s/file", (const char *)*state);
    assert_int_equal(rc_os_path_replace(path.data, "old", 3), RC_OK);
    assert_int_equal(rc_os_replace_begin(path.data, &replacement), RC_OK);
    assert_int_equal(rc_os_file_write(replacement.file, "newer", 5), RC_OK);
    assert_int_equal(rc_os_path_read(path.data, 3, &text), RC_OK);
    assert_string_equal(text.data, "old");
    assert_int_equal(rc_os_replace_commit(&replacement), RC_OK);
    assert_int_equal(rc_os_path_read(path.data, 3, &text), RC_ERR_LIMIT);
    assert_int_equal(rc_os_folder_make(path.data), RC_ERR_IO);
    assert_int_equal(rc_os_file_error(), ENOTDIR);
    rc_buffer_free(&path);
    rc_buffer_free(&text);
}

static void a_chunk_whose_last_byte_changed_is_refused_until_a_save_mends_it(void **state)
{
    enum { BYTES = 300000 }; /* one chunk, which is compared in several steps */
    rc_store store = open_store(state);
    rc_loader *loader;
    save(&store, "a", 0, BYTES, BYTES);
    assert_int_equal(rc_loader_open(&store, "a", &loader), RC_OK);
    const rc_chunk *chunk = rc_loader_index(loader)->chunks.items;
    rc_store_path path = rc_store_chunk_path(&store, &chunk->digest);
    data[BYTES - 1]++;
    assert_int_equal(rc_os_path_replace(path.text, data, BYTES), RC_OK);
    data[BYTES - 1]--;
    for (int attempt = 0; attempt < 2; attempt++) /* the first must not leave it as checked */
        assert_int_equal(rc_loader_read(loader, 0, NULL, 1), RC_ERR_PARSE);
    rc_loader_close(loader);
    assert_int_equal(rc_os_path_replace(path.text, data, BYTES + 1), RC_OK);
    assert_int_equal(rc_loader_open(&store, "a", &loader), RC_ERR_PARSE);

    save(&store, "b", 0, BYTES, BYTES);
    assert_int_equal(rc_loader_open(&store, "a", &loader), RC_OK);
    assert_int_equal(rc_loader_read(loader, 0, NULL, BYTES), RC_OK);
    rc_loader_close(loader);
    rc_store_close(&store);
}

static bool digest_that_begins_alike(void *context, const void *bytes, size_t count, rc_digest *out)
{
    digest(context, bytes, count, out);
    memset(out->bytes, 0, sizeof(uint64_t));
    return true;
}

static void chunks_whose_digests_begin_alike_are_all_stored(void **state)
{
    rc_store store = open_store(state);
    store.hooks.digest = digest_that_begins_alike;
    save(&store, "a", 0, DATA_BYTES, DATA_BYTES);
    rc_loader *loader;
    assert_int_equal(rc_loader_open(&store, "a", &loader), RC_OK);
    assert_int_equal(rc_loader_read(loader, 0, NULL, DATA_BYTES), RC_OK);
    rc_loader_close(loader);
    rc_store_close(&store);
}

int main(void)
{
    for (uint64_t at = 0; at < DATA_BYTES / 8; at++)
        memcpy(data + at * 8, &(uint64_t){rc_mix(rc_mix(at))}, 8);
    const struct CMUnitTest tests[] = {
        ROOTED(any_part_reads_back),
        ROOTED(small_pieces_are_cut_alike_after_a_shift),
        ROOTED(a_stopped_save_stays_stopped_and_leaves_nothing),
        ROOTED(a_loader_outlasts_the_removal_of_its_checkpoint),
        ROOTED(every_cut_or_changed_byte_of_an_index_is_noticed),
        ROOTED(a_replacement_shows_only_once_it_is_committed),
        cmocka_unit_test(overlapping_extents_join_and_touching_ones_do_not),
        ROOTED(a_chunk_whose_last_byte_changed_is_refused_until_a_save_mends_it),
        ROOTED(chunks_whose_digests_begin_alike_are_all_stored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
