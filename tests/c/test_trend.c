#include "support.h"

#include "meter/trend.h"

#include <math.h>

#define MIB ((double)RC_MIB)

/* A shape gives MiB for a share of the run, 0 to 1. `knob` varies it. */
typedef double (*shape)(double at, double knob);

static uint64_t seed;

static double chance(void)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (double)(seed >> 11) / (double)((uint64_t)1 << 53);
}

/* Sampled unevenly, with a start from nothing and a fall at the end, as real programs have. */
static rc_trend_verdict judge(shape size, double knob, double seconds, int samples)
{
    rc_trend trend = {0};
    rc_trend_add(&trend, 1000, RC_MIB);
    for (int i = 1; i < samples; i++) {
        double at = (i + chance() / 2) / samples;
        rc_trend_add(&trend, 1000 + at * seconds, (uint64_t)((300 + size(at, knob)) * MIB));
    }
    rc_trend_add(&trend, 1000 + seconds, 100 * RC_MIB);
    return rc_trend_judge(&trend);
}

static double tooth(double at, double teeth)
{
    return fmod(at * teeth, 1);
}

/* Each of these leaks 100 MiB in a whole run's time. */

static double noisy_leak(double at, double noise)
{
    return 100 * at + noise * chance();
}

static double leak_in_steps(double at, double steps)
{
    return 100 * floor(at * steps) / steps;
}

static double leak_after_warm_up(double at, double until)
{
    return 100 * at + 2000 * fmin(at / until, 1);
}

static double late_leak(double at, double from)
{
    return 100 * fmax(at - from, 0);
}

static double leak_under_teeth(double at, double teeth)
{
    return 100 * at + 40 * tooth(at, teeth);
}

static double leak_under_bursts(double at, double bursts)
{
    return 100 * at + 1000 * (tooth(at, bursts) > 0.5);
}

static double leak_with_a_spike(double at, double when)
{
    return 100 * at + 3000 * (fabs(at - when) < 0.02);
}

static double leak_with_a_step(double at, double when)
{
    return 100 * at + 1000 * (at > when);
}

/* None of these leaks. */

static double noise(double at, double size)
{
    (void)at;
    return size * chance();
}

static double ramp(double at, double until)
{
    return 500 * fmin(at / until, 1);
}

static double easing(double at, double constant)
{
    return 500 * (1 - exp(-at / constant));
}

static double sawtooth(double at, double teeth)
{
    return 200 * tooth(at, teeth);
}

static double waves(double at, double count)
{
    return 100 * sin(at * count * 6.2832);
}

static double one_step(double at, double when)
{
    return 500 * (at > when);
}

static double shrinking(double at, double size)
{
    return size * (1 - at);
}

typedef struct {
    const char *name;
    shape size;
    double least_knob;
    double most_knob;
} family;

/* Returns how many of the family's runs, short and long, were misjudged. */
static int misjudged(const family *runs, bool leaks)
{
    static const struct {
        double seconds;
        int samples;
    } lengths[] = {{6, 60}, {10, 100}, {60, 600}, {7 * 86400, 5000}};
    int wrong = 0;
    for (int i = 0; i < 200; i++) {
        double knob = runs->least_knob + chance() * (runs->most_knob - runs->least_knob);
        double seconds = lengths[i % 4].seconds;
        rc_trend_verdict verdict = judge(runs->size, knob, seconds, lengths[i % 4].samples);
        double share = verdict.bytes_per_second * seconds / (100 * MIB);
        if ((verdict.shape == RC_TREND_GROWING) == leaks && (!leaks || fabs(share - 1) < 0.3))
            continue;
        if (wrong++ < 3)
            print_message("%s, %g over %g s: %s at %g of the rate\n", runs->name, knob, seconds,
                          rc_trend_name(verdict.shape), share);
    }
    return wrong;
}

