#include "support.h"

#include "os/linux/mappings.h"
#include "os/os.h"

#include <fcntl.h>
#include <unistd.h>

static void add_mapping(rc_buffer *text, const char *access, const char *path, int anonymous_kib)
{
    rc_buffer_printf(text,
                     "7f00-7f80 %s 00000000 00:04 2     %s\nSize: 64 kB\nRss:    16 kB\n"
                     "Pss: 8 kB\nPss_Dirty: 4 kB\nAnonymous: %d kB\nVmFlags: rd wr\n",
                     access, path, anonymous_kib);
}

static void each_mapping_counts_as_its_kind(void **state)
{
    const uint64_t rounds = 50; /* so that lines straddle the reads */
    rc_buffer text = {0};
    for (uint64_t i = 0; i < rounds; i++) {
        add_mapping(&text, "rw-p", "[heap]", 16);
        add_mapping(&text, "rw-p", "/dev/shm/copied on writing", 4);
        add_mapping(&text, "rw-s", "/data/dev/shm/Rss: 99 kB", 0);
        add_mapping(&text, "rw-s", "/dev/zero (deleted)", 0);
        add_mapping(&text, "r--s", "/memfd:a (deleted)", 0);
    }
    write_file(*state, "smaps", rc_buffer_text(&text));
    rc_buffer_truncate(&text, 0);
    rc_buffer_printf(&text, "%s/smaps", (const char *)*state);
    int fd = open(rc_buffer_text(&text), O_RDONLY);
    rc_buffer_free(&text);
    rc_mappings sum = {0};
    assert_int_equal(rc_mappings_read(fd, &sum), RC_OK);
    assert_int_equal(sum.bytes[RC_PAGES_ANONYMOUS], rounds * 20 * RC_KIB);
    assert_int_equal(sum.bytes[RC_PAGES_FILE], rounds * 28 * RC_KIB);
    assert_int_equal(sum.bytes[RC_PAGES_SHARED], rounds * 32 * RC_KIB);
    assert_int_equal(sum.share_bytes, rounds * 40 * RC_KIB);
    assert_int_equal(rc_mappings_read(fd, &sum), RC_ERR_GONE); /* as empty as a zombie's */
    if (fd >= 0)
        close(fd);
}

static void real_memory_is_found(void **state)
{
    (void)state;
    rc_mappings before;
    rc_mappings after;
    assert_int_equal(rc_mappings_add_up(rc_os_pid(), &before), RC_OK);
    void *memory = take_memory(64 * RC_MIB);
    assert_int_equal(rc_mappings_add_up(rc_os_pid(), &after), RC_OK);
    give_memory(memory, 64 * RC_MIB);
    assert_near(after.bytes[RC_PAGES_ANONYMOUS] - before.bytes[RC_PAGES_ANONYMOUS], 64 * RC_MIB,
                8 * RC_MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ROOTED(each_mapping_counts_as_its_kind),
        cmocka_unit_test(real_memory_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
