/* Lines and a table that fit a screen of any size. Whatever goes in is treated as users' text. */
#ifndef RC_CLI_CANVAS_H
#define RC_CLI_CANVAS_H

#include "os/terminal.h"
#include "text/sheet.h"

/* What the screen can show. */
typedef struct {
    rc_screen_size size; /* SIZE_MAX for no bound */
    bool colour;
    bool unicode;
    bool whole_screen;
} rc_look;

typedef enum { RC_PLAIN, RC_STRONG, RC_FAINT, RC_ALERT } rc_style;

typedef struct {
    const char *heading; /* NULL leaves the column out */
    bool right;          /* aligned so */
    int worth;           /* on a narrow screen the lowest goes first; 0 is shortened instead */
} rc_canvas_column;

typedef struct {
    const rc_look *look;
    rc_buffer *out;
    size_t lines; /* written so far */
} rc_canvas;

void rc_canvas_line(rc_canvas *canvas, rc_style style, const char *format, ...) RC_PRINTF(3, 4);

/* `cells` has `count` for each row, and `styles` a byte for each. `spared` lines are left free. */
void rc_canvas_table(rc_canvas *canvas, const rc_canvas_column *columns, size_t count,
                     const rc_sheet *cells, const rc_buffer *styles, size_t spared);

/* On a whole screen, clears what the last picture left below this one. */
void rc_canvas_end(rc_canvas *canvas);

#endif
