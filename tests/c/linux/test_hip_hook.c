/* The allocator hook, on stand-ins for the libraries of PyTorch's ROCm build. */
#include "support.h"

#include "gpu/allocator.h"
#include "gpu/torch_hook.h"
#include "os/os.h"

enum { CPU = 0, CUDA = 1, HIP = 6, GPU = 2 };

static void the_hook_hears_either_name_for_the_device(void **state)
{
    (void)state;
    assert_int_equal(rc_torch_hook_install(true), RC_ERR_GONE);
    void *library = rc_os_library_load(HIP_LIBRARY);
    assert_non_null(library);
    void (*take)(int, int, size_t) =
        (void (*)(int, int, size_t))rc_os_library_symbol(library, "spike");
    assert_int_equal(rc_torch_hook_install(true), RC_OK);

    rc_allocator_counters counters = {.held_bytes = rc_known(0), .traffic_bytes = rc_known(0)};
    static const int types[] = {HIP, CUDA};
    for (size_t i = 0; i < RC_COUNT(types); i++) {
        take(CPU, GPU, 9000);
        take(types[i], GPU, 500 - i);
        counters.traffic_bytes.value += 2 * (500 - i);
        rc_allocator_ticket ticket = rc_allocator_take_ticket(GPU);
        assert_int_equal(rc_allocator_report(RC_SOURCE_HOOKED, GPU, ticket, &counters), RC_OK);
        rc_allocator_stretch found[RC_MAX_GPUS];
        assert_int_equal(rc_allocator_drain(found), 1 << GPU);
        assert_int_equal(found[GPU].live_peak.seen_bytes, 500 - i);
        assert_true(rc_highwater_exact(found[GPU].live_peak, 0));
    }
    assert_int_equal(((int (*)(void))rc_os_library_symbol(library, "count_reports"))(), 8);
    rc_torch_hook_remove();
    assert_int_equal(rc_allocator_hook_state(), RC_HOOK_ABSENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hook_hears_either_name_for_the_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
