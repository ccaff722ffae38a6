#include "support.h"

#include "timeline/cell_chart.h"
#include "timeline/digest.h"
#include "timeline/states.h"

#include <stdlib.h>
#include <string.h>

static uint64_t digest_of(const void *bytes, size_t count)
{
    rc_digest digest = {0};
    rc_digest_bytes(&digest, bytes, count);
    uint64_t value = digest.value;
    rc_digest_close(&digest);
    return value;
}

static void each_bit_of_small_data_counts(void **state)
{
    (void)state;
    unsigned char bytes[100] = {0};
    for (size_t count = 1; count <= sizeof bytes; count++) {
        uint64_t plain = digest_of(bytes, count);
        assert_true(plain != digest_of(bytes, count - 1));
        for (size_t bit = 0; bit < 8 * count; bit++) {
            bytes[bit / 8] = (unsigned char)(1U << bit % 8);
            assert_true(digest_of(bytes, count) != plain);
            bytes[bit / 8] = 0;
        }
    }
}

static void samples_rise_from_the_first_item_to_the_last(void **state)
{
    (void)state;
    for (size_t count = 16; count < 3000; count++) {
        assert_int_equal(rc_sample_at(0, 16, count), 0);
        assert_int_equal(rc_sample_at(15, 16, count), count - 1);
        for (size_t i = 1; i < 16; i++)
            assert_true(rc_sample_at(i - 1, 16, count) < rc_sample_at(i, 16, count));
    }
}

static void writing_zeros_to_untouched_memory_is_no_change(void **state)
{
    (void)state;
    size_t count = (size_t)10 * RC_DIGEST_WHOLE_BYTES + 3;
    char *bytes = calloc(count, 1);
    assert_non_null(bytes);
    uint64_t untouched = digest_of(bytes, count);
    for (size_t at = 0; at < count; at += 512)
        ((volatile char *)bytes)[at] = 0;
    assert_true(digest_of(bytes, count) == untouched);
    bytes[count - 1] = 1;
    assert_true(digest_of(bytes, count) != untouched);
    free(bytes);
}

static void a_reversed_column_is_its_own_items_only(void **state)
{
    (void)state;
    int table[5][3] = {0};
    ptrdiff_t length = 5;
    ptrdiff_t stride = -(ptrdiff_t)sizeof table[0];
    rc_strided column = {(char *)&table[4][1], sizeof(int), 1, &length, &stride};
    rc_digest before = {0};
    rc_digest_strided(&before, &column);
    for (size_t i = 0; i < 15; i++) {
        rc_digest after = {0};
        table[i / 3][i % 3] = 1;
        rc_digest_strided(&after, &column);
        table[i / 3][i % 3] = 0;
        assert_int_equal(after.value != before.value, i % 3 == 1);
    }
}

static void states_of_any_length_come_back(void **state)
{
    (void)state;
    enum { COUNT = 400, MOST = 2600 };
    static char all[COUNT][MOST];
    uint32_t numbers[COUNT];
    rc_states states = {0};
    for (size_t i = 0; i < COUNT; i++) {
        memcpy(all[i], all[i / 2], MOST);
        all[i][rc_mix(i) % MOST] = (char)i;
        uint32_t earlier = i ? numbers[i - 1] : RC_NO_STATE;
        assert_int_equal(rc_states_add(&states, all[i], i * 37 % MOST, earlier, &numbers[i]),
                         RC_OK);
    }
    rc_buffer out = {0};
    for (size_t i = 0; i < COUNT; i++) {
        uint32_t again;
        assert_int_equal(rc_states_get(&states, numbers[i], &out), RC_OK);
        assert_int_equal(out.length, i * 37 % MOST);
        assert_memory_equal(rc_buffer_text(&out), all[i], out.length);
        assert_int_equal(rc_states_add(&states, all[i], out.length, RC_NO_STATE, &again), RC_OK);
        assert_int_equal(again, numbers[i]);
    }
    assert_int_equal(rc_states_get(&states, COUNT, &out), RC_ERR_INVALID);
    rc_buffer_free(&out);
    rc_states_free(&states);
}

static void the_chart_draws_a_near_limit_and_keeps_text_as_text(void **state)
{
    (void)state;
    rc_cell_bar bars[] = {
        {1, rc_known(RC_GIB), rc_known(2 * RC_GIB), false, false, false, "<script>"},
        {2, RC_UNKNOWN, RC_UNKNOWN, false, true, true, ""},
    };
    rc_cell_chart chart = {"RAM", rc_known(4 * RC_GIB), "limit", bars, RC_COUNT(bars)};
    rc_buffer svg = {0};
    assert_int_equal(rc_cell_chart_to_svg(&chart, &svg), RC_OK);
    assert_null(strstr(svg.data, "<script>"));
    assert_non_null(strstr(svg.data, "n/a after the last cell, peak 2.0 GiB or more"));
    assert_non_null(strstr(svg.data, "height=\"50\" opacity=\"0.35\""));
    assert_non_null(strstr(svg.data, "height=\"25\" opacity=\"1\""));
    assert_non_null(strstr(svg.data, "stroke-dasharray"));

    rc_buffer_truncate(&svg, 0);
    chart.limit_bytes = rc_known(64 * RC_GIB);
    assert_int_equal(rc_cell_chart_to_svg(&chart, &svg), RC_OK);
    assert_non_null(strstr(svg.data, " GiB, far above"));
    assert_null(strstr(svg.data, "stroke-dasharray"));
    rc_buffer_free(&svg);
}

static bool is_partial(ptrdiff_t length)
{
    static const char items[2 * 5000];
    ptrdiff_t stride = 2;
    rc_digest digest = {0};
    rc_digest_strided(&digest, &(rc_strided){items, 1, 1, &length, &stride});
    bool partial = digest.partial;
    rc_digest_close(&digest);
    return partial;
}

static void a_digest_that_skipped_scattered_items_says_so(void **state)
{
    (void)state;
    assert_false(is_partial(4096));
    assert_true(is_partial(4097));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_bit_of_small_data_counts),
        cmocka_unit_test(samples_rise_from_the_first_item_to_the_last),
        cmocka_unit_test(writing_zeros_to_untouched_memory_is_no_change),
        cmocka_unit_test(a_reversed_column_is_its_own_items_only),
        cmocka_unit_test(states_of_any_length_come_back),
        cmocka_unit_test(the_chart_draws_a_near_limit_and_keeps_text_as_text),
        cmocka_unit_test(a_digest_that_skipped_scattered_items_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
