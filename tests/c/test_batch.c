/* The search against exhaustive knowledge, over thousands of made-up steps. */
#include "support.h"

#include "guard/batch.h"

#include <stdio.h>

#define ROOM (3.6 * (double)RC_GIB)
#define DEVICE (4.0 * (double)RC_GIB)

typedef struct {
    double floor; /* the optimizer's own peak, which hides small batches */
    double fixed;
    double linear;
    double square;
    uint64_t stair;
    double traffic; /* for each sample */
    double device;
} step;

static double peak_of(const step *of, uint64_t size)
{
    uint64_t stair = rc_max(of->stair, 1);
    uint64_t stairs = (size + stair - 1) / stair;
    double n = (double)(stairs * stair);
    double bytes = of->fixed + of->linear * n + of->square * n * n;
    return bytes > of->floor ? bytes : of->floor;
}

static bool fits(const step *of, uint64_t size)
{
    return peak_of(of, size) <= (of->device < ROOM ? of->device : ROOM);
}

static uint64_t largest(const step *of, uint64_t multiple)
{
    uint64_t size = 0;
    for (uint64_t stride = RC_BATCH_LARGEST; stride; stride /= 2)
        size += fits(of, (size + stride) * multiple) ? stride : 0;
    return size * multiple;
}

static rc_batch_search search_for(const step *of, uint64_t maximum, uint64_t multiple)
{
    rc_batch_search search;
    assert_int_equal(rc_batch_begin(maximum, multiple, &search), RC_OK);
    for (uint64_t size; (size = rc_batch_next(&search));) {
        assert_int_equal(size % multiple, 0);
        assert_true(!maximum || size <= maximum);
        double peak = peak_of(of, size);
        rc_batch_probe probe = {size, peak <= of->device ? rc_known((uint64_t)peak) : RC_UNKNOWN,
                                (uint64_t)ROOM, (uint64_t)(of->traffic * (double)size)};
        rc_batch_report(&search, &probe);
    }
    return search;
}

static void check(step of, unsigned most_probes)
{
    for (uint64_t multiple = 1; multiple <= 8; multiple += 7) {
        rc_batch_search search = search_for(&of, 0, multiple);
        uint64_t found = search.low * multiple;
        uint64_t best = largest(&of, multiple);
        if (found > best || found * 100 < best * 95 || search.probes > most_probes)
            fail_msg("%llu of %llu in %u probes: %g %g %g %g %llu", (unsigned long long)found,
                     (unsigned long long)best, search.probes, of.floor, of.fixed, of.linear,
                     of.square, (unsigned long long)of.stair);
        assert_int_equal(rc_batch_outcome_of(&search),
                         best ? RC_BATCH_FOUND : RC_BATCH_NOTHING_FITS);
    }
}

/* From millions of samples that fit, down to none. */
#define LEAST_COST 1000
#define MOST_COST (8 * RC_GIB)

static void a_straight_line_takes_six_probes_at_most(void **state)
{
    (void)state;
    const double fixed[] = {0, 1e6, 2e7, 3e8, 1.5e9};
    for (uint64_t cost = LEAST_COST; cost < MOST_COST; cost += cost / 20) {
        for (size_t i = 0; i < RC_COUNT(fixed); i++) {
            check((step){.fixed = fixed[i], .linear = (double)cost, .device = DEVICE}, 6);
            check((step){.fixed = fixed[i], .linear = (double)cost, .device = ROOM}, 6);
        }
        for (uint64_t weights = RC_MIB; weights <= 64 * RC_MIB; weights *= 4) {
            double w = (double)weights; /* Adam's step takes five times the weights */
            check((step){.floor = 5 * w,
                         .fixed = 3 * w,
                         .linear = (double)cost,
                         .traffic = 3 * (double)cost,
                         .device = DEVICE},
                  6);
        }
    }
}

static void other_shapes_take_twenty_at_most(void **state)
{
    (void)state;
    for (uint64_t whole = LEAST_COST; whole < MOST_COST; whole += whole / 20) {
        double cost = (double)whole;
        check((step){.fixed = 0.98 * ROOM, .linear = cost, .device = DEVICE}, 20);
        check((step){.floor = 0.7 * ROOM, .fixed = 1e9, .linear = cost, .device = DEVICE}, 20);
        check((step){.square = cost / 1000, .device = DEVICE}, 20);
        check((step){.fixed = 1e8, .linear = cost, .square = cost / 50, .device = DEVICE}, 20);
        check((step){.linear = cost, .device = 0.8 * ROOM}, 20); /* it fragments */
        for (uint64_t stair = 4; stair <= 4096; stair *= 4)
            check((step){.fixed = 1e7, .linear = cost, .stair = stair, .device = DEVICE}, 20);
    }
}

static void a_maximum_is_never_passed(void **state)
{
    (void)state;
    rc_batch_search search = search_for(&(step){.linear = 1e6, .device = DEVICE}, 100, 8);
    assert_int_equal(search.low * 8, 96);
    assert_int_equal(rc_batch_outcome_of(&search), RC_BATCH_AT_MAXIMUM);
    search = search_for(&(step){.linear = 1e6, .device = DEVICE}, 1, 1);
    assert_int_equal(search.low, 1);
    assert_int_equal(rc_batch_begin(7, 8, &search), RC_ERR_INVALID);
    assert_int_equal(rc_batch_begin(0, 0, &search), RC_ERR_INVALID);
}

static void a_step_that_ignores_the_size_is_recognised(void **state)
{
    (void)state;
    rc_batch_search search = search_for(&(step){.fixed = 1e9, .device = DEVICE}, 0, 1);
    assert_int_equal(rc_batch_outcome_of(&search), RC_BATCH_IGNORED);
    assert_in_range(search.probes, 2, 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_straight_line_takes_six_probes_at_most),
        cmocka_unit_test(other_shapes_take_twenty_at_most),
        cmocka_unit_test(a_maximum_is_never_passed),
        cmocka_unit_test(a_step_that_ignores_the_size_is_recognised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
