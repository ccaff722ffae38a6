#include "text/escape.h"

#include "base/utf8.h"

typedef struct {
    uint32_t first;
    uint32_t last;
} range;

static bool among(uint32_t code, const range *ranges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (code >= ranges[i].first && code <= ranges[i].last)
            return true;
    return false;
}

void rc_escape_controls(rc_buffer *out, const char *text)
{
    static const range obeyed[] = {{0, 0x1f}, {0x7f, 0x9f}, {0x2028, 0x202e}, {0x2066, 0x2069}};
    while (*text) {
        uint32_t code;
        size_t length = rc_utf8_decode(text, &code);
        if (length > 0 && !among(code, obeyed, RC_COUNT(obeyed)))
            rc_buffer_append(out, text, length);
        else
            rc_buffer_printf(out, code > 0xff ? "\\u%04x" : "\\x%02x", (unsigned)code);
        text += rc_max(length, 1);
    }
}

void rc_escape_formatted(rc_buffer *out, const char *format, va_list values)
{
    rc_buffer raw = {0};
    rc_buffer_vprintf(&raw, format, values);
    out->failed |= raw.failed;
    rc_escape_controls(out, rc_buffer_text(&raw));
    rc_buffer_free(&raw);
}

void rc_escape_html(rc_buffer *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '&' || *text == '<' || *text == '>' || *text == '"' || *text == '\'')
            rc_buffer_printf(out, "&#%d;", *text);
        else
            rc_buffer_append(out, text, 1);
    }
}

size_t rc_text_width(const char *text, size_t length)
{
    /* The main blocks of each kind. wcwidth() knows them all, but obeys the program's locale. */
    static const range combining[] = {{0x300, 0x36f}, {0x200b, 0x200f}, {0xfe00, 0xfe0f}};
    static const range wide[] = {{0x1100, 0x115f},  {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
                                 {0xf900, 0xfaff},  {0xff00, 0xff60}, {0x1f300, 0x1faff},
                                 {0x20000, 0x3fffd}};
    size_t width = 0;
    for (size_t at = 0; at < length;) {
        uint32_t code;
        at += rc_max(rc_utf8_decode(text + at, &code), 1);
        if (!among(code, combining, RC_COUNT(combining)))
            width += among(code, wide, RC_COUNT(wide)) ? 2 : 1;
    }
    return width;
}
