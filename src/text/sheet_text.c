/* A sheet for a terminal. */
#include "text/escape.h"
#include "text/sheet.h"

#include <string.h>

enum { GAP = 2, LINE_WIDTH = 100 };

static size_t width_of(const char *text)
{
    return rc_text_width(text, strlen(text));
}

static void pad(rc_buffer *out, size_t count)
{
    rc_buffer_printf(out, "%*s", (int)count, "");
}

static void trim(rc_buffer *out, char unwanted)
{
    while (out->length > 0 && out->data[out->length - 1] == unwanted)
        rc_buffer_truncate(out, out->length - 1);
}

static void end_line(rc_buffer *out)
{
    trim(out, ' ');
    rc_buffer_add(out, "\n");
}

static void write_table(const rc_sheet *sheet, rc_buffer *out)
{
    const rc_buffer *cells = &sheet->cells;
    size_t widths[RC_SHEET_MAX_COLUMNS] = {0};
    size_t column = 0;
    for (const char *cell = rc_sheet_first(cells); cell; cell = rc_sheet_next(cells, cell)) {
        widths[column] = rc_max(widths[column], width_of(cell));
        column = sheet->columns[column + 1] ? column + 1 : 0;
    }
    for (const char *cell = rc_sheet_first(cells); cell; cell = rc_sheet_next(cells, cell)) {
        size_t spare = widths[column] - width_of(cell);
        bool right = sheet->columns[column] == 'r';
        pad(out, right ? spare : 0);
        rc_buffer_add(out, cell);
        pad(out, (right ? 0 : spare) + (widths[column] ? GAP : 0));
        column = sheet->columns[column + 1] ? column + 1 : 0;
        if (column == 0)
            end_line(out);
    }
}

/* Breaks lines at blanks only, so that a long name or expression can still be copied. */
static void write_wrapped(rc_buffer *out, const char *text, size_t indent)
{
    size_t used = indent;
    while (*text) {
        size_t blanks = strspn(text, " ");
        size_t length = blanks + strcspn(text + blanks, " ");
        if (used > indent && used + rc_text_width(text, length) > LINE_WIDTH) {
            end_line(out);
            pad(out, indent);
            used = indent;
            text += blanks;
            length -= blanks;
        }
        rc_buffer_append(out, text, length);
        used += rc_text_width(text, length);
        text += length;
    }
    end_line(out);
}

static void write_notes(const rc_buffer *notes, rc_buffer *out)
{
    size_t indent = 0;
    for (const char *label = rc_sheet_first(notes); label;
         label = rc_sheet_next(notes, rc_sheet_next(notes, label)))
        indent = rc_max(indent, *label ? width_of(label) + GAP : 0);
    for (const char *label = rc_sheet_first(notes); label;) {
        const char *text = rc_sheet_next(notes, label);
        rc_buffer_add(out, label);
        pad(out, indent - width_of(label));
        write_wrapped(out, text, indent);
        label = rc_sheet_next(notes, text);
    }
}

rc_status rc_sheet_to_text(const rc_sheet *sheet, rc_buffer *out)
{
    rc_status status = rc_sheet_check(sheet);
    if (status != RC_OK)
        return status;
    if (*rc_buffer_text(&sheet->title))
        rc_buffer_printf(out, "%s\n", sheet->title.data);
    write_table(sheet, out);
    write_notes(&sheet->notes, out);
    trim(out, '\n');
    return rc_buffer_status(out);
}
