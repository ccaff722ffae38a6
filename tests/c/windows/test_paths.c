#include "os/appending.h"
#include "os/windows/win32.h"

#include "logs.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum { WRITERS = 3, TURNS_EACH = 15 };

static rc_status count_entry(const char *name, void *count)
{
    (void)name;
    ++*(int *)count;
    return RC_OK;
}

static int entries_in(const char *folder)
{
    int count = 0;
    assert_int_equal(rc_os_folder_list(folder, count_entry, &count), RC_OK);
    return count;
}

static void a_path_may_be_longer_than_260_characters(void **state)
{
    rc_buffer name = {0};
    rc_buffer_printf(&name, "%0120d/%0120d/%0120d.csv", 1, 2, 3);
    write_file(*state, name.data, "a\n");
    rc_writer *writer = open_in(state, name.data);
    assert_int_equal(rc_writer_row(writer, ROW(NUMBER("a", 1), NUMBER("b", 2)), NULL), RC_OK);
    assert_int_equal(rc_writer_close(writer, NULL), RC_OK);
    assert_holds("a,b\n1,2\n");
    rc_buffer_free(&name);
}

static void a_colon_makes_no_hidden_stream_and_bad_text_no_file(void **state)
{
    const char *const names[] = {"12:30.csv", "\xff.csv"};
    const int errors[] = {EINVAL, EILSEQ};
    for (size_t i = 0; i < RC_COUNT(names); i++) {
        (void)snprintf(path, sizeof path, "%s/%s", (char *)*state, names[i]);
        rc_file file;
        assert_int_equal(rc_os_file_take_turn(path, &file, &(rc_stamp){0}), errors[i]);
    }
    assert_int_equal(entries_in(*state), 0);
}

/* As a spreadsheet does, and Python's open(). */
static void a_file_that_is_held_open_still_gets_its_rows(void **state)
{
    write_file(*state, "a.csv", "a\n");
    rc_writer *writer = open_in(state, "a.csv");
    wchar_t *wide = rc_win_path(path);
    HANDLE held = CreateFileW(wide, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                              OPEN_EXISTING, 0, NULL);
    free(wide);
    rc_problem problem;
    assert_int_equal(rc_writer_row(writer, ROW(NUMBER("a", 1), NUMBER("b", 2)), &problem),
                     RC_ERR_DENIED);
    CloseHandle(held);
    assert_int_equal(rc_writer_close(writer, NULL), RC_OK);
    assert_holds("a\n1\n");
    assert_int_equal(entries_in(*state), 1);
}

/* The writer's own lock would keep threads apart, so these take their turns by hand. */
static void *replace_in_turns(void *unused)
{
    for (int i = 0; i < TURNS_EACH; i++) {
        rc_file file;
        rc_stamp stamp;
        char text[WRITERS * TURNS_EACH];
        memset(text, 'x', sizeof text);
        if (rc_os_file_take_turn(path, &file, &stamp) != 0 ||
            rc_os_path_replace(path, text, stamp.size_bytes + 1) != RC_OK)
            abort();
        rc_os_file_close(&file);
    }
    return unused;
}

static void replacing_a_file_that_others_wait_for_loses_nothing(void **state)
{
    (void)snprintf(path, sizeof path, "%s/a.csv", (char *)*state);
    pthread_t threads[WRITERS];
    for (size_t i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, replace_in_turns, NULL), 0);
    for (size_t i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    rc_path_info info;
    assert_int_equal(rc_os_path_info(path, &info), RC_OK);
    assert_int_equal(info.size_bytes, WRITERS * TURNS_EACH);
    assert_int_equal(entries_in(*state), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ROOTED(a_path_may_be_longer_than_260_characters),
        ROOTED(a_colon_makes_no_hidden_stream_and_bad_text_no_file),
        ROOTED(a_file_that_is_held_open_still_gets_its_rows),
        ROOTED(replacing_a_file_that_others_wait_for_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
