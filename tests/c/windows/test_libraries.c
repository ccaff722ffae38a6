#include "support.h"

#include "gpu/allocator.h"
#include "gpu/torch_hook.h"
#include "os/job.h"
#include "os/os.h"
#include "os/windows/win32.h"

static void *load_beside_us(const char *name)
{
    rc_buffer path = {0};
    assert_int_equal(rc_os_own_path(&path), RC_OK);
    rc_buffer_truncate(&path, rc_os_folder_length(path.data));
    rc_buffer_add(&path, name);
    void *library = rc_os_library_load(path.data);
    rc_buffer_free(&path);
    return library;
}

/* The test runs in the folder that holds it and the stand-ins. */
static void a_library_is_not_taken_from_the_working_folder(void **state)
{
    (void)state;
    rc_path_info info;
    assert_int_equal(rc_os_path_info("c10.dll", &info), RC_OK);
    assert_null(rc_os_library_load("c10.dll"));
    assert_null(rc_os_library_load(".\\c10.dll"));
    assert_null(rc_os_library_load("%NO_SUCH_VARIABLE%\\..\\c10.dll"));
    assert_null(rc_os_library_find("c10.dll"));
    assert_non_null(rc_os_library_load("version.dll"));
}

static void pytorchs_allocations_are_heard_and_passed_on(void **state)
{
    (void)state;
    assert_int_equal(rc_torch_hook_install(true), RC_ERR_GONE);
    void (*allocate)(int64_t) =
        (void (*)(int64_t))rc_os_library_symbol(load_beside_us("c10_cuda.dll"), "allocate");
    int64_t (*reported_bytes)(void) =
        (int64_t (*)(void))rc_os_library_symbol(rc_os_library_find("c10.dll"), "reported_bytes");
    assert_int_equal(rc_os_redirect_import("c10_cuda.dll", "?report", NULL), RC_ERR_UNSUPPORTED);
    assert_int_equal(rc_torch_hook_install(true), RC_OK);

    allocate(5 * RC_GIB);
    allocate(-4 * (int64_t)RC_GIB);
    rc_allocator_counters counters = {.live_bytes = RC_GIB,
                                      .held_bytes = rc_known(RC_GIB),
                                      .traffic_bytes = rc_known(9 * RC_GIB)};
    rc_allocator_report(RC_SOURCE_HOOKED, 1, rc_allocator_take_ticket(1), &counters);
    rc_allocator_stretch found[RC_MAX_GPUS];
    assert_int_equal(rc_allocator_drain(found), 1 << 1);
    assert_int_equal(found[1].live_peak.seen_bytes, 5 * RC_GIB);
    assert_true(rc_highwater_exact(found[1].live_peak, 0));

    rc_torch_hook_remove();
    allocate(7 * RC_GIB);
    assert_int_equal(rc_allocator_hook_state(), RC_HOOK_ABSENT);
    assert_int_equal(reported_bytes(), 8 * RC_GIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_library_is_not_taken_from_the_working_folder),
        cmocka_unit_test(pytorchs_allocations_are_heard_and_passed_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
