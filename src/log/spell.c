#include "log/spell.h"

#include "base/utf8.h"
#include "log/cell.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void add_integer(rc_buffer *out, int64_t integer)
{
    char text[24];
    rc_buffer_append(out, text, (size_t)snprintf(text, sizeof text, "%" PRId64, integer));
}

/* With a point or an exponent, so that it doesn't come back as an integer. */
static void add_finite(rc_buffer *out, double real)
{
    char text[40];
    for (int digits = 15; digits <= 17; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, real);
        if (digits == 17 || strtod(text, NULL) == real)
            break;
    }
    size_t whole = strspn(text, "-0123456789");
    const char *rest = text + whole + strcspn(text + whole, "0123456789e"); /* past any point */
    rc_buffer_append(out, text, whole);
    if (*rest != 'e')
        rc_buffer_add(out, *rest ? "." : ".0");
    rc_buffer_add(out, rest);
}

static void add_real(rc_buffer *out, double real, const char *const words[3])
{
    if (isfinite(real))
        add_finite(out, real);
    else
        rc_buffer_add(out, words[isnan(real) ? 0 : 1 + (real < 0)]);
}

/* Appends text as valid UTF-8. `escape` sees each ASCII character, and may spell it instead. */
static void add_text(rc_buffer *out, const char *text, size_t length,
                     const char *(*escape)(char character, char room[8]))
{
    size_t plain_from = 0;
    for (size_t at = 0; at < length;) {
        uint32_t code;
        char room[8];
        size_t width = rc_utf8_decode(text + at, &code);
        const char *spelt = width == 1 ? escape(text[at], room) : NULL;
        if (width == 0 || spelt) {
            rc_buffer_append(out, text + plain_from, at - plain_from);
            rc_buffer_add(out, spelt ? spelt : "\xef\xbf\xbd");
            plain_from = at + 1;
        }
        at += width ? width : 1;
    }
    rc_buffer_append(out, text + plain_from, length - plain_from);
}

static const char *escape_csv(char character, char room[8])
{
    (void)room;
    return character == '"' ? "\"\"" : NULL;
}

static const char *escape_json(char character, char room[8])
{
    if (character == '"' || character == '\\' || character == '\n')
        (void)snprintf(room, 8, "\\%c", character == '\n' ? 'n' : character);
    else if (character < ' ')
        (void)snprintf(room, 8, "\\u%04x", (unsigned)character & 0x1f);
    else
        return NULL;
    return room;
}

/* What a spreadsheet turns into a date, a time or a sum of money, such as 1/2 or 10:30. */
static bool has_only_figures(const char *text, size_t length)
{
    return strspn(text, "0123456789 .,:/-+%$()eE") == length && strpbrk(text, "0123456789");
}

static bool needs_mark(const char *text, size_t length)
{
    static const char starts[] = "=+-@'"; /* of a formula, and the mark itself */
    if (length == 0 || memchr(starts, text[0], sizeof starts - 1))
        return true;
    if ((unsigned char)text[0] <= ' ' || (unsigned char)text[length - 1] <= ' ')
        return true;
    if (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) /* as if it were the file's BOM */
        return true;
    return has_only_figures(text, length) ||
           rc_cell_classify((rc_span){text, length}) != RC_CELL_TEXT;
}

static void add_cell(rc_buffer *out, const char *text, size_t length, bool marked)
{
    /* Semicolons and tabs too, since a spreadsheet may split at those. */
    const char *quote = strcspn(text, ",\"\r\n;\t") < length ? "\"" : "";
    rc_buffer_add(out, quote);
    rc_buffer_append(out, (char[]){RC_TEXT_MARK}, marked);
    add_text(out, text, length, escape_csv);
    rc_buffer_add(out, quote);
}

void rc_spell_csv(rc_buffer *out, rc_datum value)
{
    static const char *const words[] = {"nan", "inf", "-inf"};
    if (value.kind == RC_DATUM_REAL)
        add_real(out, value.real, words);
    else if (value.kind == RC_DATUM_TEXT || value.kind == RC_DATUM_JSON)
        add_cell(out, value.text, value.length,
                 value.kind == RC_DATUM_TEXT && needs_mark(value.text, value.length));
    else if (value.kind != RC_DATUM_NONE)
        rc_spell_json(out, value);
}

bool rc_json_names_number(const char *text, size_t length, size_t *marks)
{
    *marks = strspn(text, (char[]){RC_TEXT_MARK, '\0'});
    rc_span word = {text + *marks, length - *marks};
    return rc_span_is(word, "NaN") || rc_span_is(word, "Infinity") || rc_span_is(word, "-Infinity");
}

static void add_string(rc_buffer *out, const char *text, size_t length, bool marked)
{
    rc_buffer_append(out, (char[]){'"', RC_TEXT_MARK}, marked ? 2 : 1);
    add_text(out, text, length, escape_json);
    rc_buffer_add(out, "\"");
}

void rc_spell_json_name(rc_buffer *out, const char *name, size_t length)
{
    add_string(out, name, length, false);
    rc_buffer_add(out, ":");
}

void rc_spell_json(rc_buffer *out, rc_datum value)
{
    static const char *const words[] = {"\"NaN\"", "\"Infinity\"", "\"-Infinity\""};
    size_t marks;
    switch (value.kind) {
    case RC_DATUM_FLAG:
        rc_buffer_add(out, value.flag ? "true" : "false");
        break;
    case RC_DATUM_INTEGER:
        add_integer(out, value.integer);
        break;
    case RC_DATUM_REAL:
        add_real(out, value.real, words);
        break;
    case RC_DATUM_TEXT:
        add_string(out, value.text, value.length,
                   rc_json_names_number(value.text, value.length, &marks));
        break;
    case RC_DATUM_JSON:
        rc_buffer_append(out, value.text, value.length);
        break;
    default:
        rc_buffer_add(out, "null");
    }
}
