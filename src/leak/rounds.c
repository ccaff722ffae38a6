#include "leak/rounds.h"

#include <string.h>

/* A round can clear a gauge if it has this many calls, or a few that cost this much. */
#define FULL_CALLS 512
#define FULL_COST_NS 40000000
#define FEWEST_FULL_CALLS 3

/* Past FEWEST_CALLS, time runs out, and a leak is left to take no more than PATIENCE_BYTES. */
#define FEWEST_CALLS 12
#define PATIENCE_BYTES (512 * RC_MIB)

#define WAITING_DIVISOR 6
#define MOST_OVERTIME 3
#define SWING_FACTOR 8
#define EVEN_WITHIN 0.05

/* Two still rounds clear a gauge. A fall counts half, since it may hide a rise. */
enum { CALM_IF_FALLEN = 1, CALM_IF_STILL = 2, CALM_ENOUGH = 4 };

/* A gauge has moved in a round from `least` on, or `per_call` for each call if that is more. A
 * verdict takes `proof` over the recent rounds. malloc counts its per-thread caches as in use,
 * and the last two gauges move by whole arenas and huge pages. */
static const struct {
    uint64_t least;
    double per_call;
    uint64_t proof;
} noise[RC_GAUGE_COUNT] = {
    [RC_GAUGE_GPU] = {1, 0, 1},
    [RC_GAUGE_OBJECTS] = {2, 1.0 / 256, 8},
    [RC_GAUGE_HEAP] = {RC_KIB, 4, 48 * RC_KIB},
    [RC_GAUGE_RESIDENT] = {256 * RC_KIB, 512, 8 * RC_MIB},
    [RC_GAUGE_MAPPED] = {256 * RC_KIB, 1024, 16 * RC_MIB},
};

/* 1 if the gauge rose in the round, -1 if it fell, and 0 within its noise. */
static int direction(const rc_round *round, rc_gauge gauge)
{
    uint64_t scaled = (uint64_t)(noise[gauge].per_call * (double)round->calls);
    int64_t least = (int64_t)rc_max(noise[gauge].least, scaled);
    return (round->change[gauge] >= least) - (round->change[gauge] <= -least);
}

static double rate(const rc_round *round, rc_gauge gauge)
{
    return (double)round->change[gauge] / (double)round->calls;
}

uint64_t rc_rounds_cost_ns(uint64_t elapsed_ns, uint64_t cpu_ns)
{
    return rc_max(rc_min(cpu_ns, elapsed_ns), elapsed_ns / WAITING_DIVISOR);
}

/* How many more calls like the latest would use `left` up, when they used `used`. */
static uint64_t calls_within(const rc_rounds *rounds, uint64_t left, uint64_t used)
{
    double calls = (double)left / (double)rc_max(used, 1) * (double)rounds->recent[0].calls;
    return calls < (double)UINT32_MAX ? (uint64_t)calls : UINT32_MAX;
}

static uint64_t calls_that_fit(const rc_rounds *rounds, uint64_t most_bytes)
{
    uint64_t calls = UINT32_MAX;
    for (rc_gauge gauge = 0; gauge < RC_GAUGE_COUNT; gauge++) {
        if (gauge == RC_GAUGE_OBJECTS || !rounds->risen[gauge])
            continue;
        uint64_t room =
            gauge == RC_GAUGE_GPU ? rounds->budget.gpu_bytes : rounds->budget.host_bytes;
        uint64_t left = rc_excess(rc_min(room, most_bytes), rounds->risen[gauge]);
        calls =
            rc_min(calls, calls_within(rounds, left, (uint64_t)rounds->recent[0].change[gauge]));
    }
    return calls;
}

static uint64_t calls_left(const rc_rounds *rounds)
{
    uint64_t left_ns = rc_excess(rounds->budget.cost_ns, rounds->cost_ns);
    uint64_t patience = rc_min(calls_within(rounds, left_ns, rounds->recent[0].cost_ns),
                               calls_that_fit(rounds, PATIENCE_BYTES));
    patience = rc_max(patience, rc_excess(FEWEST_CALLS, rounds->calls));
    uint64_t allowed = rc_excess(rounds->budget.calls, rounds->calls);
    return rc_min(rc_min(patience, allowed), calls_that_fit(rounds, UINT64_MAX));
}

/* A round much shorter than those before would show little but noise. */
static uint64_t shortest_round(const rc_rounds *rounds)
{
    return rounds->calls / 4 + 1;
}

