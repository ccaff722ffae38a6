#include "support.h"

#include "text/reports.h"
#include "text/units.h"

#include <string.h>

static void assert_text(rc_sheet *sheet, const char *expected)
{
    rc_buffer out = {0};
    assert_int_equal(rc_sheet_to_text(sheet, &out), RC_OK);
    assert_string_equal(rc_buffer_text(&out), expected);
    rc_buffer_free(&out);
    rc_sheet_free(sheet);
}

static void sizes_round_into_the_right_unit(void **state)
{
    (void)state;
    assert_string_equal(rc_text_size(0).text, "0 MiB");
    assert_string_equal(rc_text_size(512).text, "<0.1 MiB");
    assert_string_equal(rc_text_size(7 * RC_MIB / 2).text, "3.5 MiB");
    assert_string_equal(rc_text_size(10 * RC_MIB - 1).text, "10 MiB");
    assert_string_equal(rc_text_size(RC_GIB - 1).text, "1.0 GiB");
    assert_string_equal(rc_text_size(UINT64_MAX).text, "17179869184 GiB");
    assert_string_equal(rc_text_reading(RC_UNKNOWN).text, "n/a");
    assert_string_equal(rc_text_change(-512).text, "+0 MiB");
    assert_string_equal(rc_text_change(INT64_MIN).text, "-8589934592 GiB");
    assert_string_equal(rc_text_share(RC_MIB, rc_known(8 * RC_GIB)).text, "1.0 MiB of 8 GiB");
    assert_string_equal(rc_text_percent(rc_known(9999), rc_known(10000)).text, "99%");
    assert_string_equal(rc_text_percent(rc_known(1), rc_known(0)).text, "");
}

static void times_round_into_the_right_unit(void **state)
{
    (void)state;
    assert_string_equal(rc_text_duration(-1).text, "<1 ms");
    assert_string_equal(rc_text_duration(0.0124).text, "12 ms");
    assert_string_equal(rc_text_duration(0.9999).text, "1.0 s");
    assert_string_equal(rc_text_duration(59.99).text, "1 min 0 s");
    assert_string_equal(rc_text_duration(192).text, "3 min 12 s");
    assert_string_equal(rc_text_duration(7500).text, "2 h 5 min");
}

static void the_line_says_what_is_inexact_or_unknown(void **state)
{
    (void)state;
    rc_measurement measured = {
        .seconds = 12.4,
        .host = {true, true, 0, 3 * RC_GIB, 212 * RC_MIB, 1126 * RC_MIB, 0},
        .gpu_count = 1,
        .gpus = {{0, true, 0, 2150 * RC_MIB, 1229 * RC_MIB, 5939 * RC_MIB, 0, RC_UNKNOWN,
                  rc_known(8 * RC_GIB), true, false}},
    };
    rc_surroundings around = {.limit.limit_bytes = rc_known(16 * RC_GIB)};
    rc_sheet sheet = {0};
    rc_report_line(&measured, &around, &sheet);
    assert_text(&sheet, "12.4 s · RAM +212 MiB, peak +1.1 GiB, now 3.0 of 16 GiB · "
                        "GPU 0 +1.2 GiB, peak +5.8 GiB, now 2.1 of 8 GiB");

    measured.host.exact = false;
    measured.gpu_count = 0;
    around = (rc_surroundings){.children = {4, RC_GIB, RC_UNKNOWN, 0}};
    rc_report_line(&measured, &around, &sheet);
    assert_text(&sheet, "12.4 s · RAM +212 MiB, peak +1.1 GiB or more (sampled), now 3.0 GiB, "
                        "not counting 4 child processes");

    measured.host.valid = false;
    rc_report_line(&measured, &(rc_surroundings){0}, &sheet);
    assert_text(&sheet, "12.4 s · RAM n/a");
}

static void columns_line_up_under_wide_characters(void **state)
{
    (void)state;
    rc_sheet sheet = {0};
    rc_sheet_title(&sheet, "title");
    rc_sheet_header(&sheet, "lr", (const char *const[]){"name", "n"});
    rc_sheet_cell(&sheet, "模型一");
    rc_sheet_cell(&sheet, "%d", 100);
    rc_sheet_note(&sheet, "kept", "a");
    rc_sheet_note(&sheet, "deleted", "b");
    assert_text(&sheet, "title\nname      n\n模型一  100\nkept     a\ndeleted  b");
}

static void users_text_stays_text(void **state)
{
    (void)state;
    rc_sheet sheet = {0};
    rc_sheet_title(&sheet, "%s", "<b a=\"'\">&\x1b[2J\n\xc2\x9b\xff\xe2\x82");
    rc_buffer html = {0};
    assert_int_equal(rc_sheet_to_html(&sheet, &html), RC_OK);
    assert_non_null(strstr(html.data, ">&#60;b a=&#34;&#39;&#34;&#62;&#38;\\x1b[2J"));
    rc_buffer_free(&html);
    assert_text(&sheet, "<b a=\"'\">&\\x1b[2J\\x0a\\x9b\\xff\\xe2\\x82");
}

static void a_ragged_table_is_refused(void **state)
{
    (void)state;
    rc_sheet sheet = {.columns = "ll"};
    rc_buffer out = {0};
    rc_sheet_cell(&sheet, "one");
    assert_int_equal(rc_sheet_to_text(&sheet, &out), RC_ERR_INVALID);
    assert_int_equal(rc_sheet_to_html(&sheet, &out), RC_ERR_INVALID);
    rc_sheet_free(&sheet);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_round_into_the_right_unit),
        cmocka_unit_test(times_round_into_the_right_unit),
        cmocka_unit_test(the_line_says_what_is_inexact_or_unknown),
        cmocka_unit_test(columns_line_up_under_wide_characters),
        cmocka_unit_test(users_text_stays_text),
        cmocka_unit_test(a_ragged_table_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
