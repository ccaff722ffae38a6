/* Each scenario writes its result out, to be compared with that of a round with no failure. */
#include "famine.h"

#include "graph/addresses.h"
#include "graph/cycles.h"
#include "graph/paths.h"
#include "graph/spans.h"

enum { NODES = 200, ROOTS = 20 };

static const rc_roots roots = {.named = ROOTS - 2, .count = ROOTS};

static void write_numbers(rc_buffer *out, const uint32_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        rc_buffer_printf(out, "%u ", numbers[i]);
}

/* Large enough for every array and table to grow: each root has a tree of its own, the trees of
 * neighbours meet, and the last hundred nodes are a ring. */
static rc_status build(rc_graph *graph)
{
    rc_graph_builder builder = {0};
    bool ok = true;
    for (rc_node node = 0; ok && node < NODES; node++) {
        rc_node next = node < NODES / 2 ? node + ROOTS : NODES / 2 + (node + 1) % (NODES / 2);
        ok = rc_builder_next_node(&builder) && rc_builder_edge(&builder, next) &&
             (node >= NODES / 2 || rc_builder_late_edge(&builder, node, next + 1));
    }
    rc_span spans[] = {{100, 50, 30, RC_HOST_POOL, RC_SPAN_VIEW, false},
                       {100, 50, 70, RC_HOST_POOL, RC_SPAN_OWNED, false}};
    rc_status status = ok ? rc_spans_resolve(spans, RC_COUNT(spans), &builder) : RC_ERR_NOMEM;
    if (status == RC_OK)
        status = rc_builder_finish(&builder, graph);
    rc_builder_free(&builder);
    return status;
}

static rc_status write_owners(const rc_graph *graph, rc_buffer *out)
{
    rc_owners owners;
    rc_status status = rc_owners_find(graph, roots, &owners);
    for (rc_node node = 0; status == RC_OK && node < NODES; node++) {
        rc_node members[RC_MOST_SHARERS];
        write_numbers(out, members, rc_owners_members(&owners, owners.of[node], members));
    }
    rc_owners_free(&owners);
    return status;
}

static rc_status write_routes(const rc_graph *graph, rc_buffer *out)
{
    rc_knots knots;
    rc_array nodes = {0};
    rc_status status = rc_knots_find(graph, (rc_node[]){0}, 1, false, &knots);
    if (status == RC_OK)
        status = rc_knots_cycle(&knots, NODES - 1, &nodes);
    if (status == RC_OK)
        status = rc_paths_find(graph, roots, NODES - 1, 9, &nodes);
    write_numbers(out, nodes.items, nodes.count);
    rc_array_free(&nodes);
    rc_knots_free(&knots);
    return status;
}

static rc_status write_graph(rc_buffer *out)
{
    rc_graph graph = {0};
    rc_status status = build(&graph);
    if (status == RC_OK)
        status = write_owners(&graph, out);
    if (status == RC_OK)
        status = write_routes(&graph, out);
    rc_graph_free(&graph);
    return status == RC_OK ? rc_buffer_status(out) : status;
}

static void owners_cycles_and_paths_are_right_or_refused(void **state)
{
    (void)state;
    assert_whole_or_refused(write_graph);
}

static void a_map_of_addresses_keeps_what_it_took(void **state)
{
    (void)state;
    static const uintptr_t addresses[] = {32, 48, 1 << 12, 1 << 24, (1 << 24) + 16, 1 << 30};
    static rc_addresses map;
    while (next_famine()) {
        bool taken[RC_COUNT(addresses)];
        starve();
        for (rc_node i = 0; i < RC_COUNT(addresses); i++)
            taken[i] = rc_addresses_set(&map, addresses[i], i);
        feed();
        for (rc_node i = 0; i < RC_COUNT(addresses); i++) {
            assert_true(taken[i] || went_hungry());
            assert_int_equal(rc_addresses_get(&map, addresses[i]), taken[i] ? i : RC_NO_NODE);
        }
        rc_addresses_free(&map);
    }
}

int starve_graphs(void)
{
    const struct CMUnitTest tests[] = {
        STARVED(owners_cycles_and_paths_are_right_or_refused),
        STARVED(a_map_of_addresses_keeps_what_it_took),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
