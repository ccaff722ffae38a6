#include "cli/canvas.h"

#include "cli/words.h"
#include "text/escape.h"

enum { GAP = 2, SHORT_COLUMNS = 20, SHORTEST_COLUMNS = 4, LONG_COLUMNS = 48 };

static size_t width_of(const char *text)
{
    return rc_text_width(text, strlen(text));
}

/* `text` has been escaped, so it is whole UTF-8. Returns the columns used. */
static size_t add_cut(const rc_canvas *canvas, rc_buffer *out, const char *text, size_t columns)
{
    size_t width = width_of(text);
    if (width <= columns) {
        rc_buffer_add(out, text);
        return width;
    }
    size_t length = 0;
    for (width = 0;;) {
        size_t next = 1;
        while ((text[length + next] & 0xc0) == 0x80)
            next++;
        size_t more = rc_text_width(text + length, next);
        if (width + more >= columns)
            break;
        width += more;
        length += next;
    }
    rc_buffer_append(out, text, length);
    rc_buffer_add(out, canvas->look->unicode ? "…" : "~");
    return width + 1;
}

/* A whole screen is drawn over the last one, each line cleared just before, so nothing flickers. */
static void put_line(rc_canvas *canvas, rc_style style, rc_buffer *line)
{
    static const char *const codes[] = {"", "\033[1m", "\033[2m", "\033[33m"};
    const rc_look *look = canvas->look;
    while (line->length > 0 && line->data[line->length - 1] == ' ')
        rc_buffer_truncate(line, line->length - 1);
    if (canvas->lines < look->size.lines) {
        bool styled = look->colour && style != RC_PLAIN;
        if (look->whole_screen)
            rc_buffer_printf(canvas->out, "\033[%zuH\033[K", canvas->lines + 1);
        rc_buffer_add(canvas->out, styled ? codes[style] : "");
        add_cut(canvas, canvas->out, rc_buffer_text(line), look->size.columns);
        rc_buffer_printf(canvas->out, "%s%s", styled ? "\033[m" : "",
                         look->whole_screen ? "" : "\n");
        canvas->lines++;
    }
    rc_buffer_free(line);
}

void rc_canvas_line(rc_canvas *canvas, rc_style style, const char *format, ...)
{
    rc_buffer line = {0};
    va_list values;
    va_start(values, format);
    rc_escape_formatted(&line, format, values);
    va_end(values);
    put_line(canvas, style, &line);
}

void rc_canvas_end(rc_canvas *canvas)
{
    if (canvas->look->whole_screen && canvas->lines < canvas->look->size.lines)
        rc_buffer_printf(canvas->out, "\033[%zuH\033[J", canvas->lines + 1);
}

typedef struct {
    const rc_canvas_column *columns;
    size_t count;
    size_t widths[RC_SHEET_MAX_COLUMNS]; /* 0 for one that is left out */
} layout;

/* Of all but the last, which takes what is left. */
static size_t used_columns(const layout *table)
{
    size_t used = 0;
    for (size_t i = 0; i + 1 < table->count; i++)
        used += table->widths[i] ? table->widths[i] + GAP : 0;
    return rc_excess(used, GAP);
}

static void shorten(layout *table, size_t columns, size_t least)
{
    for (size_t i = 0; i + 1 < table->count; i++)
        if (table->columns[i].worth == 0)
            table->widths[i] -=
                rc_min(rc_excess(used_columns(table), columns), rc_excess(table->widths[i], least));
}

static void fit(layout *table, size_t columns)
{
    shorten(table, columns, SHORT_COLUMNS);
    for (int worth = 1; worth <= RC_SHEET_MAX_COLUMNS; worth++) {
        for (size_t i = 0; i + 1 < table->count; i++)
            if (table->columns[i].worth == worth && used_columns(table) > columns)
                table->widths[i] = 0;
        if (worth == RC_SHEET_MAX_COLUMNS / 2)
            shorten(table, columns, SHORTEST_COLUMNS);
    }
    size_t left = rc_excess(columns, used_columns(table) + GAP);
    size_t *last = &table->widths[table->count - 1];
    *last = left >= rc_min(*last, SHORT_COLUMNS / 2) ? rc_min(*last, left) : 0;
}

static void measure(layout *table, const rc_sheet *cells, bool bounded)
{
    size_t column = 0;
    for (RC_EACH_WORD(cell, &cells->cells)) {
        const char *heading = table->columns[column].heading;
        size_t width = heading ? rc_max(width_of(cell), width_of(heading)) : 0;
        if (bounded && column + 1 < table->count)
            width = rc_min(width, LONG_COLUMNS);
        table->widths[column] = rc_max(table->widths[column], width);
        column = (column + 1) % table->count;
    }
}

static void add_cell(const rc_canvas *canvas, rc_buffer *line, const layout *table, size_t column,
                     const char *text)
{
    size_t width = table->widths[column];
    if (width == 0)
        return;
    size_t before = table->columns[column].right ? rc_excess(width, width_of(text)) : 0;
    rc_buffer_printf(line, "%*s", (int)before, "");
    size_t used = before + add_cut(canvas, line, text, width);
    rc_buffer_printf(line, "%*s", (int)(width - used + GAP), "");
}

void rc_canvas_table(rc_canvas *canvas, const rc_canvas_column *columns, size_t count,
                     const rc_sheet *cells, const rc_buffer *styles, size_t spared)
{
    const rc_screen_size *size = &canvas->look->size;
    layout table = {columns, count, {0}};
    measure(&table, cells, size->columns != SIZE_MAX);
    fit(&table, size->columns);
    rc_buffer line = {0};
    for (size_t i = 0; i < count; i++)
        add_cell(canvas, &line, &table, i, columns[i].heading);
    put_line(canvas, RC_STRONG, &line);

    size_t room = rc_excess(size->lines, canvas->lines + spared);
    size_t shown = styles->length <= room ? styles->length : rc_max(room, 2) - 1;
    const char *cell = rc_sheet_first(&cells->cells);
    for (size_t row = 0; row < shown && row < styles->length; row++) {
        for (size_t i = 0; i < count && cell; i++, cell = rc_sheet_next(&cells->cells, cell))
            add_cell(canvas, &line, &table, i, cell);
        put_line(canvas, (rc_style)styles->data[row], &line);
    }
    if (shown < styles->length)
        rc_canvas_line(canvas, RC_FAINT, "and %zu more", styles->length - shown);
}
