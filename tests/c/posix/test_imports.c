#include "support.h"

#include "os/os.h"

#include <unistd.h>

static int stand_in(void)
{
    return -7;
}

static void redirect_and_restore(const char *path, const char *name)
{
    assert_int_equal(rc_os_redirect_import(name, "getppid", (rc_os_function)stand_in), RC_ERR_GONE);
    assert_null(rc_os_library_find(path));
    int (*call)(void) =
        (int (*)(void))rc_os_library_symbol(rc_os_library_load(path), "call_import");
    assert_int_equal(rc_os_redirect_import(name, "getppi", (rc_os_function)stand_in),
                     RC_ERR_UNSUPPORTED);

    assert_int_equal(rc_os_redirect_import(name, "getppid", (rc_os_function)stand_in), RC_OK);
    assert_int_equal(call(), -7);
    assert_true(getppid() >= 0); /* other libraries are left alone */
    assert_int_equal(rc_os_redirect_import(name, "getppid", (rc_os_function)getppid), RC_OK);
    assert_int_equal(call(), getppid());
}

static void each_layout_of_an_import_is_found(void **state)
{
    (void)state;
    redirect_and_restore(IMPORTERS "/libimporter_lazy.so", "libimporter_lazy.so");
    redirect_and_restore(IMPORTERS "/libimporter_sealed.so", "libimporter_sealed.so");
    redirect_and_restore(IMPORTERS "/libimporter_direct.so", "libimporter_direct.so");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_layout_of_an_import_is_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
