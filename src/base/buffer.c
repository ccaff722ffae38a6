#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 256 };

bool rc_buffer_reserve(rc_buffer *buffer, size_t extra)
{
    if (buffer->failed || extra > SIZE_MAX / 2 - buffer->length) {
        buffer->failed = true;
        return false;
    }
    size_t needed = buffer->length + extra + 1;
    if (buffer->data && needed <= buffer->capacity)
        return true;
    size_t capacity = rc_max(needed, rc_max(FIRST_CAPACITY, buffer->capacity * 2));
    char *data = realloc(buffer->data, capacity);
    if (!data) {
        rc_note_shortage();
        buffer->failed = true;
        return false;
    }
    data[buffer->length] = '\0';
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void rc_buffer_append(rc_buffer *buffer, const void *bytes, size_t count)
{
    if (!rc_buffer_reserve(buffer, count))
        return;
    memcpy(buffer->data + buffer->length, bytes, count);
    buffer->length += count;
    buffer->data[buffer->length] = '\0';
}

void rc_buffer_add(rc_buffer *buffer, const char *text)
{
    rc_buffer_append(buffer, text, strlen(text));
}

void rc_buffer_vprintf(rc_buffer *buffer, const char *format, va_list values)
{
    va_list again;
    va_copy(again, values);
    int count = vsnprintf(NULL, 0, format, values);
    if (count < 0)
        buffer->failed = true;
    else if (rc_buffer_reserve(buffer, (size_t)count))
        buffer->length +=
            (size_t)vsnprintf(buffer->data + buffer->length, (size_t)count + 1, format, again);
    va_end(again);
}

void rc_buffer_printf(rc_buffer *buffer, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    rc_buffer_vprintf(buffer, format, values);
    va_end(values);
}

void rc_buffer_truncate(rc_buffer *buffer, size_t length)
{
    if (length < buffer->length) {
        buffer->length = length;
        buffer->data[length] = '\0';
    }
}

void rc_buffer_free(rc_buffer *buffer)
{
    free(buffer->data);
    *buffer = (rc_buffer){0};
}

const char *rc_buffer_text(const rc_buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}
