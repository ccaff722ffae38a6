/* Growable bytes, for text and for arrays. */
#ifndef RC_BASE_BUFFER_H
#define RC_BASE_BUFFER_H

#include "base/status.h"

#include <stdarg.h>

#ifndef RC_PRINTF_STYLE
#define RC_PRINTF_STYLE printf
#endif
#define RC_PRINTF(format_at, values_at)                                                            \
    __attribute__((format(RC_PRINTF_STYLE, format_at, values_at)))

/* Starts as {0}. Once an allocation fails, `failed` stays set and further writes do nothing, so
 * a writer checks once, at the end. A NUL always follows the `length` bytes. */
typedef struct {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
} rc_buffer;

/* Makes room for `extra` more bytes. */
bool rc_buffer_reserve(rc_buffer *buffer, size_t extra);
void rc_buffer_append(rc_buffer *buffer, const void *bytes, size_t count);
void rc_buffer_add(rc_buffer *buffer, const char *text);
void rc_buffer_printf(rc_buffer *buffer, const char *format, ...) RC_PRINTF(2, 3);
void rc_buffer_vprintf(rc_buffer *buffer, const char *format, va_list values) RC_PRINTF(2, 0);

/* Cuts the content to at most `length` bytes, and keeps the room. */
void rc_buffer_truncate(rc_buffer *buffer, size_t length);
void rc_buffer_free(rc_buffer *buffer);

/* Never NULL. */
const char *rc_buffer_text(const rc_buffer *buffer);

static inline rc_status rc_buffer_status(const rc_buffer *buffer)
{
    return buffer->failed ? RC_ERR_NOMEM : RC_OK;
}

#endif
