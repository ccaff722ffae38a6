/* The verdict on made-up functions, and the gauges of this process. */
#include "support.h"

#include "leak/rounds.h"
#include "os/use.h"

#define SECOND ((uint64_t)1000000000)
#define MICROSECOND ((uint64_t)1000)

typedef struct {
    rc_gauge gauge;
    uint64_t per_call;
    uint64_t until; /* the call at which it stops growing; 0 for never */
    uint64_t cost_ns;
    uint64_t noise;
    uint64_t room_bytes;
} subject;

static rc_gauges level(const subject *function, uint64_t calls, uint64_t seed)
{
    rc_gauges now = {0};
    uint64_t grown =
        function->per_call * (function->until ? rc_min(calls, function->until) : calls);
    uint64_t mixed = (calls + seed * 7919) * 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U >> 32;
    now.of[function->gauge] = rc_known(RC_GIB + grown + mixed % (function->noise + 1));
    return now;
}

static rc_rounds judge(subject function, uint64_t seed)
{
    uint64_t room = function.room_bytes ? function.room_bytes : UINT64_MAX;
    rc_rounds rounds = {.budget = {10000, 5 * SECOND, UINT64_MAX, UINT64_MAX}};
    *(function.gauge == RC_GAUGE_GPU ? &rounds.budget.gpu_bytes : &rounds.budget.host_bytes) = room;
    for (uint64_t calls = 0; (calls = rc_rounds_next_calls(&rounds));) {
        rc_gauges before = level(&function, rounds.calls, seed);
        rc_gauges after = level(&function, rounds.calls + calls, seed);
        rc_rounds_add(&rounds, calls, calls * function.cost_ns, &before, &after);
        assert_in_range(rounds.count, 1, 20);
    }
    return rounds;
}

static bool leaks(subject function, uint64_t seed)
{
    rc_rounds rounds = judge(function, seed);
    return rc_rounds_leak(&rounds, function.gauge) > 0;
}

static void a_still_function_passes_in_few_calls(void **state)
{
    (void)state;
    assert_int_equal(judge((subject){.cost_ns = MICROSECOND}, 0).calls, 513);
    assert_int_equal(judge((subject){.cost_ns = 10 * SECOND}, 0).calls, 4);
}

static void the_smallest_leaks_are_found(void **state)
{
    (void)state;
    static const uint64_t least[RC_GAUGE_COUNT] = {1, 1, 8, 1024, 2048};
    for (rc_gauge gauge = 0; gauge < RC_GAUGE_COUNT; gauge++)
        assert_true(leaks((subject){gauge, least[gauge], .cost_ns = MICROSECOND}, 0));
    assert_true(leaks((subject){RC_GAUGE_OBJECTS, 1, .cost_ns = 10 * SECOND}, 0));
}

static void a_cache_passes_if_it_fills_within_the_budget(void **state)
{
    (void)state;
    for (uint64_t size = 1; size <= 10000; size += 37)
        assert_false(leaks((subject){RC_GAUGE_HEAP, 1000, size, MICROSECOND, 0, 0}, 0));
    for (uint64_t size = 1; size <= 10; size++)
        assert_false(leaks((subject){RC_GAUGE_GPU, 100 * RC_MIB, size, SECOND, 0, 0}, 0));
}

static void noise_is_no_leak_and_hides_none(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        assert_false(leaks((subject){RC_GAUGE_HEAP, 0, 0, MICROSECOND, 256 * RC_KIB, 0}, seed));
        assert_false(leaks((subject){RC_GAUGE_HEAP, 0, 0, MICROSECOND, 4 * RC_MIB, 0}, ~seed));
        assert_false(leaks((subject){RC_GAUGE_HEAP, 0, 0, SECOND, 32 * RC_KIB, 0}, seed));
        assert_false(leaks((subject){RC_GAUGE_RESIDENT, 0, 0, SECOND, 4 * RC_MIB, 0}, seed));
        assert_true(leaks((subject){RC_GAUGE_HEAP, 100, 0, MICROSECOND, 32 * RC_KIB, 0}, seed));
    }
}

static void a_large_leak_is_stopped_within_its_room(void **state)
{
    (void)state;
    for (uint64_t size = RC_MIB; size <= 64 * RC_MIB; size *= 2) {
        rc_rounds rounds = judge((subject){RC_GAUGE_GPU, size, 0, MICROSECOND, 0, 256 * RC_MIB}, 0);
        assert_true(rc_rounds_leak(&rounds, RC_GAUGE_GPU) == (double)size);
        assert_in_range(rounds.calls * size, 0, 512 * RC_MIB);
    }
}

static void waiting_costs_less_than_working(void **state)
{
    (void)state;
    assert_int_equal(rc_rounds_cost_ns(600, 0), 100);
    assert_int_equal(rc_rounds_cost_ns(600, 200), 200);
    assert_int_equal(rc_rounds_cost_ns(600, 1200), 600);
}

static void rates_are_described(void **state)
{
    (void)state;
    rc_buffer text = {0};
    rc_rounds rounds = judge((subject){RC_GAUGE_HEAP, 96, .cost_ns = MICROSECOND}, 0);
    rc_rounds_describe(&rounds, &text);
    rc_leak_add_bytes(&text, 20 * RC_KIB);
    rc_leak_add_bytes(&text, RC_MIB - 1);
    assert_string_equal(rc_buffer_text(&text), "C heap +96 B+20 KiB+1.0 MiB");
    rc_buffer_free(&text);
}

static void the_gauges_follow_a_mapping(void **state)
{
    (void)state;
    rc_os_use before;
    rc_os_use after;
    rc_os_read_use(&before);
    void *memory = take_memory(64 * RC_MIB);
    rc_os_read_use(&after);
    give_memory(memory, 64 * RC_MIB);
    assert_near(after.anonymous_bytes.value - before.anonymous_bytes.value, 64 * RC_MIB,
                8 * RC_MIB);
    assert_true(after.mapped_bytes.value >= before.mapped_bytes.value + 64 * RC_MIB);
}

static void a_gauge_that_is_unknown_at_either_end_has_not_moved(void **state)
{
    (void)state;
    const rc_gauges unknown = {0};
    const rc_gauges known = {.of[RC_GAUGE_HEAP] = rc_known(RC_GIB)};
    rc_rounds rounds = {0};
    rc_rounds_add(&rounds, 1, SECOND, &unknown, &known);
    rc_rounds_add(&rounds, 1, SECOND, &known, &unknown);
    assert_int_equal(rounds.recent[0].change[RC_GAUGE_HEAP], 0);
    assert_int_equal(rounds.recent[1].change[RC_GAUGE_HEAP], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_still_function_passes_in_few_calls),
        cmocka_unit_test(the_smallest_leaks_are_found),
        cmocka_unit_test(a_cache_passes_if_it_fills_within_the_budget),
        cmocka_unit_test(noise_is_no_leak_and_hides_none),
        cmocka_unit_test(a_large_leak_is_stopped_within_its_room),
        cmocka_unit_test(waiting_costs_less_than_working),
        cmocka_unit_test(rates_are_described),
        cmocka_unit_test(the_gauges_follow_a_mapping),
        cmocka_unit_test(a_gauge_that_is_unknown_at_either_end_has_not_moved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
