#include "text/units.h"

#include "base/buffer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static rc_phrase phrase(const char *format, ...) RC_PRINTF(1, 2);

static rc_phrase phrase(const char *format, ...)
{
    rc_phrase out;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(out.text, sizeof out.text, format, values);
    va_end(values);
    return out;
}

static uint64_t rounded(uint64_t bytes, uint64_t unit, uint64_t scale)
{
    return bytes / unit * scale + (bytes % unit * scale + unit / 2) / unit;
}

static bool in_gib(uint64_t bytes)
{
    return rounded(bytes, RC_MIB, 1) >= RC_KIB;
}

static rc_phrase amount(uint64_t bytes)
{
    uint64_t unit = in_gib(bytes) ? RC_GIB : RC_MIB;
    uint64_t tenths = rounded(bytes, unit, 10);
    if (bytes > 0 && tenths == 0)
        return phrase("<0.1");
    if (bytes == 0 || tenths >= (in_gib(bytes) ? 1000 : 100))
        return phrase("%" PRIu64, rounded(bytes, unit, 1));
    return phrase("%" PRIu64 ".%" PRIu64, tenths / 10, tenths % 10);
}

rc_phrase rc_text_size(uint64_t bytes)
{
    return phrase("%.24s %s", amount(bytes).text, in_gib(bytes) ? "GiB" : "MiB");
}

rc_phrase rc_text_reading(rc_reading bytes)
{
    return bytes.valid ? rc_text_size(bytes.value) : phrase("n/a");
}

rc_phrase rc_text_change(int64_t bytes)
{
    uint64_t size = bytes < 0 ? -(uint64_t)bytes : (uint64_t)bytes;
    if (rounded(size, RC_MIB, 10) == 0)
        return phrase("+0 MiB");
    return phrase("%c%.30s", bytes < 0 ? '-' : '+', rc_text_size(size).text);
}

rc_phrase rc_text_share(uint64_t bytes, rc_reading of_bytes)
{
    if (!of_bytes.valid)
        return rc_text_size(bytes);
    rc_phrase part = in_gib(bytes) == in_gib(of_bytes.value) ? amount(bytes) : rc_text_size(bytes);
    rc_phrase whole = amount(of_bytes.value);
    char *fraction = strstr(whole.text, ".0");
    if (fraction)
        *fraction = '\0';
    return phrase("%.24s of %.24s %s", part.text, whole.text,
                  in_gib(of_bytes.value) ? "GiB" : "MiB");
}

rc_phrase rc_text_duration(double seconds)
{
    uint64_t us = seconds > 0 && seconds < 1e12 ? (uint64_t)(seconds * 1e6) : 0;
    uint64_t ms = rounded(us, 1000, 1);
    uint64_t tenths = rounded(us, 1000000, 10);
    uint64_t whole = rounded(us, 1000000, 1);
    if (ms == 0)
        return phrase("<1 ms");
    if (ms < 1000)
        return phrase("%" PRIu64 " ms", ms);
    if (tenths < 600)
        return phrase("%" PRIu64 ".%" PRIu64 " s", tenths / 10, tenths % 10);
    if (whole < 3600)
        return phrase("%" PRIu64 " min %" PRIu64 " s", whole / 60, whole % 60);
    return phrase("%" PRIu64 " h %" PRIu64 " min", whole / 3600, whole / 60 % 60);
}

rc_phrase rc_text_percent(rc_reading part, rc_reading whole)
{
    if (!part.valid || !whole.valid || whole.value == 0)
        return (rc_phrase){""};
    if (part.value >= whole.value)
        return phrase("100%%");
    return phrase("%" PRIu64 "%%",
                  rc_min(99, (uint64_t)(100 * (double)part.value / (double)whole.value)));
}
