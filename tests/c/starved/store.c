/* Checkpoints: whatever fails, each is whole, old or new. */
#include "famine.h"
#include "stores.h"

#include "store/loader.h"
#include "store/regions.h"
#include "store/saver.h"

static rc_status save(rc_store *store, const char *name, const char *text)
{
    rc_saver *saver;
    uint64_t bytes;
    rc_status status = rc_saver_open(store, name, &saver);
    for (const char *at = text; *at && status == RC_OK; at++) /* a chunk for each letter */
        if ((status = rc_saver_append(saver, at, 1)) == RC_OK)
            status = rc_saver_cut(saver, &bytes);
    if (status == RC_OK)
        status = rc_saver_commit(saver, text, &bytes);
    rc_saver_close(saver);
    return status;
}

static rc_status check(rc_store *store, const char *name, const char *text)
{
    rc_loader *loader;
    char found[8] = {0};
    rc_status status = rc_loader_open(store, name, &loader);
    if (status == RC_OK)
        status = rc_loader_read(loader, 0, found, rc_loader_index(loader)->size_bytes);
    if (status == RC_OK) {
        assert_string_equal(found, text);
        assert_string_equal(rc_loader_index(loader)->about.data, text);
    }
    rc_loader_close(loader);
    return status;
}

static void a_save_replaces_the_old_checkpoint_or_leaves_it(void **state)
{
    rc_store store;
    assert_int_equal(open_store_in(*state, &store), RC_OK);
    for (bool saved = true; next_famine();) {
        if (saved)
            assert_int_equal(save(&store, "a", "ab"), RC_OK);
        starve();
        saved = fed_and_succeeded(save(&store, "a", "bc"));
        assert_int_equal(check(&store, "a", saved ? "bc" : "ab"), RC_OK);
    }
    rc_store_close(&store);
}

static void a_sweep_removes_nothing_that_is_wanted(void **state)
{
    rc_store store;
    assert_int_equal(open_store_in(*state, &store), RC_OK);
    assert_int_equal(save(&store, "a", "ab") | save(&store, "b", "cd"), RC_OK);
    while (next_famine()) {
        write_file(*state, RC_CHUNK_FOLDER "/0123456789abcdef0123456789abcdef", "waste");
        uint64_t freed_bytes;
        starve();
        if (fed_and_succeeded(rc_store_sweep(&store, true, &freed_bytes)))
            assert_int_equal(freed_bytes, strlen("waste"));
        starve();
        fed_and_succeeded(check(&store, "a", "ab"));
        assert_int_equal(check(&store, "a", "ab") | check(&store, "b", "cd"), RC_OK);
    }
    rc_store_close(&store);
}

static void a_refusal_has_its_cause_or_is_a_lack_of_memory(void **state)
{
    write_file(*state, "bad" RC_INDEX_SUFFIX, "nonsense\n");
    while (next_famine()) {
        rc_store store;
        starve();
        if (fed_and_succeeded(open_store_in(*state, &store))) {
            starve();
            rc_status status = check(&store, "bad", "");
            if (status == RC_ERR_PARSE || fed_and_succeeded(status))
                assert_non_null(strstr(rc_buffer_text(&store.problem), "damaged"));
            feed();
            assert_int_equal(check(&store, ".", ""), RC_ERR_INVALID);
            assert_non_null(strstr(rc_buffer_text(&store.problem), "dot"));
        }
        rc_store_close(&store);
    }
}

static rc_status write_regions(rc_buffer *out)
{
    rc_extent extents[] = {{500, 10, 1, 0}, {110, 20, 3, 0}, {100, 15, 3, 0}};
    rc_array regions = {0};
    rc_status status = rc_regions_find(extents, RC_COUNT(extents), &regions);
    rc_buffer_printf(out, "%zu %zu", regions.count, extents[2].region);
    rc_array_free(&regions);
    return status == RC_OK ? rc_buffer_status(out) : status;
}

static void regions_are_right_or_refused(void **state)
{
    (void)state;
    assert_whole_or_refused(write_regions);
}

int starve_store(void)
{
    const struct CMUnitTest tests[] = {
        STARVED(a_save_replaces_the_old_checkpoint_or_leaves_it),
        STARVED(a_sweep_removes_nothing_that_is_wanted),
        STARVED(a_refusal_has_its_cause_or_is_a_lack_of_memory),
        STARVED(regions_are_right_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
