/* A sheet for a notebook. It sets no colour, and so suits light and dark themes alike. Styles are
 * inline, because notebooks strip style sheets from the output of an untrusted file. */
#include "text/escape.h"
#include "text/sheet.h"

#define TABLE "<table style=\"border-collapse:collapse;margin:0.3em 0;table-layout:auto\">"
#define ROW "<tr style=\"background:none\">"
#define CELL "padding:0.15em 1.4em 0.15em 0;vertical-align:top;max-width:none;white-space:pre-wrap;"
#define LEFT CELL "text-align:left;"
#define RIGHT CELL "text-align:right;white-space:pre;"
#define CODE LEFT "font-family:monospace;"

static void write_element(rc_buffer *out, const char *tag, const char *style, const char *text)
{
    rc_buffer_printf(out, "<%s style=\"%s\">", tag, style);
    rc_escape_html(out, text);
    rc_buffer_printf(out, "</%s>", tag);
}

static const char *column_style(char kind, bool header)
{
    if (kind == 'r')
        return RIGHT;
    return kind == 'c' && !header ? CODE : LEFT;
}

static void write_table(const rc_sheet *sheet, rc_buffer *out)
{
    const char *cell = rc_sheet_first(&sheet->cells);
    if (!cell)
        return;
    rc_buffer_add(out, TABLE);
    for (bool header = sheet->has_header; cell; header = false) {
        rc_buffer_add(out, header ? "<thead>" ROW : ROW);
        for (const char *kind = sheet->columns; *kind && cell; kind++) {
            write_element(out, header ? "th" : "td", column_style(*kind, header), cell);
            cell = rc_sheet_next(&sheet->cells, cell);
        }
        rc_buffer_add(out, header ? "</tr></thead>" : "</tr>");
    }
    rc_buffer_add(out, "</table>");
}

static void write_notes(const rc_buffer *notes, rc_buffer *out)
{
    const char *label = rc_sheet_first(notes);
    if (!label)
        return;
    rc_buffer_add(out, TABLE);
    while (label) {
        const char *text = rc_sheet_next(notes, label);
        rc_buffer_add(out, ROW);
        write_element(out, "td", LEFT "opacity:0.7;white-space:pre;", label);
        write_element(out, "td", LEFT, text);
        rc_buffer_add(out, "</tr>");
        label = rc_sheet_next(notes, text);
    }
    rc_buffer_add(out, "</table>");
}

rc_status rc_sheet_to_html(const rc_sheet *sheet, rc_buffer *out)
{
    rc_status status = rc_sheet_check(sheet);
    if (status != RC_OK)
        return status;
    /* The classes keep MathJax from reading dollar signs in a name as a formula. */
    rc_buffer_add(out, "<div class=\"reclaim tex2jax_ignore mathjax_ignore\">");
    if (*rc_buffer_text(&sheet->title)) {
        bool alone = !sheet->cells.length && !sheet->notes.length;
        write_element(out, "div", alone ? "opacity:0.7;font-size:0.9em" : "font-weight:600",
                      sheet->title.data);
    }
    write_table(sheet, out);
    write_notes(&sheet->notes, out);
    rc_buffer_add(out, "</div>");
    return rc_buffer_status(out);
}
