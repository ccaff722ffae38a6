#include "support.h"

#include "os/os.h"

#define V2_MOUNT "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"

static rc_os_limit read_with(const char *root, const char *cgroup, const char *mounts)
{
    write_file(root, "proc/meminfo", "MemTotal: 16384 kB\nMemFree: 1 kB\nMemAvailable: 8192 kB\n");
    write_file(root, "proc/self/cgroup", cgroup);
    write_file(root, "proc/self/mountinfo", mounts);
    rc_os_limit limit;
    rc_os_read_limit(root, &limit);
    return limit;
}

static void without_proc_nothing_is_known(void **state)
{
    rc_os_limit limit;
    rc_os_read_limit(*state, &limit);
    assert_false(limit.limit_bytes.valid);
    assert_false(limit.available_bytes.valid);
}

static void without_a_limit_the_machine_counts(void **state)
{
    write_file(*state, "sys/fs/cgroup/a/memory.max", "max\n");
    rc_os_limit limit = read_with(*state, "0::/a\n", V2_MOUNT);
    assert_known(limit.limit_bytes, 16 * RC_MIB);
    assert_known(limit.available_bytes, 8 * RC_MIB);
    assert_false(limit.from_cgroup);
}

static void an_ancestor_may_be_tightest(void **state)
{
    write_file(*state, "sys/fs/cgroup/job/step/task/memory.max", "max\n");
    write_file(*state, "sys/fs/cgroup/job/step/memory.max", "5000\n");
    write_file(*state, "sys/fs/cgroup/job/step/memory.current", "1000\n");
    write_file(*state, "sys/fs/cgroup/job/memory.max", "4000\n");
    write_file(*state, "sys/fs/cgroup/job/memory.current", "3500\n");
    write_file(*state, "sys/fs/cgroup/job/memory.stat", "active_file 9\ninactive_file 2000\n");
    rc_os_limit limit = read_with(*state, "0::/job/step/task\n", V2_MOUNT);
    assert_known(limit.limit_bytes, 4000);
    assert_known(limit.available_bytes, 2509);
    assert_true(limit.from_cgroup);
}

static void a_namespace_has_its_limit_at_the_top(void **state)
{
    write_file(*state, "sys/fs/cgroup/memory.max", "7000\n");
    rc_os_limit limit = read_with(*state, "0::/\n", V2_MOUNT);
    assert_known(limit.limit_bytes, 7000);
    assert_false(limit.available_bytes.valid); /* its usage can't be read */
}

static void version_1_wins_on_a_hybrid_host(void **state)
{
    write_file(*state, "sys/fs/cgroup/memory.max", "1\n");
    write_file(*state, "my cg/memory.limit_in_bytes", "9223372036854771712\n");
    write_file(*state, "my cg/memory.usage_in_bytes", "1000\n");
    write_file(*state, "my cg/memory.stat",
               "hierarchical_memory_limit 6000\ntotal_inactive_file 400\n");
    rc_os_limit limit =
        read_with(*state, "5:cpu:/x\n4:blkio,memory:/docker/ab\n0::/\n",
                  V2_MOUNT "31 1 0:27 / /cpu rw - cgroup cgroup rw,cpu\n"
                           "32 1 0:28 /docker/a /no rw - cgroup c rw,memory\n"
                           "33 1 0:28 /docker/ab /my\\040cg rw - cgroup c rw,memory\n");
    assert_known(limit.limit_bytes, 6000);
    assert_known(limit.available_bytes, 5400);
}

static void damaged_files_leave_the_machines_figures(void **state)
{
    const char *cgroups[] = {"", ":", "0:", "0::", "\n\n", "0::/a"};
    const char *mounts[] = {"", "1 2 3", "1 2 3 / /x -", "1 2 3 / \\ - cgroup2 ", V2_MOUNT};
    for (size_t c = 0; c < RC_COUNT(cgroups); c++)
        for (size_t m = 0; m < RC_COUNT(mounts); m++)
            assert_known(read_with(*state, cgroups[c], mounts[m]).limit_bytes, 16 * RC_MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ROOTED(without_proc_nothing_is_known),   ROOTED(without_a_limit_the_machine_counts),
        ROOTED(an_ancestor_may_be_tightest),     ROOTED(a_namespace_has_its_limit_at_the_top),
        ROOTED(version_1_wins_on_a_hybrid_host), ROOTED(damaged_files_leave_the_machines_figures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
