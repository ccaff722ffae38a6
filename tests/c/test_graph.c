/* The graph code under the sanitizers. tests/python/test_graph.py checks it on random graphs. */
#include "support.h"

#include "graph/addresses.h"
#include "graph/cycles.h"
#include "graph/paths.h"
#include "graph/spans.h"

/* Every other edge is given late, to have them merged. */
static rc_graph build(uint32_t count, const rc_node (*edges)[2], size_t edge_count)
{
    rc_graph_builder builder = {0};
    for (rc_node node = 0; node < count; node++) {
        assert_true(rc_builder_next_node(&builder));
        for (size_t e = 0; e < edge_count; e += 2)
            assert_true(edges[e][0] != node || rc_builder_edge(&builder, edges[e][1]));
    }
    for (size_t e = 1; e < edge_count; e += 2)
        assert_true(rc_builder_late_edge(&builder, edges[e][0], edges[e][1]));
    rc_graph graph;
    assert_int_equal(rc_builder_finish(&builder, &graph), RC_OK);
    return graph;
}

static void owners_tell_names_groups_and_libraries_apart(void **state)
{
    (void)state;
    /* Roots 0 and 1 are named, 2 to 4 foreign; 11 is an anchor. */
    const rc_node edges[][2] = {{0, 5}, {5, 6}, {1, 6}, {6, 7},  {2, 7}, {2, 8},
                                {3, 8}, {4, 8}, {0, 9}, {11, 9}, {10, 5}};
    rc_graph graph = build(12, edges, RC_COUNT(edges));
    rc_owners owners;
    assert_int_equal(rc_owners_find(&graph, (rc_roots){2, 5, (rc_node[]){11}, 1, NULL, 0}, &owners),
                     RC_OK);
    rc_node members[RC_MOST_SHARERS];
    assert_int_equal(owners.of[5], RC_OWNER_FIRST_ROOT);
    assert_int_equal(rc_owners_members(&owners, owners.of[6], members), 2);
    assert_int_equal(rc_owners_members(&owners, owners.of[7], members), 3);
    assert_memory_equal(members, ((rc_node[]){0, 1, 2}), 3 * sizeof *members);
    assert_int_equal(owners.of[8], RC_OWNER_ANCHORED);
    assert_int_equal(owners.of[9], RC_OWNER_ANCHORED);
    assert_int_equal(owners.of[10], RC_OWNER_NONE);
    rc_owners_free(&owners);
    rc_graph_free(&graph);
}

static void one_name_shares_with_more_others_than_joins_are_remembered(void **state)
{
    (void)state;
    enum { ROOTS = 2000 };
    static rc_node edges[2 * ROOTS][2];
    for (size_t i = 0; i < RC_COUNT(edges); i++) { /* node ROOTS + n is held by roots 0 and n */
        edges[i][0] = i < ROOTS ? 0 : (rc_node)(i - ROOTS);
        edges[i][1] = (rc_node)(ROOTS + i % ROOTS);
    }
    rc_graph graph = build(2 * ROOTS, (const rc_node(*)[2])edges, RC_COUNT(edges));
    rc_owners owners;
    assert_int_equal(rc_owners_find(&graph, (rc_roots){.named = ROOTS, .count = ROOTS}, &owners),
                     RC_OK);
    for (rc_node root = 1; root < ROOTS; root++) {
        rc_node members[RC_MOST_SHARERS];
        assert_int_equal(rc_owners_members(&owners, owners.of[ROOTS + root], members), 2);
        assert_int_equal(members[1], root);
    }
    rc_owners_free(&owners);
    rc_graph_free(&graph);
}

static void no_named_path_leads_through_a_library(void **state)
{
    (void)state;
    const rc_node edges[][2] = {{0, 2}, {2, 3}, {1, 3}, {3, 4}};
    rc_graph graph = build(5, edges, RC_COUNT(edges));
    rc_array paths = {0};
    rc_roots roots = {.named = 1, .count = 2, .library = (rc_node[]){3}, .library_count = 1};
    assert_int_equal(rc_paths_find(&graph, roots, 4, 9, &paths), RC_OK);
    assert_int_equal(paths.count, 4);
    assert_memory_equal(paths.items, ((rc_node[]){1, 3, 4, RC_NO_NODE}), 4 * sizeof(rc_node));
    rc_array_free(&paths);
    rc_graph_free(&graph);
}

