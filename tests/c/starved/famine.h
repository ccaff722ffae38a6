/* Failing each allocation of a scenario in turn:
 *
 *     while (next_famine()) {
 *         starve();
 *         rc_status status = ...;
 *         if (fed_and_succeeded(status))
 *             ... check the result ...
 *     }
 *
 * The first round has no failure. Then the nth allocation fails, for each n that is reached: once,
 * and then together with all that follow it. Starting a thread and listing a folder allocate too.
 */
#ifndef RC_TESTS_FAMINE_H
#define RC_TESTS_FAMINE_H

#include "support.h"

/* False after the last round. It checks that no round left a file open. */
bool next_famine(void);

/* Allocations are counted, and may fail, only between these two, on any thread and in any fork. */
void starve(void);
void feed(void);

/* Whether one has failed in this round. */
bool went_hungry(void);

/* Feeds, and checks that `status` is RC_OK, or else RC_ERR_NOMEM with a cause. */
bool fed_and_succeeded(rc_status status);

/* A test with a folder of its own, which names the round in which it failed. */
int end_famine(void **state);
#define STARVED(test) cmocka_unit_test_setup_teardown(test, make_root, end_famine)

/* Runs a scenario whose result is text. It must fail, or give the text of the first round. */
void assert_whole_or_refused(rc_status (*write)(rc_buffer *out));

/* The path of a file in a test's folder, and what it holds. Each lasts until its next call. */
const char *path_in(void **state, const char *name);
const char *content_of(const char *path);

/* The tests of each part, which return how many failed. */
int starve_command(void);
int starve_gpus(void);
int starve_graphs(void);
int starve_logs(void);
int starve_meter(void);
int starve_processes(void);
int starve_slow_commands(void); /* only with the argument --slow */
int starve_store(void);
int starve_text(void);

#endif