bool rc_rounds_is_closing(const rc_rounds *rounds)
{
    return rounds->count >= RC_RECENT_ROUNDS - 1 && calls_left(rounds) < shortest_round(rounds);
}

void rc_rounds_add(rc_rounds *rounds, uint64_t calls, uint64_t cost_ns, const rc_gauges *before,
                   const rc_gauges *after)
{
    rounds->overtime += rc_rounds_is_closing(rounds);
    rounds->count++;
    rounds->calls += calls;
    rounds->cost_ns += cost_ns;
    rc_round *round = rounds->recent;
    memmove(round + 1, round, (RC_RECENT_ROUNDS - 1) * sizeof *round);
    *round = (rc_round){.calls = calls, .cost_ns = cost_ns};
    bool full = calls >= FULL_CALLS || (calls >= FEWEST_FULL_CALLS && cost_ns >= FULL_COST_NS);
    for (rc_gauge gauge = 0; gauge < RC_GAUGE_COUNT; gauge++) {
        if (before->of[gauge].valid && after->of[gauge].valid)
            round->change[gauge] = (int64_t)(after->of[gauge].value - before->of[gauge].value);
        int way = direction(round, gauge);
        rounds->risen[gauge] = way > 0 ? rounds->risen[gauge] + (uint64_t)round->change[gauge] : 0;
        if (way > 0)
            continue;
        if (way < 0)
            rounds->fallen[gauge] = rc_max(rounds->fallen[gauge], (uint64_t)-round->change[gauge]);
        rounds->calm[gauge] += way < 0 ? CALM_IF_FALLEN : CALM_IF_STILL;
        rounds->cleared[gauge] |= full && rounds->calm[gauge] >= CALM_ENOUGH;
    }
}

static bool is_even(const rc_rounds *rounds, rc_gauge gauge, size_t count, double mean)
{
    for (size_t i = 0; i < count; i++) {
        double own = rate(&rounds->recent[i], gauge);
        if (own < mean * (1 - EVEN_WITHIN) || own > mean * (1 + EVEN_WITHIN))
            return false;
    }
    return true;
}

double rc_rounds_leak(const rc_rounds *rounds, rc_gauge gauge)
{
    rc_round all = {0};
    for (size_t i = 0; i < RC_RECENT_ROUNDS; i++) {
        const rc_round *round = &rounds->recent[i];
        bool rose = round->calls == 1 ? round->change[gauge] > 0 : direction(round, gauge) > 0;
        if (!rounds->overtime || !rose)
            return 0;
        all.calls += round->calls;
        all.change[gauge] += round->change[gauge];
    }
    /* A container grows in steps, so even a leak's rate wavers. A cache's falls away. */
    bool undiminished = rate(&rounds->recent[0], gauge) >= rate(&all, gauge) / 2;
    bool proven = rounds->risen[gauge] >= noise[gauge].proof;
    /* What has fallen may rise as far by chance, but hardly in step with the calls. */
    bool no_swing = rounds->risen[gauge] / SWING_FACTOR >= rounds->fallen[gauge] ||
                    is_even(rounds, gauge, RC_RECENT_ROUNDS, rate(&all, gauge));
    return undiminished && proven && no_swing ? rate(&all, gauge) : 0;
}

static bool has_verdict(const rc_rounds *rounds)
{
    bool clean = true;
    for (rc_gauge gauge = 0; gauge < RC_GAUGE_COUNT; gauge++) {
        /* Chance can give a few rises in a row, so an uneven one has to last all the overtime. */
        double latest = rate(rounds->recent, gauge);
        size_t telling = RC_RECENT_ROUNDS - (rounds->count <= RC_RECENT_ROUNDS); /* not the first */
        if (rc_rounds_leak(rounds, gauge) > 0 && is_even(rounds, gauge, telling, latest))
            return true;
        clean &= rounds->cleared[gauge];
    }
    return clean || rounds->overtime >= MOST_OVERTIME;
}

uint64_t rc_rounds_next_calls(const rc_rounds *rounds)
{
    if (rounds->count == 0)
        return 1; /* it shows what a call costs, and whether many would fit */
    if (has_verdict(rounds))
        return 0;
    const rc_round *last = rounds->recent;
    uint64_t full = calls_within(rounds, FULL_COST_NS + FULL_COST_NS / 2, last->cost_ns);
    uint64_t wanted = rc_max(2 * last->calls, rc_min(rc_max(full, FEWEST_FULL_CALLS), FULL_CALLS));
    return rc_max(rc_min(wanted, calls_left(rounds)), shortest_round(rounds));
}
