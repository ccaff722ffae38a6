/* The standard streams, and the terminal as a screen. For a program of ours, not for a library. */
#ifndef RC_OS_TERMINAL_H
#define RC_OS_TERMINAL_H

#include "os/files.h"

/* The other screen, no cursor, and no wrapping of long lines. */
#define RC_TAKE_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define RC_GIVE_SCREEN "\033[?7h\033[?25h\033[?1049l"

typedef enum { RC_STANDARD_OUTPUT = 1, RC_STANDARD_ERROR = 2 } rc_stream;

/* Writes every byte, even if another program made the stream non-blocking. Returns an errno. */
int rc_os_stream_write(rc_stream stream, const char *bytes, size_t count);

/* False if a short write to the pipe or terminal would still wait after `patience_ms`, as far as
 * the system can tell. */
bool rc_os_stream_has_room(rc_file stream, int patience_ms);

/* Whether standard output is a terminal that can move its cursor, with us in the foreground. */
bool rc_os_has_screen(void);

/* Whether the user's locale is in UTF-8. */
bool rc_os_shows_unicode(void);

typedef struct {
    size_t columns;
    size_t lines;
} rc_screen_size;

rc_screen_size rc_os_screen_size(void);

/* From here on, signals to end are reported by rc_os_screen_wait. With `whole`, we also take a
 * blank screen and the keys, and give them back at rc_os_screen_end and during a Ctrl-Z. */
void rc_os_screen_begin(bool whole);
void rc_os_screen_end(void);

typedef enum { RC_SCREEN_TIME, RC_SCREEN_REDRAW, RC_SCREEN_QUIT } rc_screen_event;

/* RC_SCREEN_QUIT: the key q, a signal to end, or nobody reads the output any more. */
rc_screen_event rc_os_screen_wait(uint64_t until_ns);

#endif
