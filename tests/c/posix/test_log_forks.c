#include "logs.h"

#include "os/appending.h"
#include "os/os.h"
#include "os/processes.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void a_limit_on_file_sizes_raises_no_signal_and_the_loss_is_counted(void **state)
{
    rc_writer *writer = open_in(state, "a.jsonl");
    int child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){12, 12});
        for (int i = 0; i < 3; i++)
            rc_writer_row(writer, ROW(NUMBER("a", i)), NULL);
        rc_problem problem;
        _exit(rc_writer_close(writer, &problem) == RC_OK ||
              !strstr(problem.text, "2 rows are lost"));
    }
    assert_child_passed(child);
    assert_int_equal(rc_writer_close(writer, NULL), RC_OK);
    assert_holds("{\"a\":0}\n");
}

static void a_fork_does_not_write_its_parents_rows(void **state)
{
    rc_writer *writer = open_in(state, "a.csv");
    assert_int_equal(rc_writer_add(writer, ROW(NUMBER("a", 1)), NULL), RC_OK);
    int child = fork();
    if (child == 0)
        _exit(rc_writer_row(writer, ROW(NUMBER("a", 2)), NULL) != RC_OK);
    assert_child_passed(child);
    assert_int_equal(rc_writer_close(writer, NULL), RC_OK);
    assert_holds("a\n2\n1\n");
}

static void a_file_that_cannot_be_replaced_still_gets_its_rows(void **state)
{
    write_file(*state, "/a.csv", "a\n");
    rc_writer *writer = open_in(state, "a.csv");
    assert_int_equal(chmod(path, 0666) | chmod(*state, 0555), 0);
    int child = fork();
    if (child == 0) {
        rc_problem problem;
        bool ordinary = getuid() != 0 || setuid(65534) == 0; /* root may write anywhere */
        rc_status status = rc_writer_row(writer, ROW(NUMBER("a", 1), NUMBER("b", 2)), &problem);
        _exit(!ordinary || status != RC_ERR_DENIED || !strstr(problem.text, "left out"));
    }
    assert_child_passed(child);
    assert_int_equal(chmod(*state, 0700), 0);
    assert_int_equal(rc_writer_close(writer, NULL), RC_OK);
    assert_holds("a\n1\n");
}

static void a_busy_child_counts_as_the_cpu(void **state)
{
    (void)state;
    rc_process_state self;
    if (rc_os_process_look(rc_os_pid(), &self) == RC_OK && !self.virtual_bytes) {
        print_message("QEMU makes up this process's /proc/self/stat, with zeros for its times.\n");
        skip();
    }
    rc_measurement measured = {.seconds = 2, .gpu_count = 1};
    rc_busy busy[RC_MAX_GPUS] = {{.valid = true}};
    rc_idle_watch watch = {0};
    assert_false(rc_idle_note(&watch, &measured, busy).found);
    int child = fork();
    if (child == 0) {
        while (rc_os_cpu_ns() < 1700000000) {
        }
        _exit(0);
    }
    assert_child_passed(child);
    assert_true(rc_idle_note(&watch, &measured, busy).found);
}

static void *add_a_row(void *writer)
{
    return rc_writer_row(writer, ROW(NUMBER("a", 2)), NULL) == RC_OK ? NULL : writer;
}

static void a_writer_that_waited_its_turn_takes_the_file_that_has_the_name_now(void **state)
{
    rc_writer *writer = open_in(state, "a.csv");
    rc_file turn;
    assert_int_equal(rc_os_file_take_turn(path, &turn, &(rc_stamp){0}), 0);
    pthread_t thread;
    void *failed;
    assert_int_equal(pthread_create(&thread, NULL, add_a_row, writer), 0);
    usleep(100000); /* for it to open the old file */
    assert_int_equal(rc_os_path_replace(path, "a,b\n1,1\n", 8), RC_OK);
    rc_os_file_close(&turn);
    pthread_join(thread, &failed);
    assert_null(failed);
    assert_int_equal(rc_writer_close(writer, NULL), RC_OK);
    assert_holds("a,b\n1,1\n2,\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ROOTED(a_limit_on_file_sizes_raises_no_signal_and_the_loss_is_counted),
        ROOTED(a_fork_does_not_write_its_parents_rows),
        ROOTED(a_file_that_cannot_be_replaced_still_gets_its_rows),
        cmocka_unit_test(a_busy_child_counts_as_the_cpu),
        ROOTED(a_writer_that_waited_its_turn_takes_the_file_that_has_the_name_now),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
