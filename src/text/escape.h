/* Writing users' text so that it stays text. Input is UTF-8. */
#ifndef RC_TEXT_ESCAPE_H
#define RC_TEXT_ESCAPE_H

#include "base/buffer.h"

/* Appends `text`, spelling out whatever a terminal would obey rather than show: control
 * characters, direction overrides and broken bytes. */
void rc_escape_controls(rc_buffer *out, const char *text);

/* The same, for what printf() would make of its arguments. */
void rc_escape_formatted(rc_buffer *out, const char *format, va_list values) RC_PRINTF(2, 0);

/* Appends `text` as the content of an HTML element or a quoted attribute. */
void rc_escape_html(rc_buffer *out, const char *text);

/* The terminal columns that the first `length` bytes of `text` take. */
size_t rc_text_width(const char *text, size_t length);

#endif
