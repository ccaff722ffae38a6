/* The executable's output. Each call is one write, so the lines of ranks don't mix. */
#ifndef RC_CLI_SAY_H
#define RC_CLI_SAY_H

#include "text/sheet.h"

/* A line on standard error, after "reclaim: ". Control characters are spelt out. */
void rc_say(const char *format, ...) RC_PRINTF(1, 2);

/* Says so, and returns true, if memory has run out since it last did. It allocates nothing, and
 * every function here calls it. */
bool rc_say_shortage(void);

/* Writes the sheet to standard error, and frees it. */
void rc_say_sheet(rc_sheet *sheet);

/* Writes to standard output, and frees `text`. Returns a status to exit with: a reader that has
 * gone is no failure, and any other is reported. */
int rc_print(rc_buffer *text);

/* The same, for one of many writes. False: there is no point in another, and *status is set. */
bool rc_print_more(rc_buffer *text, int *status);

#endif
