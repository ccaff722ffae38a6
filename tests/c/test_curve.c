#include "support.h"

#include "meter/curve.h"

#include <math.h>

static void a_long_series_keeps_its_spike_its_dip_and_its_mean(void **state)
{
    (void)state;
    rc_curve curve = {0};
    for (int i = 1; i <= 100000; i++) {
        double value = 100 + 800 * (i == 31415) - 800 * (i == 71828);
        assert_int_equal(rc_curve_add(&curve, i * 6.0, 6, value), RC_OK);
    }
    assert_in_range(curve.points.count, RC_CURVE_MOST_POINTS / 2, RC_CURVE_MOST_POINTS);
    rc_curve_thin(&curve, 10);
    assert_in_range(curve.points.count, 5, 10);
    const rc_curve_point *points = curve.points.items;
    int found = 0;
    for (size_t i = 0; i < curve.points.count; i++) {
        bool has_spike = fabs(points[i].seconds - 31415 * 6) <= curve.stretch_seconds / 2;
        bool has_dip = fabs(points[i].seconds - 71828 * 6) <= curve.stretch_seconds / 2;
        assert_true(points[i].high == (has_spike ? 900 : 100));
        assert_true(points[i].low == (has_dip ? -700 : 100));
        found += has_spike + has_dip;
    }
    assert_int_equal(found, 2);
    assert_true(fabs(curve.whole.mean - 100) < 1e-6);
    rc_curve_free(&curve);
}

static void a_mean_is_weighted_by_time(void **state)
{
    (void)state;
    rc_curve curve = {0};
    rc_curve_add(&curve, 9, 9, 100);
    rc_curve_add(&curve, 10, 1, 0);
    rc_curve_add(&curve, 0, 0, 50); /* out of order, and over no time */
    assert_true(fabs(curve.whole.mean - 90) < 1e-3);
    assert_int_equal(curve.points.count, 2);
    rc_curve_thin(&curve, 0);
    assert_int_equal(curve.points.count, 1);
    rc_curve_free(&curve);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_series_keeps_its_spike_its_dip_and_its_mean),
        cmocka_unit_test(a_mean_is_weighted_by_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
