#include "meter/tally.h"

static double seconds(uint64_t ns)
{
    return (double)ns / 1e9;
}

void rc_tally_raise(rc_tally *tally, uint64_t peak_bytes)
{
    if (peak_bytes > tally->peak.peak_bytes)
        tally->peak.peak_bytes = tally->stretch.peak_bytes = peak_bytes;
    tally->peak.virtual_peak_bytes = rc_max(tally->peak.virtual_peak_bytes, peak_bytes);
}

static void add_to_peaks(rc_tally *tally, const rc_tree_figures *figures)
{
    rc_tree_figures *peak = &tally->peak;
    uint64_t processes = rc_max(peak->processes, figures->processes);
    uint64_t virtual_bytes = rc_max(peak->virtual_peak_bytes, figures->virtual_peak_bytes);
    if (figures->peak_bytes > peak->peak_bytes)
        *peak = *figures;
    peak->processes = processes;
    peak->virtual_peak_bytes = virtual_bytes;
    tally->stretch.peak_bytes = rc_max(tally->stretch.peak_bytes, figures->peak_bytes);
    tally->stretch.inexact |= !figures->exact;
}

void rc_tally_add(rc_tally *tally, rc_tree_figures figures, uint64_t now_ns)
{
    if (!tally->now_ns)
        tally->stretch.start_ns = now_ns;
    else
        tally->stretch.cpu_ns += rc_excess(figures.cpu_ns, tally->cpu_ns);
    tally->cpu_ns = figures.cpu_ns;
    tally->now_ns = now_ns;
    add_to_peaks(tally, &figures);
    if (figures.bytes > 0) {
        tally->now = figures;
        rc_trend_add(&tally->trend, seconds(now_ns), figures.bytes);
    }
    tally->now.processes = figures.processes;
}

double rc_tally_seconds(const rc_tally *tally)
{
    return seconds(tally->now_ns - tally->stretch.start_ns);
}

double rc_tally_cpu_percent(const rc_tally *tally)
{
    double length = rc_tally_seconds(tally);
    return length > 0 ? 100 * seconds(tally->stretch.cpu_ns) / length : 0;
}

void rc_tally_next_stretch(rc_tally *tally)
{
    tally->stretch = (rc_stretch){.start_ns = tally->now_ns, .peak_bytes = tally->now.bytes};
}

static void add_to_mean(rc_mean *mean, rc_reading reading)
{
    mean->sum += reading.value;
    mean->count += reading.valid;
}

rc_reading rc_mean_read(rc_mean mean)
{
    return mean.count ? rc_known((mean.sum + mean.count / 2) / mean.count) : RC_UNKNOWN;
}

static void add_to_card(rc_card_tally *card, rc_reading bytes, rc_card_load load)
{
    card->bytes = bytes;
    card->peak_bytes = rc_max(card->peak_bytes, bytes.value);
    if (bytes.valid)
        card->stretch_peak_bytes = rc_known(rc_max(card->stretch_peak_bytes.value, bytes.value));
    if (bytes.value > 0) {
        add_to_mean(&card->busy_percent, load.busy_percent);
        add_to_mean(&card->memory_busy_percent, load.memory_busy_percent);
    }
}

void rc_gpu_tally_add(rc_gpu_tally *tally, rc_cards *cards, const rc_tree *tree, uint64_t now_ns)
{
    if (cards->count == 0)
        return;
    rc_reading bytes[RC_MAX_GPUS];
    for (size_t i = 0; i < cards->count; i++) {
        bytes[i] = rc_cards_held_by_tree(cards, i, tree);
        add_to_card(&tally->cards[i], bytes[i], cards->views[i].load);
    }
    tally->bytes = rc_cards_sum(bytes, cards->count);
    tally->peak_bytes = rc_max(tally->peak_bytes, tally->bytes.value);
    tally->had_gap |= !tally->bytes.valid;
    if (tally->bytes.value > 0)
        rc_trend_add(&tally->trend, seconds(now_ns), tally->bytes.value);
}

void rc_gpu_tally_next_stretch(rc_gpu_tally *tally)
{
    for (size_t i = 0; i < RC_MAX_GPUS; i++)
        tally->cards[i].stretch_peak_bytes = tally->cards[i].bytes;
}

rc_reading rc_gpu_tally_peak(const rc_gpu_tally *tally)
{
    bool known = tally->peak_bytes > 0 || (tally->bytes.valid && !tally->had_gap);
    return known ? rc_known(tally->peak_bytes) : RC_UNKNOWN;
}
