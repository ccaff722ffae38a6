#include "logs.h"

#include "log/cell.h"
#include "log/spell.h"
#include "os/os.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void assert_spelt(rc_datum value, const char *csv, const char *json)
{
    rc_buffer text = {0};
    rc_spell_csv(&text, value);
    assert_string_equal(rc_buffer_text(&text), csv);
    rc_buffer_truncate(&text, 0);
    rc_spell_json(&text, value);
    assert_string_equal(rc_buffer_text(&text), json);
    rc_buffer_free(&text);
}

static void values_are_spelt_the_same_in_any_locale(void **state)
{
    (void)state;
    (void)setlocale(LC_NUMERIC, "de_DE.UTF-8"); /* where it is installed */
    assert_spelt(rc_datum_real(0.1 + 0.2), "0.30000000000000004", "0.30000000000000004");
    assert_spelt(rc_datum_real(-3), "-3.0", "-3.0");
    assert_spelt(rc_datum_real(1.5e300), "1.5e+300", "1.5e+300");
    assert_spelt(rc_datum_rounded(99.96, 1), "100.0", "100.0");
    assert_spelt(rc_datum_real(-INFINITY), "-inf", "\"-Infinity\"");
    assert_spelt(rc_datum_integer(INT64_MIN), "-9223372036854775808", "-9223372036854775808");
    assert_spelt(rc_datum_reading(RC_UNKNOWN), "", "null");
    assert_spelt(rc_datum_text("=\"a\""), "\"'=\"\"a\"\"\"", "\"=\\\"a\\\"\"");
    assert_spelt(rc_datum_text("x\xff\xc3"), "x\uFFFD\uFFFD", "\"x\uFFFD\uFFFD\"");
    (void)setlocale(LC_NUMERIC, "C");
}

static void a_number_is_read_only_as_a_locale_would_write_it(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"1,234", "1234", "1.234"},     {"0,123", NULL, "0.123"},
        {"1234,567", NULL, "1234.567"}, {"-1.234.567,5e-3", NULL, "-1234567.5e-3"},
        {"1 234.5", "1234.5", NULL},    {"1.2.3", NULL, NULL},
    };
    for (size_t i = 0; i < 2 * RC_COUNT(cases); i++) {
        const char *cell = cases[i / 2][0];
        const char *expected = cases[i / 2][1 + i % 2];
        char out[32];
        assert_int_equal(rc_cell_delocalise((rc_span){cell, strlen(cell)}, ".,"[i % 2], out),
                         expected != NULL);
        if (expected)
            assert_string_equal(out, expected);
    }
}

static void rows_that_wait_are_fitted_to_what_another_writer_made(void **state)
{
    rc_writer *first = open_in(state, "a.csv");
    rc_writer *second = open_in(state, "a.csv");
    assert_int_equal(rc_writer_add(first, ROW(NUMBER("a", 1), NUMBER("z", 2)), NULL), RC_OK);
    assert_int_equal(rc_writer_add(first, ROW(NUMBER("z", 3), NUMBER("end", 4)), NULL), RC_OK);
    assert_int_equal(rc_writer_add(first, ROW(NUMBER("q", 0), NUMBER("q", 0)), NULL),
                     RC_ERR_INVALID);
    assert_int_equal(rc_writer_row(second, ROW(NUMBER("b", 5), NUMBER("z", 6)), NULL), RC_OK);
    assert_int_equal(rc_writer_close(first, NULL), RC_OK);
    assert_int_equal(rc_writer_row(second, ROW(NUMBER("a", 7)), NULL), RC_OK);
    assert_int_equal(rc_writer_close(second, NULL), RC_OK);
    assert_holds("b,a,z,end\n5,,6,\n,1,2,\n,,3,4\n,7,,\n");
}

static void widening_copies_odd_lines_as_they_are(void **state)
{
    write_file(*state, "/a.csv", "\n\"a\", z\n\n# note\n\"1\n\"\"\",5\"\n1,2,3\n");
    rc_writer *writer = open_in(state, "a.csv");
    assert_int_equal(rc_writer_row(writer, ROW(NUMBER("b", 1), NUMBER("z", 2)), NULL), RC_OK);
    assert_int_equal(rc_writer_close(writer, NULL), RC_OK);
    assert_holds("\n\"a\",b, z\n\n# note\n\"1\n\"\"\",,5\"\n1,,2,3\n,1,2\n");
}

