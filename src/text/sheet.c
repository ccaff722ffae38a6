#include "text/sheet.h"

#include "text/escape.h"

#include <string.h>

static void add_text(rc_buffer *strings, const char *text)
{
    rc_escape_controls(strings, text);
    rc_buffer_append(strings, "", 1);
}

static void add_formatted(rc_buffer *strings, const char *format, va_list values) RC_PRINTF(2, 0);

static void add_formatted(rc_buffer *strings, const char *format, va_list values)
{
    rc_escape_formatted(strings, format, values);
    rc_buffer_append(strings, "", 1);
}

void rc_sheet_title(rc_sheet *sheet, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    add_formatted(&sheet->title, format, values);
    va_end(values);
}

void rc_sheet_cell(rc_sheet *sheet, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    add_formatted(&sheet->cells, format, values);
    va_end(values);
}

void rc_sheet_note(rc_sheet *sheet, const char *label, const char *format, ...)
{
    add_text(&sheet->notes, label);
    va_list values;
    va_start(values, format);
    add_formatted(&sheet->notes, format, values);
    va_end(values);
}

void rc_sheet_header(rc_sheet *sheet, const char *columns, const char *const *names)
{
    sheet->columns = columns;
    sheet->has_header = true;
    for (size_t i = 0; columns[i]; i++)
        add_text(&sheet->cells, names[i]);
}

void rc_sheet_free(rc_sheet *sheet)
{
    rc_buffer_free(&sheet->title);
    rc_buffer_free(&sheet->cells);
    rc_buffer_free(&sheet->notes);
}

const char *rc_sheet_first(const rc_buffer *strings)
{
    return strings->length ? strings->data : NULL;
}

const char *rc_sheet_next(const rc_buffer *strings, const char *string)
{
    const char *next = string + strlen(string) + 1;
    return next < strings->data + strings->length ? next : NULL;
}

rc_status rc_sheet_check(const rc_sheet *sheet)
{
    if (sheet->title.failed || sheet->cells.failed || sheet->notes.failed)
        return RC_ERR_NOMEM;
    size_t cells = 0;
    for (const char *cell = rc_sheet_first(&sheet->cells); cell;
         cell = rc_sheet_next(&sheet->cells, cell))
        cells++;
    size_t columns = sheet->columns ? strlen(sheet->columns) : 0;
    if (columns > RC_SHEET_MAX_COLUMNS)
        return RC_ERR_LIMIT;
    return cells == 0 || (columns > 0 && cells % columns == 0) ? RC_OK : RC_ERR_INVALID;
}
