/* What the tests of scopes share. */
#ifndef RC_TESTS_SCOPES_H
#define RC_TESTS_SCOPES_H

#include "support.h"

#include "meter/scope.h"
#include "os/dialect.h"

/* Beyond the kernel's tolerance: the sanitizers take some memory of their own. */
#define SLACK_BYTES (2 * RC_MIB)

static inline rc_scope *begin(void)
{
    rc_scope *scope;
    assert_int_equal(rc_scope_begin(&scope), RC_OK);
    return scope;
}

static inline rc_host_usage end(rc_scope *scope)
{
    rc_measurement measured;
    assert_int_equal(rc_scope_end(scope, &measured), RC_OK);
    assert_true(measured.host.valid);
    return measured.host;
}

static inline void assert_peak(rc_host_usage host, uint64_t bytes)
{
    uint64_t slack_bytes = host.tolerance_bytes + SLACK_BYTES;
    assert_true(host.exact || rc_os_peak_is_lifelong);
    assert_in_range(host.peak_bytes, host.exact ? rc_excess(bytes, slack_bytes) : 0,
                    bytes + slack_bytes);
}

#endif
