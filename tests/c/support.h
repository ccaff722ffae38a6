/* What the C tests share. posix/support.c and windows/support.c each fulfil it. */
#ifndef RC_TESTS_SUPPORT_H
#define RC_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"

#define assert_known(reading, expected)                                                            \
    do {                                                                                           \
        rc_reading checked = (reading);                                                            \
        assert_true(checked.valid);                                                                \
        assert_int_equal(checked.value, (expected));                                               \
    } while (0)

#define assert_near(value, expected, tolerance)                                                    \
    assert_in_range((value), rc_excess((expected), (tolerance)), (expected) + (tolerance))

/* Fixtures for a folder that stands in for the root of the file system. *state is its path. */
int make_root(void **state);
int remove_root(void **state);
#define ROOTED(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

/* Writes a file under it, making the folders on the way. */
void write_file(const char *root, const char *path, const char *text);

/* Makes that much memory resident, past the allocator and so past a sanitizer's shadow. */
void *take_memory(uint64_t bytes);
void give_memory(void *memory, uint64_t bytes);

static inline void spike(uint64_t bytes)
{
    give_memory(take_memory(bytes), bytes);
}

/* Where there is fork(), runs `body` in a child that exits with what it returns. */
extern const bool has_fork;
int start_fork(int (*body)(void *), void *argument);

/* Waits for a child, and checks that it exited with 0. */
void assert_child_passed(int pid);

#endif
