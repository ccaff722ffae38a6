/* What the tests of logs share. */
#ifndef RC_TESTS_LOGS_H
#define RC_TESTS_LOGS_H

#include "support.h"

#include "log/log.h"
#include "os/files.h"

#include <stdio.h>

#define ROW(...) (rc_entry[]){__VA_ARGS__}, RC_COUNT(((rc_entry[]){__VA_ARGS__}))
#define NUMBER(name, value) {name, rc_datum_integer(value)}

static char path[512];

static inline rc_writer *open_in(void **state, const char *name)
{
    (void)snprintf(path, sizeof path, "%s/%s", (char *)*state, name);
    rc_writer *writer;
    assert_int_equal(rc_writer_open(path, (rc_writer_options){0}, &writer, NULL), RC_OK);
    return writer;
}

static inline void assert_holds(const char *expected)
{
    rc_buffer text = {0};
    assert_int_equal(rc_os_path_read(path, RC_MIB, &text), RC_OK);
    assert_string_equal(rc_buffer_text(&text), expected);
    rc_buffer_free(&text);
}

#endif
