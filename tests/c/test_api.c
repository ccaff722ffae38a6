/* The log and the limit of reclaim.h. */
#include "support.h"

#include "os/files.h"
#include "os/os.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_MS = 60000, ROWS_EACH = 20 };

#define await(condition)                                                                           \
    for (int waited = 0; !(condition); waited++, usleep(1000))                                     \
    assert_true(waited < PATIENCE_MS)

static const char *path_in(void **state, const char *name)
{
    static char path[256];
    assert_in_range(snprintf(path, sizeof path, "%s/%s", (char *)*state, name), 1, sizeof path - 1);
    return path;
}

static size_t count_in(const char *path, const char *wanted)
{
    rc_buffer text = {0};
    assert_int_equal(rc_os_path_read(path, RC_MIB, &text), RC_OK);
    size_t count = 0;
    for (const char *at = rc_buffer_text(&text); (at = strstr(at, wanted)); at++)
        count++;
    rc_buffer_free(&text);
    return count;
}

static void a_row_is_in_the_file_at_once(void **state)
{
    const char *path = path_in(state, "a.csv");
    rc_log *log;
    assert_int_equal(rc_log_open(path, &log), RC_OK);
    rc_field row[] = {rc_field_integer("step", -7), rc_field_real("loss", 0.1),
                      rc_field_text("note", "a, b"), rc_field_text("none", NULL),
                      rc_field_flag("best", true)};
    assert_int_equal(rc_log_row(log, row, RC_COUNT(row)), RC_OK);
    assert_int_equal(count_in(path, "step,loss,note,none,best,time,seconds,"), 1);
    assert_int_equal(count_in(path, "\n-7,0.1,\"a, b\",,true,"), 1);
    assert_int_equal(rc_log_row(log, NULL, 0), RC_OK);
    assert_int_equal(rc_log_close(log), RC_OK);
    assert_int_equal(count_in(path, "\n"), 3);
}

static void assert_refused(rc_status status, const char *cause)
{
    assert_int_not_equal(status, RC_OK);
    assert_non_null(strstr(rc_last_error(), cause));
}

static void a_log_says_what_it_refuses(void **state)
{
    rc_log *log;
    write_file(*state, "data.csv", "x,y\n1,2\n");
    assert_refused(rc_log_open(path_in(state, "data.csv"), &log), "data.csv");
    assert_int_equal(count_in(path_in(state, "data.csv"), "\n"), 2);
    assert_refused(rc_log_open(NULL, &log), "NULL");
    assert_null(log);
    assert_refused(rc_log_row(log, NULL, 0), "open log");
    assert_int_equal(rc_log_close(log), RC_OK);

    assert_int_equal(rc_log_open(path_in(state, "a.jsonl"), &log), RC_OK);
    rc_field field = rc_field_integer("seconds", 1);
    assert_refused(rc_log_row(log, &field, 1), "another name");
    assert_refused(rc_log_row(log, &field, SIZE_MAX), "at most");
    field.name = NULL;
    assert_refused(rc_log_row(log, &field, 1), "needs a name");
    assert_int_equal(rc_log_close(log), RC_OK);
    assert_int_equal(count_in(path_in(state, "a.jsonl"), "\n"), 0);
}

static void *write_rows(void *log)
{
    for (int i = 0; i < ROWS_EACH; i++) {
        rc_field field = rc_field_text("by", "someone");
        if (rc_log_row(log, &field, 1) != RC_OK)
            abort();
    }
    return NULL;
}

static int write_and_close(void *log)
{
    write_rows(log);
    return rc_log_close(log) != RC_OK;
}

static void threads_and_forks_share_a_log(void **state)
{
    const char *path = path_in(state, "a.csv");
    rc_log *log;
    assert_int_equal(rc_log_open(path, &log), RC_OK);
    pthread_t threads[2];
    for (size_t i = 0; i < RC_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_rows, log), 0);
    for (size_t i = 0; i < RC_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    int pid = has_fork ? start_fork(write_and_close, log) : 0;
    write_rows(log);
    if (has_fork)
        assert_child_passed(pid);
    assert_int_equal(rc_log_close(log), RC_OK);
    assert_int_equal(count_in(path, "\nsomeone,"), (3 + has_fork) * ROWS_EACH);
}

static uint64_t use_bytes(void)
{
    rc_os_memory memory;
    rc_os_lock(RC_LOCK_METER);
    rc_os_read_memory(&memory);
    rc_os_unlock(RC_LOCK_METER);
    return memory.resident_bytes.value - memory.mapped_bytes.value;
}

static void count_call(uint64_t use, uint64_t limit, void *calls)
{
    *(atomic_int *)calls += use > limit ? 1 : 1000;
}

