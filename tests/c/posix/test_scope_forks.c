#include "scopes.h"

#include "os/os.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void a_fork_measures_itself(void **state)
{
    (void)state;
    rc_scope *inherited = begin();
    spike(100 * RC_MIB);
    int pid = fork();
    if (pid == 0) {
        rc_scope *own = begin();
        spike(300 * RC_MIB);
        rc_host_usage host = end(own);
        _exit(!host.exact || host.peak_bytes < 290 * RC_MIB || end(inherited).exact);
    }
    assert_child_passed(pid);
    assert_peak(end(inherited), 100 * RC_MIB);
}

static void an_inherited_scope_counts_only_the_forks_cpu_time(void **state)
{
    (void)state;
    spike(100 * RC_MIB); /* so that the parent's clock is ahead of the fork's */
    rc_scope *inherited = begin();
    int pid = fork();
    if (pid == 0) {
        rc_measurement measured;
        _exit(rc_scope_end(inherited, &measured) != RC_OK ||
              measured.cpu_seconds > (double)rc_os_cpu_ns() / 1e9);
    }
    assert_child_passed(pid);
    end(inherited);
}

static void a_file_that_took_our_descriptor_is_not_written(void **state)
{
    (void)state;
    end(begin());
    char path[] = "/tmp/reclaim-test-XXXXXX";
    int file = mkstemp(path);
    if (file < 0)
        abort();
    unlink(path);
    for (int fd = 3; fd < 32; fd++)
        if (fcntl(fd, F_GETFD) == FD_CLOEXEC)
            dup2(file, fd);
    rc_scope *scope = begin();
    spike(16 * RC_MIB);
    assert_peak(end(scope), 16 * RC_MIB);
    struct stat info;
    assert_int_equal(fstat(file, &info), 0);
    assert_int_equal(info.st_size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fork_measures_itself),
        cmocka_unit_test(an_inherited_scope_counts_only_the_forks_cpu_time),
        cmocka_unit_test(a_file_that_took_our_descriptor_is_not_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
