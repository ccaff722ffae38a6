/* Logs: old rows stay, a file has only whole rows, and each row that is lost is told of. */
#include "famine.h"

#include "log/writer.h"
#include "os/files.h"

#include <stdio.h>
#include <string.h>

static size_t count_of(const char *text, const char *word)
{
    size_t count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

static rc_status refuse_draft(const char *name, void *unused)
{
    (void)unused;
    return strstr(name, RC_DRAFT_SUFFIX) ? RC_ERR_INVALID : RC_OK;
}

/* `stages` is all that the file may hold: as it was, mended, and with the row. */
static void add_a_row(void **state, const char *name, const char *const stages[3], const char *torn)
{
    char torn_name[32];
    (void)snprintf(torn_name, sizeof torn_name, "%s.torn", name);
    const rc_entry row[] = {{"new", rc_datum_text("=x")}, {"b", rc_datum_real(0.5)}};
    while (next_famine()) {
        write_file(*state, name, stages[0]);
        write_file(*state, torn_name, "");
        rc_writer *writer;
        rc_problem problem = {0};
        starve();
        rc_status status =
            rc_writer_open(path_in(state, name), (rc_writer_options){0}, &writer, &problem);
        if (status == RC_OK)
            status = rc_writer_add(writer, row, RC_COUNT(row), &problem);
        bool waits = status == RC_OK;
        if (waits)
            status = rc_writer_flush(writer, &problem);
        bool written = fed_and_succeeded(status);

        const char *now = content_of(path_in(state, name));
        bool untouched = !writer && strcmp(now, stages[0]) == 0;
        assert_string_equal(now, stages[untouched ? 0 : 1 + written]);
        assert_true(written || strstr(problem.text, "memory"));
        assert_int_equal(rc_writer_close(writer, NULL) == RC_OK, waits || !writer);
        if (waits)
            assert_string_equal(content_of(path_in(state, name)), stages[2]);
        assert_string_equal(content_of(path_in(state, torn_name)), untouched ? "" : torn);
        assert_int_equal(rc_os_folder_list(*state, refuse_draft, NULL), RC_OK);
    }
}

static void a_table_is_started_mended_and_widened_or_left_as_it_is(void **state)
{
    add_a_row(state, "a.csv", (const char *[]){"", "", "new,b\n'=x,0.5\n"}, "");
    add_a_row(state, "a.csv",
              (const char *[]){"a,b\n1,2\n3", "a,b\n1,2\n", "a,new,b\n1,,2\n,'=x,0.5\n"}, "3\n");
    add_a_row(state, "a.jsonl",
              (const char *[]){"{}\n{\"a", "{}\n", "{}\n{\"new\":\"=x\",\"b\":0.5}\n"}, "{\"a\n");
}

static void the_public_log_has_each_row_that_it_accepted(void **state)
{
    const rc_field field = rc_field_text("step", "mine");
    while (next_famine()) {
        write_file(*state, "a.csv", "");
        rc_log *log;
        starve();
        if (!fed_and_succeeded(rc_log_open(path_in(state, "a.csv"), &log))) {
            assert_null(log);
            assert_non_null(strstr(rc_last_error(), "memory"));
            continue;
        }
        starve();
        bool accepted = fed_and_succeeded(rc_log_row(log, &field, 1));
        assert_true(accepted || strstr(rc_last_error(), "memory"));
        assert_int_equal(rc_log_row(log, &field, 1), RC_OK);
        bool none_lost = rc_log_close(log) == RC_OK;

        const char *text = content_of(path_in(state, "a.csv"));
        size_t rows = count_of(text, "\nmine,");
        assert_int_equal(count_of(text, "\n"), rows + 1);
        assert_int_equal(rows, none_lost ? 2 : 1);
        assert_true(none_lost || !accepted);
    }
}

int starve_logs(void)
{
    const struct CMUnitTest tests[] = {
        STARVED(a_table_is_started_mended_and_widened_or_left_as_it_is),
        STARVED(the_public_log_has_each_row_that_it_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