/* Whatever the file holds, opening and widening it stay within their buffers. */
static void any_bytes_are_survived(void **state)
{
    static const char letters[] = "\"\",,\n\n\r{}\\'a1";
    size_t opened = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        char text[24] = {0};
        for (uint64_t i = 0; i < seed % sizeof text; i++)
            text[i] = letters[rc_max(1, (seed * 31 + i) * 2654435761U >> 7) % (sizeof letters - 1)];
        const char *name = seed % 5 ? "/a.csv" : "/a.jsonl";
        write_file(*state, name, text);
        (void)snprintf(path, sizeof path, "%s%s", (char *)*state, name);
        rc_writer *writer;
        if (rc_writer_open(path, (rc_writer_options){0}, &writer, NULL) != RC_OK) {
            assert_holds(text);
            continue;
        }
        opened++;
        assert_int_equal(rc_writer_row(writer, ROW(NUMBER("new", 1), NUMBER("a", 2)), NULL), RC_OK);
        assert_int_equal(rc_writer_close(writer, NULL), RC_OK);
    }
    assert_true(opened > 100);
}

static void *add_rows(void *logger)
{
    for (int i = 0; i < 100; i++)
        if (rc_logger_row(logger, ROW(NUMBER("step", i)), NULL, NULL) != RC_OK)
            return logger;
    return NULL;
}

static void threads_share_a_logger(void **state)
{
    (void)snprintf(path, sizeof path, "%s/a.csv", (char *)*state);
    rc_logger *logger;
    assert_int_equal(rc_logger_open(path, &logger, NULL), RC_OK);
    pthread_t thread;
    void *failed;
    assert_int_equal(pthread_create(&thread, NULL, add_rows, logger), 0);
    assert_null(add_rows(logger));
    pthread_join(thread, &failed);
    assert_null(failed);
    assert_int_equal(rc_logger_close(logger, NULL), RC_OK);

    rc_buffer text = {0};
    assert_int_equal(rc_os_path_read(path, RC_MIB, &text), RC_OK);
    size_t lines = 0;
    for (size_t i = 0; i < text.length; i++)
        lines += text.data[i] == '\n';
    assert_int_equal(lines, 201);
    rc_buffer_free(&text);
}

/* After how many half-second rows it is told, or 0 if never. It must not be told twice. */
static int rows_until_told(double cpu_percent, rc_busy first, rc_busy second)
{
    rc_measurement measured = {.seconds = 0.5, .cpu_seconds = cpu_percent / 200, .gpu_count = 2};
    measured.gpus[1].ordinal = 1;
    rc_busy busy[RC_MAX_GPUS] = {first, second};
    rc_idle_watch watch = {0};
    int told = 0;
    for (int row = 1; row <= 12; row++) {
        rc_idleness idleness = rc_idle_note(&watch, &measured, busy);
        if (idleness.found) {
            assert_true(!told && idleness.ordinal == 1);
            told = row;
        }
    }
    return told;
}

static void idle_gpus_behind_a_busy_cpu_are_told_once(void **state)
{
    (void)state;
    rc_busy idle = {.valid = true, .percent = 2};
    assert_int_equal(rows_until_told(100, idle, (rc_busy){.valid = true, .percent = 20}), 4);
    assert_int_equal(rows_until_told(100, idle, (rc_busy){.valid = true, .percent = 90}), 0);
    assert_int_equal(rows_until_told(100, idle, (rc_busy){.valid = false}), 0);
    assert_int_equal(rows_until_told(5, idle, idle), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_spelt_the_same_in_any_locale),
        cmocka_unit_test(a_number_is_read_only_as_a_locale_would_write_it),
        ROOTED(rows_that_wait_are_fitted_to_what_another_writer_made),
        ROOTED(widening_copies_odd_lines_as_they_are),
        ROOTED(any_bytes_are_survived),
        ROOTED(threads_share_a_logger),
        cmocka_unit_test(idle_gpus_behind_a_busy_cpu_are_told_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
