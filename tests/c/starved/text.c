/* Reports, charts and random states. */
#include "famine.h"

#include "leak/rounds.h"
#include "text/escape.h"
#include "text/reports.h"
#include "timeline/cell_chart.h"
#include "timeline/digest.h"
#include "timeline/states.h"

#include <string.h>

static rc_status write_reports(rc_buffer *out)
{
    static rc_standing standing = {
        .now = {.seconds = 2, .host = {.valid = true, .end_bytes = RC_GIB}, .gpu_count = 2},
        .around.children.count = 2,
        .card_count = 3,
    };
    static const rc_statement statement = {.host.one_off_bytes = {RC_GIB, true}, .gpu_count = 1};
    rc_sheet sheets[5] = {0};
    rc_report_line(&standing.now, &standing.around, &sheets[0]);
    rc_report_measurement(&standing.now, &sheets[1]);
    rc_report_statement(&statement, &sheets[2]);
    rc_report_standing(&standing, &sheets[3]);
    rc_sheet_note(&sheets[4], "long", "<%0600d\n>", 1);
    rc_status status = RC_OK;
    for (size_t i = 0; i < RC_COUNT(sheets); i++) {
        if (status == RC_OK && (status = rc_sheet_to_text(&sheets[i], out)) == RC_OK)
            status = rc_sheet_to_html(&sheets[i], out);
        rc_sheet_free(&sheets[i]);
    }
    return status;
}

static void escape(rc_buffer *out, const char *format, ...) RC_PRINTF(2, 3);

static void escape(rc_buffer *out, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    rc_escape_formatted(out, format, values);
    va_end(values);
}

static rc_status write_pieces(rc_buffer *out)
{
    escape(out, "%0300d\x1b", 1);
    rc_rounds rounds = {.budget = {100, UINT64_MAX, UINT64_MAX, UINT64_MAX}};
    for (uint64_t calls = 0; (calls = rc_rounds_next_calls(&rounds));)
        rc_rounds_add(&rounds, calls, calls, &(rc_gauges){{rc_known(0)}},
                      &(rc_gauges){{rc_known(calls * RC_MIB)}});
    rc_rounds_describe(&rounds, out);
    rc_cell_bar bar = {.end_bytes = rc_known(RC_GIB), .source = "a < b"};
    return rc_cell_chart_to_svg(&(rc_cell_chart){"RAM", RC_UNKNOWN, "limit", &bar, 1}, out);
}

static void text_is_never_cut(void **state)
{
    (void)state;
    assert_whole_or_refused(write_reports);
    assert_whole_or_refused(write_pieces);
}

static void random_states_are_kept_and_can_be_added_again(void **state)
{
    (void)state;
    enum { COUNT = 4, BYTES = 2600 };
    static char all[COUNT][BYTES];
    for (size_t i = 0; i < COUNT; i++)
        memset(all[i], 'a' + (int)i, BYTES - 500 * i);
    while (next_famine()) {
        rc_states states = {0};
        uint32_t numbers[COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            uint32_t earlier = i ? numbers[i - 1] : RC_NO_STATE;
            starve();
            if (!fed_and_succeeded(rc_states_add(&states, all[i], BYTES, earlier, &numbers[i])))
                assert_int_equal(rc_states_add(&states, all[i], BYTES, earlier, &numbers[i]),
                                 RC_OK);
        }
        for (size_t i = 0; i < COUNT; i++) {
            rc_buffer out = {0};
            starve();
            if (!fed_and_succeeded(rc_states_get(&states, numbers[i], &out))) {
                rc_buffer_free(&out);
                assert_int_equal(rc_states_get(&states, numbers[i], &out), RC_OK);
            }
            assert_int_equal(out.length, BYTES);
            assert_memory_equal(out.data, all[i], BYTES);
            rc_buffer_free(&out);
        }
        rc_states_free(&states);
    }
}

static rc_status write_digest(rc_buffer *out)
{
    static char data[2 * RC_DIGEST_WHOLE_BYTES];
    memset(data, 1, RC_MIB); /* the rest is not resident */
    uint64_t shortages = rc_shortages();
    rc_digest digest = {0};
    rc_digest_bytes(&digest, data, sizeof data);
    rc_buffer_printf(out, "%llx", (unsigned long long)digest.value);
    rc_digest_close(&digest);
    return rc_shortages() == shortages ? RC_OK : RC_ERR_NOMEM;
}

static void a_digest_stays_the_same_or_a_shortage_is_counted(void **state)
{
    (void)state;
    assert_whole_or_refused(write_digest);
}

int starve_text(void)
{
    const struct CMUnitTest tests[] = {
        STARVED(text_is_never_cut),
        STARVED(random_states_are_kept_and_can_be_added_again),
        STARVED(a_digest_stays_the_same_or_a_shortage_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
