#include "support.h"

#include "os/linux/procfs.h"
#include "os/linux/stat.h"
#include "os/os.h"

#include <string.h>

static void fields_are_found_by_whole_key(void **state)
{
    (void)state;
    const char *text = "VmRSSx:\t1 kB\nVmRSS:\t    2064 kB\nThreads:\t7\ninactive_file 4096\n";
    assert_known(rc_procfs_field(text, "VmRSS"), 2064 * RC_KIB);
    assert_known(rc_procfs_field(text, "Threads"), 7);
    assert_known(rc_procfs_field(text, "inactive_file"), 4096);
    assert_false(rc_procfs_field(text, "active_file").valid);
    assert_false(rc_procfs_field(text, "VmHWM").valid);
}

static void damaged_numbers_are_unknown(void **state)
{
    (void)state;
    const char *texts[] = {"",
                           "A:",
                           "A: kB\n",
                           "A: 12",
                           "A: 12 k",
                           "A: -1 kB\n",
                           "A: 3 MB\n",
                           "A: 18446744073709551616\n",
                           "A: 18446744073709551615 kB\n"};
    for (size_t i = 0; i < RC_COUNT(texts); i++)
        assert_false(rc_procfs_field(texts[i], "A").valid);
    assert_false(rc_procfs_number("max\n").valid);
    assert_known(rc_procfs_number("18446744073709551615\n"), UINT64_MAX);
}

static void a_name_may_hold_anything(void **state)
{
    (void)state;
    rc_stat stat;
    const char *text = "9 (a) Z 1\n(b) S 42 9 9 0 -1 4 1 0 0 0 5 6 0 0 20 0 1 0 77 8192 300 1\n";
    assert_int_equal(rc_stat_parse(text, &stat), RC_OK);
    assert_int_equal(stat.state.parent, 42);
    assert_int_equal(stat.state.rough_resident_bytes, 300 * rc_os_page_bytes());
    assert_false(stat.thread_ended);
    assert_int_equal(rc_stat_parse("9 (a) S 42 9", &stat), RC_ERR_PARSE);
    assert_int_equal(rc_stat_parse("", &stat), RC_ERR_PARSE);
}

static void a_long_file_is_read_whole(void **state)
{
    char long_text[20000] = {0};
    memset(long_text, 'x', sizeof long_text - 1);
    write_file(*state, "long", long_text);
    rc_buffer text = {0};
    assert_int_equal(rc_procfs_read(&text, "%s/long", (char *)*state), RC_OK);
    assert_string_equal(text.data, long_text);
    assert_int_equal(rc_procfs_read(&text, "%s/absent", (char *)*state), RC_ERR_GONE);
    assert_int_equal(text.length, 0);
    assert_int_equal(rc_procfs_read(&text, "%s", long_text), RC_ERR_LIMIT);
    rc_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_are_found_by_whole_key),
        cmocka_unit_test(damaged_numbers_are_unknown),
        cmocka_unit_test(a_name_may_hold_anything),
        ROOTED(a_long_file_is_read_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