static void a_descent_stops_where_the_weight_divides(void **state)
{
    (void)state;
    const rc_node edges[][2] = {{0, 1}, {0, 2}, {2, 3}, {3, 4}, {3, 5}, {5, 0}};
    rc_graph graph = build(6, edges, RC_COUNT(edges));
    uint64_t weights[] = {0, 5, 0, 0, 50, 45};
    rc_forest forest;
    assert_int_equal(rc_forest_make(&graph, &forest), RC_OK);
    rc_forest_seed(&forest, 0);
    rc_forest_grow(&forest);
    rc_forest_total(&forest, weights);
    assert_int_equal(weights[0], 100);
    assert_int_equal(rc_forest_descend(&forest, weights, 0), 3);
    rc_forest_free(&forest);
    rc_graph_free(&graph);
}

static void a_ring_of_a_million_needs_no_recursion(void **state)
{
    (void)state;
    enum { COUNT = 1000000 };
    rc_graph_builder builder = {0};
    for (rc_node node = 0; node < COUNT; node++)
        assert_true(rc_builder_next_node(&builder) &&
                    rc_builder_edge(&builder, node + 1 < COUNT ? node + 1 : 1));
    rc_graph graph;
    assert_int_equal(rc_builder_finish(&builder, &graph), RC_OK);
    rc_knots knots;
    rc_array found = {0};
    assert_int_equal(rc_knots_find(&graph, (rc_node[]){0}, 1, false, &knots), RC_OK);
    assert_int_equal(knots.count, 1);
    assert_int_equal(knots.of[0], RC_NO_NODE);
    assert_int_equal(rc_knots_cycle(&knots, 7, &found), RC_OK);
    assert_int_equal(found.count, COUNT - 1);
    found.count = 0;
    assert_int_equal(
        rc_paths_find(&graph, (rc_roots){.named = 1, .count = 1}, COUNT - 1, 9, &found), RC_OK);
    assert_int_equal(found.count, COUNT + 1);
    rc_array_free(&found);
    rc_knots_free(&knots);
    rc_graph_free(&graph);
}

static void a_borrowed_buffer_counts_with_its_owner(void **state)
{
    (void)state;
    rc_span spans[] = {{100, 50, 0, RC_HOST_POOL, RC_SPAN_DESCRIBED, false},
                       {100, 50, 1, RC_HOST_POOL, RC_SPAN_OWNED, false},
                       {100, 50, 2, 0, RC_SPAN_DESCRIBED, false}};
    rc_graph_builder builder = {0};
    assert_int_equal(rc_spans_resolve(spans, RC_COUNT(spans), &builder), RC_OK);
    assert_true(spans[0].node == 1 && spans[0].bytes == 50 && spans[0].lent);
    assert_true(spans[1].node == 0 && spans[1].bytes == 0);
    assert_int_equal(spans[2].bytes, 50);
    assert_int_equal(builder.late.count, 1);
    rc_builder_free(&builder);
}

static void neighbouring_and_distant_addresses_are_told_apart(void **state)
{
    (void)state;
    static rc_addresses map;
    const uintptr_t strides[] = {16, 4096 + 16,
                                 (uintptr_t)RC_ADDRESS_RECENT << RC_ADDRESS_REGION_BITS};
    for (size_t s = 0; s < RC_COUNT(strides); s++) {
        for (rc_node node = 0; node < 600; node++) {
            assert_int_equal(rc_addresses_get(&map, 8 + node * strides[s]), RC_NO_NODE);
            assert_true(rc_addresses_set(&map, 8 + node * strides[s], node ? node : RC_NOT_A_NODE));
        }
        for (rc_node node = 0; node < 600; node++)
            assert_int_equal(rc_addresses_get(&map, 8 + node * strides[s]),
                             node ? node : RC_NOT_A_NODE);
        rc_addresses_free(&map);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(owners_tell_names_groups_and_libraries_apart),
        cmocka_unit_test(one_name_shares_with_more_others_than_joins_are_remembered),
        cmocka_unit_test(no_named_path_leads_through_a_library),
        cmocka_unit_test(a_descent_stops_where_the_weight_divides),
        cmocka_unit_test(a_ring_of_a_million_needs_no_recursion),
        cmocka_unit_test(a_borrowed_buffer_counts_with_its_owner),
        cmocka_unit_test(neighbouring_and_distant_addresses_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
