#include "support.h"

#include "os/os.h"

#include <stdio.h>
#include <unistd.h>

static void write_proc_file(const char *root, int pid, const char *name, const char *text)
{
    char path[64];
    (void)snprintf(path, sizeof path, "proc/%d/%s", pid, name);
    write_file(root, path, text);
}

static void add_process(const char *root, int pid, int parent, char state, int share_kib)
{
    char text[256];
    (void)snprintf(text, sizeof text,
                   "%d (x) y) %c %d 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 7 0 2560 0\n", pid, state,
                   parent);
    write_proc_file(root, pid, "stat", text);
    (void)snprintf(text, sizeof text, "Pss_Anon: %d kB\nPss_Shmem: 0 kB\n", share_kib);
    if (share_kib)
        write_proc_file(root, pid, "smaps_rollup", text);
    write_proc_file(root, pid, "status", "RssAnon: 900 kB\nRssShmem: 0 kB\n");
}

static void shared_pages_count_once(void **state)
{
    add_process(*state, 10, 1, 'S', 300);
    add_process(*state, 30, 10, 'S', 350);
    add_process(*state, 5, 30, 'R', 320); /* a grandchild, with a reused and lower id */
    add_process(*state, 31, 10, 'Z', 0);
    add_process(*state, 40, 1, 'S', 7000);
    rc_os_children children;
    assert_int_equal(rc_os_read_children(*state, 10, UINT64_MAX, &children), RC_OK);
    assert_int_equal(children.count, 2);
    assert_known(children.own_bytes, 70 * RC_KIB);

    assert_int_equal(rc_os_read_children(*state, 10, 1, &children), RC_OK);
    assert_int_equal(children.count, 2);
    assert_false(children.own_bytes.valid);
    assert_int_equal(rc_os_read_children(*state, 11, UINT64_MAX, &children), RC_ERR_GONE);
}

static void an_unreadable_child_makes_the_sum_unknown(void **state)
{
    add_process(*state, 10, 1, 'S', 900);
    add_process(*state, 11, 10, 'S', 0);
    write_proc_file(*state, 11, "smaps_rollup", "Pss: 5 kB\n");
    rc_os_children children;
    assert_int_equal(rc_os_read_children(*state, 10, UINT64_MAX, &children), RC_OK);
    assert_false(children.own_bytes.valid);
}

static void a_real_fork_adds_only_what_is_its_own(void **state)
{
    (void)state;
    rc_os_children children;
    assert_int_equal(rc_os_read_children("", getpid(), UINT64_MAX, &children), RC_OK);
    assert_int_equal(children.count, 0);

    void *shared = take_memory(200 * RC_MIB);
    int ready[2];
    int done[2];
    assert_int_equal(pipe(ready) | pipe(done), 0);
    char byte = 0;
    int pid = fork();
    if (pid == 0) {
        take_memory(64 * RC_MIB);
        _exit(write(ready[1], &byte, 1) != 1 || read(done[0], &byte, 1) != 1);
    }
    assert_int_equal(read(ready[0], &byte, 1), 1);
    rc_status status = rc_os_read_children("", getpid(), UINT64_MAX, &children);
    assert_int_equal(write(done[1], &byte, 1), 1);
    assert_child_passed(pid);
    give_memory(shared, 200 * RC_MIB);
    assert_int_equal(status, RC_OK);
    assert_int_equal(children.count, 1);
    assert_near(children.own_bytes.value, 64 * RC_MIB, 8 * RC_MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ROOTED(shared_pages_count_once),
        ROOTED(an_unreadable_child_makes_the_sum_unknown),
        cmocka_unit_test(a_real_fork_adds_only_what_is_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