static void each_crossing_calls_back_once(void **state)
{
    (void)state;
    atomic_int calls = 0;
    assert_int_equal(rc_limit_set(use_bytes() + 16 * RC_MIB, count_call, &calls), RC_OK);
    usleep(50000);
    assert_false(rc_limit_reached());
    void *memory = take_memory(24 * RC_MIB);
    await(atomic_load(&calls) == 1);
    void *more = take_memory(100 * RC_MIB);
    usleep(100000);
    assert_int_equal(calls, 1);
    give_memory(more, 100 * RC_MIB);
    for (int tries = 0; atomic_load(&calls) == 1; tries++) { /* until it has seen us under */
        assert_true(tries < 200);
        give_memory(memory, 24 * RC_MIB);
        usleep(100000);
        assert_true(rc_limit_reached());
        memory = take_memory(24 * RC_MIB);
        usleep(100000);
    }
    rc_limit_clear();
    give_memory(memory, 24 * RC_MIB);
    assert_false(rc_limit_reached());
    assert_in_range(calls, 2, 3);
}

static int grow_until_released(void *release_path)
{
    take_memory(160 * RC_MIB);
    rc_path_info info;
    for (int i = 0; i < PATIENCE_MS && rc_os_path_info(release_path, &info) != RC_OK; i++)
        usleep(1000);
    return rc_limit_reached();
}

static int has_reached_the_limit(void *unused)
{
    (void)unused;
    return rc_limit_reached();
}

static void a_child_counts_and_has_no_limit_itself(void **state)
{
    if (!has_fork)
        skip();
    assert_int_equal(rc_limit_set(use_bytes() + 64 * RC_MIB, NULL, NULL), RC_OK);
    int pid = start_fork(grow_until_released, (void *)path_in(state, "release"));
    await(rc_limit_reached());
    write_file(*state, "release", "");
    assert_child_passed(pid);
    assert_child_passed(start_fork(has_reached_the_limit, NULL));
    rc_limit_clear();
}

static void raise_the_limit(uint64_t use, uint64_t limit, void *calls)
{
    (void)limit;
    rc_limit_set(use + RC_GIB, raise_the_limit, calls);
    ++*(atomic_int *)calls;
}

static void *set_and_clear(void *calls)
{
    for (int i = 0; i < 100; i++) {
        rc_limit_set(RC_MIB, raise_the_limit, calls);
        rc_limit_clear();
    }
    return NULL;
}

static void threads_and_the_callback_may_set_the_limit(void **state)
{
    (void)state;
    void *memory = take_memory(8 * RC_MIB);
    atomic_int calls = 0;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, set_and_clear, &calls), 0);
    set_and_clear(&calls);
    pthread_join(thread, NULL);
    calls = 0;
    assert_int_equal(rc_limit_set(RC_MIB, raise_the_limit, &calls), RC_OK); /* over it already */
    await(atomic_load(&calls) == 1);
    assert_false(rc_limit_reached());
    rc_limit_clear();
    give_memory(memory, 8 * RC_MIB);
}

static void linger_and_set(uint64_t use, uint64_t limit, void *calls)
{
    (void)use;
    ++*(atomic_int *)calls;
    usleep(50000);
    rc_limit_set(limit, linger_and_set, calls);
}

static void clearing_outlasts_a_callback_that_sets_again(void **state)
{
    (void)state;
    void *memory = take_memory(8 * RC_MIB);
    atomic_int calls = 0;
    assert_int_equal(rc_limit_set(RC_MIB, linger_and_set, &calls), RC_OK);
    await(atomic_load(&calls) > 0);
    rc_limit_clear();
    calls = 0;
    usleep(300000);
    assert_int_equal(calls, 0);
    give_memory(memory, 8 * RC_MIB);
}

static void limits_as_people_write_them(void **state)
{
    (void)state;
    uint64_t bytes;
    uint64_t whole;
    assert_int_equal(rc_limit_parse("1.5 GiB", &bytes), RC_OK);
    assert_int_equal(bytes, 3 * RC_GIB / 2);
    assert_int_equal(rc_limit_parse("50%", &bytes), RC_OK);
    assert_int_equal(rc_limit_parse("100%", &whole), RC_OK);
    assert_near(2 * bytes, whole, 2);
    assert_int_equal(rc_limit_parse("auto", &bytes), RC_OK);
    assert_int_equal(rc_limit_set(bytes, NULL, NULL), RC_OK);
    rc_limit_clear();
    assert_refused(rc_limit_parse("1,500M", &bytes), "1,500M");
    assert_refused(rc_limit_set(8, NULL, NULL), "8 is under 1 MiB");
    assert_refused(rc_limit_set((uint64_t)-5, NULL, NULL), "-5 is under 1 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ROOTED(a_row_is_in_the_file_at_once),
        ROOTED(a_log_says_what_it_refuses),
        ROOTED(threads_and_forks_share_a_log),
        cmocka_unit_test(each_crossing_calls_back_once),
        ROOTED(a_child_counts_and_has_no_limit_itself),
        cmocka_unit_test(threads_and_the_callback_may_set_the_limit),
        cmocka_unit_test(clearing_outlasts_a_callback_that_sets_again),
        cmocka_unit_test(limits_as_people_write_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
