#include "log/rank.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *const rc_rank_variables[] = {"RANK",      "OMPI_COMM_WORLD_RANK", "PMI_RANK",
                                         "PMIX_RANK", "SLURM_PROCID",         NULL};

rc_reading rc_rank_parse(const char *text)
{
    size_t digits = text ? strspn(text, "0123456789") : 0;
    bool is_rank = digits > 0 && digits < 10 && digits == strlen(text);
    return is_rank ? rc_known(strtoull(text, NULL, 10)) : RC_UNKNOWN;
}

rc_reading rc_rank(void)
{
    rc_reading rank = RC_UNKNOWN;
    for (const char *const *name = rc_rank_variables; *name && !rank.valid; name++)
        rank = rc_rank_parse(getenv(*name));
    return rank;
}

void rc_rank_expand(rc_buffer *out, const char *pattern)
{
    static const char word[] = "{rank}";
    for (const char *found; (found = strstr(pattern, word)); pattern = found + strlen(word)) {
        rc_buffer_append(out, pattern, (size_t)(found - pattern));
        rc_buffer_printf(out, "%" PRIu64, rc_rank().value);
    }
    rc_buffer_add(out, pattern);
}
