#include "meter/layout.h"

#include <string.h>

bool rc_layout_is_sound(const rc_layout *layout)
{
    return layout && layout->gpus_at <= layout->bytes && layout->gpus_at >= sizeof(size_t) &&
           layout->gpu_count_at <= layout->gpus_at - sizeof(size_t) && layout->gpu_bytes > 0 &&
           layout->gpu_slots <= (layout->bytes - layout->gpus_at) / layout->gpu_bytes;
}

/* Where the fields begin that were added after the array of devices. */
static size_t tail_at(const rc_layout *layout)
{
    return layout->gpus_at + layout->gpu_slots * layout->gpu_bytes;
}

void rc_layout_write(const rc_measurement *measured, const rc_layout *layout, void *out)
{
    const rc_layout *ours = rc_layout_here();
    char *to = memset(out, 0, layout->bytes);

    /* The host's figures are last before the count, so they grow as the end of that part does. */
    memcpy(to, measured, rc_min(layout->gpu_count_at, ours->gpu_count_at));
    size_t count = rc_min(measured->gpu_count, layout->gpu_slots);
    memcpy(to + layout->gpu_count_at, &count, sizeof count);
    for (size_t i = 0; i < count; i++)
        memcpy(to + layout->gpus_at + i * layout->gpu_bytes, &measured->gpus[i],
               rc_min(layout->gpu_bytes, ours->gpu_bytes));
    memcpy(to + tail_at(layout), (const char *)measured + tail_at(ours),
           rc_min(layout->bytes - tail_at(layout), ours->bytes - tail_at(ours)));
}
