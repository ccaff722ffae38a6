/* The states of macOS that can be had only by pretending. */
#include "support.h"

#include "meter/tree.h"
#include "os/files.h"
#include "os/guard.h"
#include "os/os.h"
#include "os/processes.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define SPIKE_BYTES (64 * RC_MIB)

static int reset(void **state)
{
    sim = (sim_settings){0};
    return 0;
}

/* What the library decides of the counter lasts, so each case has a process of its own. */
static int measure_spike(void *expects_exact)
{
    rc_scope *scope;
    rc_measurement measured;
    spike(2 * SPIKE_BYTES);
    if (rc_scope_begin(&scope) != RC_OK)
        return 1;
    spike(SPIKE_BYTES);
    if (rc_scope_end(scope, &measured) != RC_OK || !measured.host.valid)
        return 2;
    if (measured.host.peak_bytes > SPIKE_BYTES + 4 * RC_MIB)
        return 3; /* the earlier spike leaked in */
    if (expects_exact && measured.host.peak_bytes < SPIKE_BYTES - 4 * RC_MIB)
        return 4;
    return measured.host.exact == (expects_exact != NULL) ? 0 : 5;
}

static void a_peak_is_exact_only_if_the_restart_passes_its_trial(void **state)
{
    assert_child_passed(start_fork(measure_spike, &sim));
    for (sim.counter = SIM_REFUSES; sim.counter <= SIM_KEEPS_NO_PEAK; sim.counter++)
        assert_child_passed(start_fork(measure_spike, NULL));
}

static int restart_twice(void *unused)
{
    rc_os_memory memory;
    uint64_t ceiling_bytes;
    spike(SPIKE_BYTES);
    if (rc_os_restart_peak(&memory, &ceiling_bytes) != RC_OK ||
        memory.peak_bytes.value < memory.resident_bytes.value + SPIKE_BYTES / 2)
        return 1;
    for (int i = 0; i < 10; i++) /* until the footprint rests, and the counter says 0 */
        if (rc_os_restart_peak(&memory, &ceiling_bytes) != RC_OK ||
            memory.peak_bytes.value - memory.resident_bytes.value > RC_MIB)
            return 2;
    return 0;
}

static void the_trial_loses_no_peak_and_a_counter_of_zero_is_not_shown(void **state)
{
    assert_child_passed(start_fork(restart_twice, NULL));
}

static int compare_cpu_times(void *unused)
{
    while (rc_os_cpu_ns() < 200000000)
        continue;
    rc_process_state self;
    uint64_t truth_ns = rc_os_cpu_ns();
    return rc_os_process_look(getpid(), &self) != RC_OK || self.cpu_ns < truth_ns / 2 ||
           self.cpu_ns > truth_ns * 2;
}

static void ticks_become_nanoseconds_natively_and_under_rosetta(void **state)
{
    assert_child_passed(start_fork(compare_cpu_times, NULL));
    sim.translated = true;
    assert_child_passed(start_fork(compare_cpu_times, NULL));
}

#define assert_strings(read, expected)                                                             \
    do {                                                                                           \
        rc_buffer got = {0};                                                                       \
        assert_int_equal(read(getpid(), &got), RC_OK);                                             \
        assert_int_equal(got.length, sizeof(expected) - 1);                                        \
        assert_memory_equal(rc_buffer_text(&got), expected, sizeof(expected));                     \
        rc_buffer_free(&got);                                                                      \
    } while (0)

#define assert_parsed(block, words, variables)                                                     \
    do {                                                                                           \
        sim.arguments = block;                                                                     \
        sim.argument_bytes = sizeof(block) - 1;                                                    \
        assert_strings(rc_os_process_arguments, words);                                            \
        assert_strings(rc_os_process_environment, variables);                                      \
    } while (0)

static void arguments_are_told_from_the_environment(void **state)
{
    assert_parsed("\3\0\0\0/bin/x\0\0x\0\0b c\0A=1\0B=\0\0\0ptr_munge=\0", "x\0\0b c\0",
                  "A=1\0B=\0");
    assert_parsed("\2\0\0\0/bin/xy\0x\0\0A=1\0", "x\0\0", "A=1\0"); /* no padding */
    assert_parsed("\1\0\0\0/bin/x\0\0x\0", "x\0", "");              /* a hidden environment */
    assert_parsed("\1\0\0\0/bin/x\0\0x\0A=1\0B=cut", "x\0", "A=1\0");
    assert_parsed("\177\0\0\0/bin/x\0\0x\0cut", "x\0", "");
    assert_parsed("\1\0\0\0/bin/x\0\0\0\0", "", "");
}

