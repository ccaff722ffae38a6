#include "guard/batch.h"

#define GOOD_ENOUGH 0.95

/* Allocators round, and the system's counters lag. */
#define NOISE_BYTES (2 * RC_MIB)

/* While weights and optimizer state set the peak, it tells nothing of what a sample costs. */
enum {
    FLAT_STRIDE = 16,
    FLAT_RATIO = 4,
    IGNORED_FROM = 1 << 20,
    PATIENCE = 2,
    SHORT_REACH = 2,
    LINEAR_PROBES = 6
};

rc_status rc_batch_begin(uint64_t maximum, uint64_t multiple_of, rc_batch_search *out)
{
    uint64_t largest = maximum ? rc_min(maximum, RC_BATCH_LARGEST) : RC_BATCH_LARGEST;
    if (multiple_of == 0 || multiple_of > largest)
        return RC_ERR_INVALID;
    *out = (rc_batch_search){
        .multiple = multiple_of, .maximum = largest / multiple_of, .bounded = maximum != 0};
    return RC_OK;
}

/* The smallest size whose failure would make `low` good enough. */
static uint64_t closing_above(uint64_t low)
{
    return (uint64_t)((double)low / GOOD_ENOUGH) + 1;
}

/* The smallest size that would be good enough, given that `high` fails. */
static uint64_t closing_below(uint64_t high)
{
    uint64_t size = (uint64_t)((double)(high - 1) * GOOD_ENOUGH);
    return closing_above(size) >= high ? size : size + 1;
}

static uint64_t geometric_middle(uint64_t low, uint64_t high)
{
    double product = (double)rc_max(low, 1) * (double)high;
    double root = (double)high;
    while (root * root > product * 1.0001) /* Newton's method, which saves linking libm */
        root = (root + product / root) / 2;
    return (uint64_t)root;
}

static unsigned bisections_needed(uint64_t low, uint64_t high)
{
    unsigned count = 0;
    for (; closing_above(low) < high; count++)
        low = rc_max(geometric_middle(low, high), low + 1);
    return count + 1; /* rounding may leave the other half the larger */
}

bool rc_batch_is_flat(const rc_batch_search *search)
{
    if (search->high || search->point_count < 2)
        return false;
    const rc_batch_point *last = &search->points[search->point_count - 1];
    return last->size >= last[-1].size * FLAT_RATIO && last->load - last[-1].load <= last->noise;
}

/* The completed probe that is nearest below `size`, or NULL. */
static const rc_batch_point *point_below(const rc_batch_search *search, uint64_t size)
{
    const rc_batch_point *nearest = NULL;
    for (size_t i = 0; i < search->point_count; i++) {
        const rc_batch_point *point = &search->points[i];
        if (point->size < size && (!nearest || point->size > nearest->size))
            nearest = point;
    }
    return nearest;
}

/* Where the line through the two probes nearest the limit meets it. 0: they show no slope. */
static double predict(const rc_batch_search *search)
{
    const rc_batch_point *b = point_below(search, search->high ? search->high + 1 : UINT64_MAX);
    const rc_batch_point *a = b ? point_below(search, b->size) : NULL;
    if (!a || b->load - a->load <= b->noise)
        return 0;
    /* The further that it reaches, the more the noise counts. It errs on the side that fits. */
    double rise = b->load - a->load + (b->load < 1 ? b->noise / 2 : 0);
    double size = (double)b->size + (1 - b->load) * (double)(b->size - a->size) / rise;
    return size < 1 ? 1 : size;
}

static bool rises(const rc_batch_point *a, const rc_batch_point *b)
{
    return a && b && b->load - a->load > b->noise;
}

static double slope(const rc_batch_point *a, const rc_batch_point *b)
{
    return (b->load - a->load) / (double)(b->size - a->size);
}

/* Three probes in a line show that `low` is good enough. A size that fails shows it better, so this
 * counts only where that would be one probe too many. */
static bool line_ends_near(const rc_batch_search *search)
{
    const rc_batch_point *c = point_below(search, search->low + 1);
    const rc_batch_point *b = c ? point_below(search, c->size) : NULL;
    const rc_batch_point *a = b ? point_below(search, b->size) : NULL;
    if (search->probes != LINEAR_PROBES || !rises(a, b) || !rises(b, c))
        return false;
    double off = a->load + slope(a, c) * (double)(b->size - a->size) - b->load;
    uint64_t halfway = (closing_above(c->size) - c->size + 1) / 2; /* the line may have stairs */
    double beyond = c->load + slope(a, c) * (double)halfway;
    double bend = slope(b, c) / slope(a, b);
    return off * off <= c->noise * c->noise && bend > 0.97 && bend < 1.03 && beyond > 1 + c->noise;
}

