#include "base/status.h"

#include <errno.h>

/* Not one for each thread: the first use of such a variable may itself allocate. */
static _Atomic uint64_t shortages;

uint64_t rc_shortages(void)
{
    return shortages;
}

void rc_note_shortage(void)
{
    shortages++;
}

const char *rc_status_text(rc_status status)
{
    static const char *const texts[] = {
        [RC_OK] = "success",
        [RC_ERR_NOMEM] = "out of memory",
        [RC_ERR_INVALID] = "invalid argument",
        [RC_ERR_UNSUPPORTED] = "not supported here",
        [RC_ERR_GONE] = "not found",
        [RC_ERR_DENIED] = "permission denied",
        [RC_ERR_IO] = "input or output failed",
        [RC_ERR_PARSE] = "unexpected format",
        [RC_ERR_LIMIT] = "too large",
        [RC_ERR_STOPPED] = "interrupted",
    };
    return (size_t)status < RC_COUNT(texts) ? texts[status] : "unknown status";
}

rc_status rc_status_from_errno(int error)
{
    switch (error) {
    case ENOMEM:
        rc_note_shortage();
        return RC_ERR_NOMEM;
    case ENOENT:
    case ESRCH:
        return RC_ERR_GONE;
    case EACCES:
    case EPERM:
        return RC_ERR_DENIED;
    case ENOSYS:
        return RC_ERR_UNSUPPORTED;
    default:
        return RC_ERR_IO;
    }
}
