/* What is remembered of a card's samples, when the driver fails to answer some. */
#include "support.h"

#include "meter/tally.h"

#include <string.h>

enum { PID = 100 };

static rc_gpu_tally tally;

static int start(void **state)
{
    (void)state;
    memset(&tally, 0, sizeof tally);
    return 0;
}

static void sample(rc_reading bytes, rc_reading busy_percent)
{
    rc_cards cards = {.count = 1, .ids_are_ours = true};
    rc_member member = {.process.state.pid = PID};
    rc_card_user user = {.pid = PID, .bytes = bytes};
    cards.views[0] =
        (rc_card_view){.load.busy_percent = busy_percent, .users = {&user, 1, 1}, .has_list = true};
    rc_gpu_tally_add(&tally, &cards, &(rc_tree){.members = {&member, 1, 1}}, 1);
}

static void the_mean_load_is_of_known_samples_while_memory_was_held(void **state)
{
    (void)state;
    sample(rc_known(0), rc_known(10));
    sample(rc_known(5), RC_UNKNOWN);
    assert_false(rc_mean_read(tally.cards[0].busy_percent).valid);
    sample(rc_known(5), rc_known(90));
    sample(rc_known(5), rc_known(81));
    assert_known(rc_mean_read(tally.cards[0].busy_percent), 86);
}

static void after_a_gap_a_peak_of_nothing_is_unknown(void **state)
{
    (void)state;
    sample(rc_known(0), RC_UNKNOWN);
    assert_known(rc_gpu_tally_peak(&tally), 0);
    sample(RC_UNKNOWN, RC_UNKNOWN);
    sample(rc_known(0), RC_UNKNOWN);
    assert_false(rc_gpu_tally_peak(&tally).valid);
    sample(rc_known(5), RC_UNKNOWN);
    sample(rc_known(0), RC_UNKNOWN);
    assert_known(rc_gpu_tally_peak(&tally), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_mean_load_is_of_known_samples_while_memory_was_held, start),
        cmocka_unit_test_setup(after_a_gap_a_peak_of_nothing_is_unknown, start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
