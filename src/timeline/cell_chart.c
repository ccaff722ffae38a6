/* Coordinates are whole numbers, which no locale writes differently. */
#include "timeline/cell_chart.h"

#include "text/escape.h"
#include "text/units.h"

enum {
    WIDTH = 680,
    HEIGHT = 150,
    LEFT = 62,
    TOP = 30,
    BOTTOM = HEIGHT - 20,
    WIDEST_SLOT = 44,
    LABEL_WIDTH = 30,
    NEAR_LIMIT = 4 /* a limit within so many times the peak is drawn; else the bars would vanish */
};

#define BLUE "#3b8ee0"
#define RED "#e5534b"
#define GREY "#8b949e"

typedef struct {
    uint64_t top_bytes;
    int slot;
    size_t label_step;
} scale;

static int y_of(const scale *axes, uint64_t bytes)
{
    return BOTTOM - (int)((double)bytes / (double)axes->top_bytes * (BOTTOM - TOP) + 0.5);
}

static rc_reading highest_peak(const rc_cell_chart *chart, bool *exact)
{
    rc_reading highest = RC_UNKNOWN;
    *exact = true;
    for (size_t i = 0; i < chart->count; i++) {
        if (chart->bars[i].peak_bytes.valid) {
            highest = rc_known(rc_max(highest.value, chart->bars[i].peak_bytes.value));
            *exact &= chart->bars[i].exact;
        }
    }
    return highest;
}

static scale scale_for(const rc_cell_chart *chart, uint64_t peak_bytes)
{
    uint64_t top = 2 * RC_MIB;
    while (top < peak_bytes && top < UINT64_MAX / 2)
        top *= 2;
    if (top / 4 * 3 >= peak_bytes && top > 4 * RC_MIB)
        top = top / 4 * 3;
    if (chart->limit_bytes.valid && chart->limit_bytes.value / NEAR_LIMIT <= peak_bytes)
        top = rc_max(rc_max(chart->limit_bytes.value, peak_bytes), 1);
    size_t slot = rc_max(1, rc_min(WIDEST_SLOT, (WIDTH - LEFT) / rc_max(chart->count, 1)));
    return (scale){top, (int)slot, (LABEL_WIDTH + slot - 1) / slot};
}

static void write_heading(const rc_cell_chart *chart, rc_reading peak, bool exact, rc_buffer *out)
{
    rc_reading now = chart->count ? chart->bars[chart->count - 1].end_bytes : RC_UNKNOWN;
    rc_buffer_add(out, "<text y=\"14\" font-size=\"13\"><tspan font-weight=\"600\">");
    rc_escape_html(out, chart->title);
    rc_buffer_printf(
        out, "</tspan><tspan dx=\"10\">%s after the last cell, peak %s%s</tspan></text>",
        rc_text_reading(now).text, rc_text_reading(peak).text, exact ? "" : " or more");
}

static void write_limit(const rc_cell_chart *chart, const scale *axes, rc_buffer *out)
{
    bool drawn = chart->limit_bytes.valid && chart->limit_bytes.value <= axes->top_bytes;
    rc_buffer_printf(out,
                     "<text x=\"%d\" y=\"14\" font-size=\"13\" text-anchor=\"end\" fill=\"%s\">",
                     WIDTH, drawn ? RED : "currentColor");
    rc_escape_html(out, chart->limit_name);
    rc_buffer_printf(out, " %s%s</text>", rc_text_reading(chart->limit_bytes).text,
                     drawn || !chart->limit_bytes.valid ? "" : ", far above");
    if (drawn)
        rc_buffer_printf(out, "<path d=\"M%d %dH%d\" stroke=\"" RED "\" stroke-dasharray=\"5 4\"/>",
                         LEFT, y_of(axes, chart->limit_bytes.value), WIDTH);
}

static void write_grid(const scale *axes, rc_buffer *out)
{
    for (uint64_t half = 0; half <= 2; half++) {
        uint64_t bytes = axes->top_bytes / 2 * half;
        int y = y_of(axes, bytes);
        rc_buffer_printf(out,
                         "<path d=\"M%d %dH%d\" stroke=\"currentColor\" opacity=\"0.15\"/>"
                         "<text x=\"%d\" y=\"%d\" text-anchor=\"end\" opacity=\"0.7\">%s</text>",
                         LEFT, y, WIDTH, LEFT - 6, y + 4, rc_text_size(bytes).text);
    }
}

static void write_block(const scale *axes, int x, rc_reading bytes, const char *opacity,
                        rc_buffer *out)
{
    int gap = axes->slot / 5;
    int y = y_of(axes, rc_min(bytes.value, axes->top_bytes));
    if (bytes.valid)
        rc_buffer_printf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" opacity=\"%s\"/>",
                         x + gap / 2, y, axes->slot - gap, BOTTOM - y, opacity);
}

static void write_bar(const rc_cell_bar *bar, const scale *axes, int x, rc_buffer *out)
{
    const char *colour = bar->undone ? GREY : BLUE;
    rc_buffer_printf(out, "<g fill=\"%s\"><title>cell %llu%s%s: %s at its end, peak %s%s\n",
                     bar->failed ? RED : colour, (unsigned long long)bar->number,
                     bar->failed ? ", failed" : "", bar->undone ? ", rolled back" : "",
                     rc_text_reading(bar->end_bytes).text, rc_text_reading(bar->peak_bytes).text,
                     bar->exact || !bar->peak_bytes.valid ? "" : " or more");
    rc_escape_html(out, bar->source);
    rc_buffer_add(out, "</title>");
    write_block(axes, x, bar->peak_bytes, "0.35", out);
    write_block(axes, x, bar->end_bytes, "1", out);
    rc_buffer_add(out, "</g>");
}

rc_status rc_cell_chart_to_svg(const rc_cell_chart *chart, rc_buffer *out)
{
    bool exact;
    rc_reading peak = highest_peak(chart, &exact);
    scale axes = scale_for(chart, peak.value);
    rc_buffer_printf(out,
                     "<svg viewBox=\"0 0 %d %d\" role=\"img\" fill=\"currentColor\" "
                     "font-size=\"11\" style=\"display:block;width:%dpx;max-width:100%%\">",
                     WIDTH, HEIGHT, WIDTH);
    write_heading(chart, peak, exact, out);
    write_grid(&axes, out);
    for (size_t i = 0; i < chart->count; i++) {
        const rc_cell_bar *bar = &chart->bars[i];
        int x = LEFT + (int)i * axes.slot;
        write_bar(bar, &axes, x, out);
        if ((chart->count - 1 - i) % axes.label_step == 0)
            rc_buffer_printf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\"%s>%llu</text>",
                             x + axes.slot / 2, HEIGHT - 6,
                             bar->undone ? " text-decoration=\"line-through\" opacity=\"0.6\"" : "",
                             (unsigned long long)bar->number);
    }
    write_limit(chart, &axes, out);
    rc_buffer_add(out, "</svg>");
    return rc_buffer_status(out);
}