rc_batch_outcome rc_batch_outcome_of(const rc_batch_search *search)
{
    if (search->high == 1)
        return RC_BATCH_NOTHING_FITS;
    if (search->low == search->maximum)
        return RC_BATCH_AT_MAXIMUM;
    if (!search->bounded && search->low * search->multiple >= IGNORED_FROM &&
        rc_batch_is_flat(search))
        return RC_BATCH_IGNORED;
    if ((search->high && closing_above(search->low) >= search->high) || line_ends_near(search))
        return RC_BATCH_FOUND;
    if (search->probes < RC_BATCH_MOST_PROBES)
        return RC_BATCH_SEARCHING;
    return search->low ? RC_BATCH_FOUND : RC_BATCH_NOTHING_FITS;
}

static uint64_t just_under(double size)
{
    uint64_t whole = size < (double)RC_BATCH_LARGEST ? (uint64_t)size : RC_BATCH_LARGEST;
    return whole - whole / 100;
}

/* A sample can't add more to the peak than it allocates, and that shows even under the floor. */
static uint64_t safe_by_traffic(const rc_batch_point *a, const rc_batch_point *b)
{
    if (!a || b->traffic <= a->traffic)
        return 0;
    double per_sample = (b->traffic - a->traffic) / (double)(b->size - a->size);
    return just_under((double)b->size + (1 - b->load) / per_sample);
}

static uint64_t grow(const rc_batch_search *search)
{
    const rc_batch_point *last = point_below(search, search->low + 1);
    double predicted = predict(search);
    /* This much fits even if the whole peak grows with the size. */
    uint64_t safe = just_under((double)search->low / (last->load + last->noise));
    const rc_batch_point *before = point_below(search, last->size);
    uint64_t known_safe = safe_by_traffic(before, last);
    safe = rc_max(safe, known_safe);
    if (predicted <= 0 && known_safe)
        return rc_max(search->low * FLAT_RATIO, safe);
    if (predicted <= 0)
        return rc_max(search->low * FLAT_STRIDE * search->probes, safe / 2);
    /* The earlier of the two points may lie under that floor, which makes the slope too low. */
    bool trusted = rises(point_below(search, before->size), before) ||
                   1 - last->load <= (last->load - before->load) * (double)SHORT_REACH;
    if (!trusted)
        predicted = (double)rc_max(
            safe, rc_min(search->low * FLAT_RATIO, (search->low + just_under(predicted)) / 2));
    uint64_t least = closing_above(search->low);
    /* Memory that grows ever more slowly would be crept up on for ever. */
    if (search->slow_probes >= PATIENCE)
        least = search->low << (search->slow_probes - 1);
    return rc_max(just_under(predicted), least);
}

static uint64_t narrow(const rc_batch_search *search)
{
    uint64_t low = search->low;
    uint64_t high = search->high;
    uint64_t predicted = just_under(predict(search));
    bool far_off = predicted > high + high / 8; /* `high` failed, so the line is wrong */
    if (!predicted || far_off || search->slow_probes >= PATIENCE ||
        search->probes + bisections_needed(low, high) >= RC_BATCH_MOST_PROBES)
        return geometric_middle(low, high);
    if (predicted < closing_above(low))
        return closing_above(low);
    return predicted < high ? predicted : closing_below(high);
}

uint64_t rc_batch_next(const rc_batch_search *search)
{
    if (rc_batch_outcome_of(search) != RC_BATCH_SEARCHING)
        return 0;
    uint64_t size;
    if (search->high)
        size = rc_min(narrow(search), search->high - 1);
    else if (search->low)
        size = grow(search);
    else
        size = search->multiple == 1 ? 2 : 1; /* batch normalisation refuses a single sample */
    return rc_min(rc_max(size, search->low + 1), search->maximum) * search->multiple;
}

void rc_batch_report(rc_batch_search *search, const rc_batch_probe *probe)
{
    uint64_t low = search->low;
    uint64_t high = search->high;
    uint64_t size = probe->size / search->multiple;
    rc_reading peak_bytes = probe->peak_bytes;
    if (search->probes == RC_BATCH_MOST_PROBES || size <= low || (high && size >= high))
        return;
    search->probes++;
    double room = (double)rc_max(probe->room_bytes, 1);
    if (peak_bytes.valid)
        search->points[search->point_count++] =
            (rc_batch_point){size, (double)peak_bytes.value / room, (double)NOISE_BYTES / room,
                             (double)probe->traffic_bytes / room};
    bool fits = peak_bytes.valid && peak_bytes.value <= probe->room_bytes;
    *(fits ? &search->low : &search->high) = size;

    uint64_t middle = high ? geometric_middle(low, high) : 2 * low;
    bool slow = fits ? size < middle : high && size > middle;
    search->slow_probes = slow ? search->slow_probes + 1 : 0;
}