static void arguments_that_are_cut_anywhere_end_in_a_nul(void **state)
{
    static const char block[] = "\2\0\0\0/x\0\0x\0y\0A=1\0";
    rc_buffer got = {0};
    sim.arguments = block;
    for (sim.argument_bytes = 0; sim.argument_bytes < sizeof block; sim.argument_bytes++) {
        bool has_path = sim.argument_bytes >= sizeof(int) + sizeof "/x";
        assert_int_equal(rc_os_process_arguments(getpid(), &got), has_path ? RC_OK : RC_ERR_PARSE);
        assert_true(got.length == 0 || got.data[got.length - 1] == '\0');
    }
    rc_buffer_free(&got);
}

static int wait_for_end(void *ends)
{
    close(((int *)ends)[1]);
    return (int)read(((int *)ends)[0], &(char){0}, 1);
}

static void another_users_child_is_in_the_tree_with_nothing_known(void **state)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    sim.stranger = start_fork(wait_for_end, ends);
    rc_process_state found;
    assert_int_equal(rc_os_process_look(sim.stranger, &found), RC_OK);
    assert_int_equal(found.parent, getpid());
    assert_true(found.may_have_had_child);
    assert_false(rc_os_process_is_users(sim.stranger));
    assert_false(rc_os_held_bytes(sim.stranger).valid);
    rc_process child = rc_os_process_follow(&found);
    assert_int_equal(rc_os_process_memory(&child, &(rc_process_memory){0}), RC_ERR_DENIED);
    assert_int_equal(rc_os_process_arguments(sim.stranger, &(rc_buffer){0}), RC_ERR_DENIED);
    assert_int_equal(rc_os_process_end(&child, true), RC_ERR_DENIED);
    assert_int_equal(rc_tree_start(&(rc_tree){0}, sim.stranger, false), RC_ERR_DENIED);
    rc_os_children children;
    assert_int_equal(rc_os_read_children("", getpid(), UINT64_MAX, &children), RC_OK);
    assert_int_equal(children.count, 1);
    assert_false(children.own_bytes.valid);
    close(ends[0]);
    close(ends[1]);
    assert_child_passed(sim.stranger);
}

static void a_long_list_of_processes_is_whole(void **state)
{
    sim.extra_pids = 5000;
    rc_array pids = {0};
    assert_int_equal(rc_os_processes_list(&pids), RC_OK);
    size_t extra = 0;
    for (size_t i = 0; i < pids.count; i++) {
        assert_true(((int64_t *)pids.items)[i] > 0);
        extra += ((int64_t *)pids.items)[i] == INT32_MAX;
    }
    assert_int_equal(extra, sim.extra_pids);
    rc_array_free(&pids);
}

/* Or rollback would take them for zeros, and miss a change. */
static void compressed_pages_are_resident(void **state)
{
    sim.compresses = true;
    rc_os_pages *reader;
    assert_int_equal(rc_os_pages_open(&reader), RC_OK);
    bool resident = false;
    uint64_t page = (uintptr_t)&resident / rc_os_page_bytes();
    assert_int_equal(rc_os_pages_read(reader, page, 1, &resident), RC_OK);
    assert_true(resident);
    rc_os_pages_close(reader);
}

static void a_full_sync_may_be_lacking_but_must_not_fail(void **state)
{
    sim.full_sync_error = ENOTSUP;
    assert_int_equal(rc_os_folder_sync("."), RC_OK);
    sim.full_sync_error = EIO;
    assert_int_equal(rc_os_folder_sync("."), RC_ERR_IO);
    assert_int_equal(rc_os_file_error(), EIO);
}

#define AFRESH(test) cmocka_unit_test_setup(test, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        AFRESH(a_peak_is_exact_only_if_the_restart_passes_its_trial),
        AFRESH(the_trial_loses_no_peak_and_a_counter_of_zero_is_not_shown),
        AFRESH(ticks_become_nanoseconds_natively_and_under_rosetta),
        AFRESH(arguments_are_told_from_the_environment),
        AFRESH(arguments_that_are_cut_anywhere_end_in_a_nul),
        AFRESH(another_users_child_is_in_the_tree_with_nothing_known),
        AFRESH(a_long_list_of_processes_is_whole),
        AFRESH(compressed_pages_are_resident),
        AFRESH(a_full_sync_may_be_lacking_but_must_not_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
