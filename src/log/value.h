/* What a row of a log is made of, and how the log's functions say what went wrong. */
#ifndef RC_LOG_VALUE_H
#define RC_LOG_VALUE_H

#include "base/buffer.h"

#include <string.h>

typedef enum {
    RC_DATUM_NONE, /* an empty cell, or null */
    RC_DATUM_FLAG,
    RC_DATUM_INTEGER,
    RC_DATUM_REAL,
    RC_DATUM_TEXT, /* UTF-8; a byte that is not becomes U+FFFD */
    RC_DATUM_JSON  /* a list, an object or a long integer, which the caller has spelt on one line */
} rc_datum_kind;

/* Borrows its text. */
typedef struct {
    rc_datum_kind kind;
    union {
        bool flag;
        int64_t integer;
        double real;
        struct {
            const char *text;
            size_t length;
        };
    };
} rc_datum;

typedef struct {
    const char *name;
    rc_datum value;
} rc_entry;

#define RC_NO_DATUM ((rc_datum){.kind = RC_DATUM_NONE})

static inline rc_datum rc_datum_flag(bool flag)
{
    return (rc_datum){.kind = RC_DATUM_FLAG, .flag = flag};
}

static inline rc_datum rc_datum_integer(int64_t integer)
{
    return (rc_datum){.kind = RC_DATUM_INTEGER, .integer = integer};
}

static inline rc_datum rc_datum_reading(rc_reading reading)
{
    return reading.valid ? rc_datum_integer((int64_t)reading.value) : RC_NO_DATUM;
}

/* Written with the fewest digits that read back as the same number. */
static inline rc_datum rc_datum_real(double real)
{
    return (rc_datum){.kind = RC_DATUM_REAL, .real = real};
}

/* For a measured figure, whose further digits mean nothing. */
rc_datum rc_datum_rounded(double real, int decimals);

/* The `time` column: seconds since 1970 in UTC, to the millisecond. */
rc_datum rc_datum_now(void);

static inline rc_datum rc_datum_text(const char *text)
{
    return text ? (rc_datum){.kind = RC_DATUM_TEXT, .text = text, .length = strlen(text)}
                : RC_NO_DATUM;
}

/* Filled when a call fails. Every function accepts NULL in its place. */
typedef struct {
    int error;       /* the errno, or 0 if the system was not the cause */
    char text[1024]; /* what failed, why, and the cure; it may hold any bytes of a name */
} rc_problem;

/* Each fills `problem` and returns the status. The second adds the system's words for `error`. */
rc_status rc_problem_set(rc_problem *problem, rc_status status, const char *format, ...)
    RC_PRINTF(3, 4);
rc_status rc_problem_from_errno(rc_problem *problem, int error, const char *verb, const char *path);

#endif
