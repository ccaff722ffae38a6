#include "scopes.h"

#include "meter/pages.h"
#include "os/use.h"

#include <stdlib.h>
#include <windows.h>

static void only_a_new_high_is_exact(void **state)
{
    (void)state;
    rc_scope *outer = begin();
    rc_scope *first = begin();
    spike(200 * RC_MIB);
    rc_host_usage high = end(first);
    assert_true(high.exact);
    assert_peak(high, 200 * RC_MIB);

    rc_scope *second = begin();
    void *memory = take_memory(60 * RC_MIB);
    Sleep(500);
    give_memory(memory, 60 * RC_MIB);
    rc_host_usage lower = end(second);
    assert_false(lower.exact);
    assert_near(lower.peak_bytes, 60 * RC_MIB, 8 * RC_MIB);
    assert_true(end(outer).exact);
}

static void a_high_between_scopes_belongs_to_neither(void **state)
{
    (void)state;
    end(begin());
    spike(300 * RC_MIB);
    rc_host_usage after = end(begin());
    assert_false(after.exact);
    assert_true(after.peak_bytes < 8 * RC_MIB);
}

static void pages_are_resident_once_touched(void **state)
{
    (void)state;
    char *memory = VirtualAlloc(NULL, 32 * RC_MIB, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    memset(memory + RC_MIB, 1, 3 * RC_MIB);
    rc_os_pages *reader;
    assert_int_equal(rc_os_pages_open(&reader), RC_OK);
    uint64_t bytes = rc_pages_count(reader, NULL, (uintptr_t)memory, 32 * RC_MIB);
    assert_in_range(bytes, 3 * RC_MIB, 6 * RC_MIB); /* Wine may be given huge pages */
    rc_os_pages_close(reader);
    give_memory(memory, 32 * RC_MIB);
}

static void the_heap_is_counted(void **state)
{
    (void)state;
    rc_os_use before;
    rc_os_use after;
    rc_os_read_use(&before);
    void *volatile block = malloc(100 * RC_KIB);
    rc_os_read_use(&after);
    free(block);
    assert_true(after.heap_bytes.valid);
    assert_near(after.heap_bytes.value - before.heap_bytes.value, 100 * RC_KIB, RC_KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_new_high_is_exact),
        cmocka_unit_test(a_high_between_scopes_belongs_to_neither),
        cmocka_unit_test(pages_are_resident_once_touched),
        cmocka_unit_test(the_heap_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
