#include "text/reports.h"
#include "text/units.h"

static void add_balance(rc_sheet *sheet, const rc_balance *balance, bool has_peak)
{
    rc_sheet_cell(sheet, "%s", rc_text_reading(balance->consumed_bytes).text);
    rc_sheet_cell(sheet, "%s", rc_text_reading(balance->reclaimed_bytes).text);
    if (!has_peak) {
        rc_reading left = rc_reading_excess(balance->consumed_bytes, balance->reclaimed_bytes);
        rc_sheet_cell(sheet, "%s", rc_text_reading(left).text);
        return;
    }
    /* A share of next to nothing would be a share of noise. */
    rc_reading whole =
        balance->consumed_bytes.value >= RC_MIB ? balance->consumed_bytes : RC_UNKNOWN;
    rc_sheet_cell(sheet, "%s", rc_text_percent(balance->reclaimed_bytes, whole).text);
    rc_sheet_cell(sheet, "%s%s", rc_text_reading(balance->peak_bytes).text,
                  balance->exact || !balance->peak_bytes.valid ? "" : " or more");
}

void rc_report_statement(const rc_statement *statement, rc_sheet *sheet)
{
    static const char *const of_experiment[] = {"", "consumed", "reclaimed", "", "peak"};
    static const char *const of_process[] = {"", "before", "reclaimed", "now"};
    bool has_peak = statement->host.peak_bytes.valid;
    for (size_t i = 0; i < statement->gpu_count; i++)
        has_peak |= statement->gpus[i].peak_bytes.valid;

    rc_sheet_header(sheet, has_peak ? "lrrrr" : "lrrr", has_peak ? of_experiment : of_process);
    rc_sheet_cell(sheet, "RAM");
    add_balance(sheet, &statement->host, has_peak);
    if (statement->host.one_off_bytes.value >= RC_MIB)
        rc_sheet_note(sheet, "one-off", "RAM, %s: library code and other mapped files",
                      rc_text_size(statement->host.one_off_bytes.value).text);
    for (size_t i = 0; i < statement->gpu_count; i++) {
        const rc_balance *gpu = &statement->gpus[i];
        rc_sheet_cell(sheet, "GPU %d", gpu->ordinal);
        add_balance(sheet, gpu, has_peak);
        if (gpu->one_off_bytes.value > 0)
            rc_sheet_note(sheet, "one-off", "GPU %d, %s: the CUDA context, not counted above",
                          gpu->ordinal, rc_text_size(gpu->one_off_bytes.value).text);
    }
}
