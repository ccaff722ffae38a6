#include "text/reports.h"
#include "text/units.h"

/* Below this, children and caches would only clutter the line. */
#define WORTH_NAMING_BYTES (32 * RC_MIB)

static bool moved(int64_t delta_bytes, uint64_t peak_bytes)
{
    return peak_bytes >= RC_MIB || delta_bytes <= -(int64_t)RC_MIB;
}

bool rc_measurement_is_notable(const rc_measurement *measured)
{
    const rc_host_usage *host = &measured->host;
    bool notable =
        measured->seconds >= 1 || (host->valid && moved(host->delta_bytes, host->peak_bytes));
    for (size_t i = 0; i < measured->gpu_count; i++)
        notable |= moved(measured->gpus[i].delta_bytes, measured->gpus[i].peak_bytes);
    return notable;
}

static void add_figures(rc_buffer *line, int64_t delta_bytes, uint64_t peak_bytes,
                        const char *caveat, rc_phrase now)
{
    rc_buffer_printf(line, " %s, peak %s%s, now %s", rc_text_change(delta_bytes).text,
                     rc_text_change((int64_t)peak_bytes).text, caveat, now.text);
}

static void add_children(rc_buffer *line, const rc_os_children *children)
{
    unsigned long long count = children->count;
    const char *plural = count == 1 ? "" : "es";
    if (children->own_bytes.valid && children->own_bytes.value >= WORTH_NAMING_BYTES)
        rc_buffer_printf(line, ", and %s in %llu child process%s",
                         rc_text_size(children->own_bytes.value).text, count, plural);
    else if (!children->own_bytes.valid && children->resident_bytes >= WORTH_NAMING_BYTES)
        rc_buffer_printf(line, ", not counting %llu child process%s", count, plural);
}

void rc_report_line(const rc_measurement *measured, const rc_surroundings *around, rc_sheet *sheet)
{
    rc_buffer line = {0};
    const rc_host_usage *host = &measured->host;
    rc_reading guard = around->guard_limit_bytes;
    rc_buffer_printf(&line, "%s · RAM", rc_text_duration(measured->seconds).text);
    if (host->valid)
        add_figures(
            &line, host->delta_bytes, host->peak_bytes, host->exact ? "" : " or more (sampled)",
            rc_text_share(host->end_bytes, guard.valid ? RC_UNKNOWN : around->limit.limit_bytes));
    else
        rc_buffer_add(&line, " n/a");
    add_children(&line, &around->children);
    if (guard.valid) /* it has a figure of its own: with the children, and without mapped files */
        rc_buffer_printf(&line, " · guard at %s",
                         rc_text_share(around->guard_use_bytes, guard).text);
    for (size_t i = 0; i < measured->gpu_count; i++) {
        const rc_gpu_usage *gpu = &measured->gpus[i];
        rc_buffer_printf(&line, " · GPU %d%s", gpu->ordinal, gpu->shares_ram ? " (in RAM)" : "");
        add_figures(&line, gpu->delta_bytes, gpu->peak_bytes, gpu->exact ? "" : " or more",
                    rc_text_share(gpu->end_bytes, gpu->capacity_bytes));
        if (gpu->cached_bytes >= WORTH_NAMING_BYTES)
            rc_buffer_printf(&line, ", and %s%s cached", rc_text_size(gpu->cached_bytes).text,
                             gpu->cached_known ? "" : " or more");
    }
    rc_sheet_title(sheet, "%s", rc_buffer_text(&line));
    sheet->title.failed |= line.failed;
    rc_buffer_free(&line);
}

static void add_levels(rc_sheet *sheet, uint64_t start_bytes, uint64_t end_bytes,
                       uint64_t peak_bytes, bool exact)
{
    rc_sheet_cell(sheet, "%s", rc_text_size(start_bytes).text);
    rc_sheet_cell(sheet, "%s", rc_text_size(end_bytes).text);
    rc_sheet_cell(sheet, "%s", rc_text_change((int64_t)end_bytes - (int64_t)start_bytes).text);
    rc_sheet_cell(sheet, "%s%s", rc_text_change((int64_t)peak_bytes).text, exact ? "" : " or more");
}

void rc_report_shared(const rc_gpu_usage *gpu, rc_sheet *sheet)
{
    if (gpu->shares_ram)
        rc_sheet_note(sheet, "unified", "GPU %d uses the machine's RAM, so don't add the two",
                      gpu->ordinal);
}

void rc_report_measurement(const rc_measurement *measured, rc_sheet *sheet)
{
    static const char *const names[] = {"", "start", "end", "change", "peak", "cached", "other"};
    const rc_host_usage *host = &measured->host;
    rc_sheet_title(sheet, "%s, with %s of CPU time", rc_text_duration(measured->seconds).text,
                   rc_text_duration(measured->cpu_seconds).text);
    rc_sheet_header(sheet, measured->gpu_count ? "lrrrrrr" : "lrrrr", names);
    rc_sheet_cell(sheet, "RAM");
    if (host->valid)
        add_levels(sheet, host->start_bytes, host->end_bytes, host->peak_bytes, host->exact);
    for (int i = 0; !host->valid && i < 4; i++)
        rc_sheet_cell(sheet, "n/a");
    for (int i = 0; measured->gpu_count && i < 2; i++)
        rc_sheet_cell(sheet, "%s", "");
    for (size_t i = 0; i < measured->gpu_count; i++) {
        const rc_gpu_usage *gpu = &measured->gpus[i];
        rc_sheet_cell(sheet, "GPU %d", gpu->ordinal);
        add_levels(sheet, gpu->start_bytes, gpu->end_bytes, gpu->peak_bytes, gpu->exact);
        rc_sheet_cell(sheet, "%s", rc_text_reading(rc_gpu_cached(gpu)).text);
        rc_sheet_cell(sheet, "%s", rc_text_reading(gpu->other_bytes).text);
        rc_report_shared(gpu, sheet);
    }
    if (host->valid && !host->exact)
        rc_sheet_note(sheet, "sampled", "the RAM peak may have missed a short spike");
}
