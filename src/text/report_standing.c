#include "text/reports.h"
#include "text/units.h"

static void add_part(rc_sheet *sheet, const char *label, rc_reading bytes, const char *remark)
{
    rc_sheet_cell(sheet, "  %s", label);
    rc_sheet_cell(sheet, "%s", rc_text_reading(bytes).text);
    rc_sheet_cell(sheet, "%s", remark);
}

static void add_host(const rc_standing *standing, rc_sheet *sheet)
{
    const rc_host_usage *host = &standing->now.host;
    const rc_os_limit *limit = &standing->around.limit;
    const rc_os_children *children = &standing->around.children;
    rc_sheet_cell(sheet, "RAM");
    rc_sheet_cell(sheet, "%s", rc_text_reading(limit->limit_bytes).text);
    rc_sheet_cell(sheet, limit->from_cgroup ? "the limit of this container or job"
                                            : "the size of this machine");
    add_part(sheet, "this process", (rc_reading){host->end_bytes, host->valid}, "resident");
    if (children->count > 0) {
        rc_sheet_cell(sheet, "  %llu child process%s", (unsigned long long)children->count,
                      children->count == 1 ? "" : "es");
        rc_sheet_cell(sheet, "%s", rc_text_reading(children->own_bytes).text);
        rc_sheet_cell(sheet, "beyond the pages shared with this process");
    }
    add_part(sheet, "available", limit->available_bytes, "");
}

static void add_guard(const rc_surroundings *around, rc_sheet *sheet)
{
    rc_reading limit = around->guard_limit_bytes;
    if (!limit.valid)
        return;
    rc_sheet_cell(sheet, "guard");
    rc_sheet_cell(sheet, "%s", rc_text_size(limit.value).text);
    rc_sheet_cell(sheet, "the limit that was set");
    add_part(sheet, "in use", rc_known(around->guard_use_bytes),
             "with child processes, and without mapped files");
    add_part(sheet, "left", rc_known(rc_excess(limit.value, around->guard_use_bytes)), "");
}

static void add_card_heading(const rc_card *card, bool in_use, rc_sheet *sheet)
{
    rc_sheet_cell(sheet, "%s", rc_text_reading(card->capacity_bytes).text);
    const char *split = in_use ? "a MIG slice of " : "the MIG slices of ";
    if (card->index.valid && card->maker == RC_MAKER_NVIDIA)
        rc_sheet_cell(sheet, "%s%s%snumber %llu in nvidia-smi", card->name, *card->name ? ", " : "",
                      card->sliced ? split : "", (unsigned long long)card->index.value);
    else
        rc_sheet_cell(sheet, "%s", card->name);
}

static const char *remark_on_use(const rc_card *card)
{
    if (!card->used_bytes.valid)
        return "the driver doesn't tell";
    if (card->maker != RC_MAKER_NVIDIA)
        return "by all processes";
    return card->sliced ? "what nvidia-smi shows under MIG" : "what nvidia-smi shows for the card";
}

static void add_card_totals(const rc_card *card, rc_sheet *sheet)
{
    add_part(sheet, "in use", card->used_bytes, remark_on_use(card));
    add_part(sheet, "available", rc_reading_excess(card->capacity_bytes, card->used_bytes), "");
}

static void add_gpu(const rc_gpu_usage *gpu, const rc_card *card, rc_sheet *sheet)
{
    bool credible = card->own_bytes.value >= gpu->end_bytes + gpu->cached_bytes;
    rc_reading own = credible ? card->own_bytes : RC_UNKNOWN;
    rc_sheet_cell(sheet, "GPU %d", gpu->ordinal);
    add_card_heading(card, true, sheet);
    bool is_nvidia = card->maker == RC_MAKER_NVIDIA;
    const char *source = is_nvidia ? "what nvidia-smi shows for it" : "what the driver counts";
    add_part(sheet, "this process", own,
             own.valid ? source : "the driver gives no figure for it here");
    add_part(sheet, "  live", rc_known(gpu->end_bytes), "tensors and library workspaces");
    add_part(sheet, "  cached", rc_gpu_cached(gpu), "kept by the framework for reuse");
    add_part(sheet, "  other", gpu->other_bytes,
             is_nvidia ? "the CUDA context and libraries" : "the runtime and libraries");
    add_part(sheet, "other processes", rc_reading_excess(card->used_bytes, own),
             card->counts_reserve ? "and the driver's own reserve" : "");
    add_card_totals(card, sheet);
    rc_report_shared(gpu, sheet);
}

static void add_methods(const rc_standing *standing, rc_sheet *sheet)
{
    if (standing->host_sampled && standing->now.host.valid)
        rc_sheet_note(sheet, "RAM peaks", "sampled, so a short spike may be missed");
    else if (standing->now.host.valid)
        rc_sheet_note(sheet, "RAM peaks", "exact to within %s",
                      rc_text_size(standing->now.host.tolerance_bytes).text);
    if (standing->now.gpu_count == 0)
        return;
    if (standing->hook == RC_HOOK_ACTIVE && standing->unhooked_sources)
        rc_sheet_note(
            sheet, "GPU peaks",
            "exact for PyTorch; for other frameworks, from their counters, so often a lower bound");
    else if (standing->hook == RC_HOOK_ACTIVE)
        rc_sheet_note(sheet, "GPU peaks", "exact to the byte");
    else
        rc_sheet_note(sheet, "GPU peaks",
                      "from the framework's counters, so often a lower bound: %s",
                      standing->hook == RC_HOOK_FAILED
                          ? "the allocator hook disagreed with them"
                          : "the allocator hook is off, or doesn't fit this allocator");
}

void rc_report_standing(const rc_standing *standing, rc_sheet *sheet)
{
    sheet->columns = "lrl";
    add_host(standing, sheet);
    add_guard(&standing->around, sheet);
    for (size_t i = 0; i < standing->card_count; i++) {
        const rc_card *card = &standing->cards[i];
        if (i < standing->now.gpu_count) {
            add_gpu(&standing->now.gpus[i], card, sheet);
            continue;
        }
        rc_sheet_cell(sheet, "GPU");
        add_card_heading(card, false, sheet);
        if (card->own_bytes.valid)
            add_part(sheet, "this process", card->own_bytes, "through no framework that is known");
        add_card_totals(card, sheet);
    }
    add_methods(standing, sheet);
}
