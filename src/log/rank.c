#include "log/rank.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

rc_reading rc_rank(void)
{
    /* Launchers nest, and the innermost comes first. */
    static const char *const variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                            "SLURM_PROCID"};
    for (size_t i = 0; i < RC_COUNT(variables); i++) {
        const char *text = getenv(variables[i]);
        size_t digits = text ? strspn(text, "0123456789") : 0;
        if (digits > 0 && digits < 10 && digits == strlen(text))
            return rc_known(strtoull(text, NULL, 10));
    }
    return RC_UNKNOWN;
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