static void leaks_are_found_with_their_rate(void **state)
{
    (void)state;
    static const family leaks[] = {
        {"noisy", noisy_leak, 0, 20},
        {"steps", leak_in_steps, 6, 40},
        {"after a warm-up", leak_after_warm_up, 0.01, 0.45},
        {"late", late_leak, 0, 0.61},
        {"under teeth", leak_under_teeth, 5, 12},
        {"under bursts", leak_under_bursts, 8, 14},
        {"with a spike", leak_with_a_spike, 0.05, 0.95},
        {"with a step", leak_with_a_step, 0.05, 0.95},
    };
    int wrong = 0;
    for (size_t i = 0; i < RC_COUNT(leaks); i++)
        wrong += misjudged(&leaks[i], true);
    assert_int_equal(wrong, 0);
}

static void healthy_runs_raise_no_alarm(void **state)
{
    (void)state;
    static const family healthy[] = {
        {"noise", noise, 0, 500},         {"ramp", ramp, 0.01, 0.8}, {"easing", easing, 0.01, 0.45},
        {"sawtooth", sawtooth, 1.5, 15},  {"waves", waves, 1.5, 15}, {"one step", one_step, 0, 1},
        {"shrinking", shrinking, 0, 500},
    };
    int wrong = 0;
    for (size_t i = 0; i < RC_COUNT(healthy); i++)
        wrong += misjudged(&healthy[i], false);
    assert_int_equal(wrong, 0);
}

static void shapes_have_their_names(void **state)
{
    (void)state;
    assert_string_equal(rc_trend_name(judge(noise, 0.5, 10, 100).shape), "flat");
    assert_string_equal(rc_trend_name(judge(ramp, 0.4, 10, 100).shape), "levelled");
    assert_string_equal(rc_trend_name(judge(sawtooth, 5, 10, 100).shape), "sawtooth");
    assert_string_equal(rc_trend_name(judge(noisy_leak, 0, 4.9, 100).shape), "too-short");
    assert_string_equal(rc_trend_name(judge(noisy_leak, 0, 100, 4).shape), "too-short");
    assert_int_equal(rc_trend_judge(&(rc_trend){0}).shape, RC_TREND_TOO_SHORT);
}

static void the_time_left_counts_from_before_the_final_fall(void **state)
{
    (void)state;
    rc_trend_verdict verdict = judge(noisy_leak, 0, 100, 1000);
    assert_in_range(rc_trend_seconds_left(&verdict, rc_known(1400 * RC_MIB)).value, 990, 1010);
    assert_known(rc_trend_seconds_left(&verdict, rc_known(RC_MIB)), 0);
    assert_false(rc_trend_seconds_left(&verdict, RC_UNKNOWN).valid);
    verdict = judge(ramp, 0.3, 100, 1000);
    assert_false(rc_trend_seconds_left(&verdict, rc_known(RC_GIB)).valid);
}

static void a_creep_that_harms_no_job_is_no_leak(void **state)
{
    (void)state;
    rc_trend trend = {0};
    for (uint64_t hour = 0; hour < 168; hour++)
        rc_trend_add(&trend, 3600.0 * (double)hour, 64 * RC_GIB + hour * RC_MIB);
    assert_int_equal(rc_trend_judge(&trend).shape, RC_TREND_FLAT);
}

static void times_that_make_no_sense_are_ignored(void **state)
{
    (void)state;
    rc_trend trend = {0};
    rc_trend_add(&trend, NAN, 1);
    for (uint64_t second = 0; second < 20; second++) {
        rc_trend_add(&trend, (double)second, second * RC_MIB);
        rc_trend_add(&trend, -1, 0);
        rc_trend_add(&trend, INFINITY, 0);
    }
    assert_near((uint64_t)rc_trend_judge(&trend).bytes_per_second, RC_MIB, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leaks_are_found_with_their_rate),
        cmocka_unit_test(healthy_runs_raise_no_alarm),
        cmocka_unit_test(shapes_have_their_names),
        cmocka_unit_test(the_time_left_counts_from_before_the_final_fall),
        cmocka_unit_test(a_creep_that_harms_no_job_is_no_leak),
        cmocka_unit_test(times_that_make_no_sense_are_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
