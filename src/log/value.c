#include "log/value.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

rc_datum rc_datum_rounded(double real, int decimals)
{
    double scale = 1;
    while (decimals-- > 0)
        scale *= 10;
    double scaled = real * scale;
    if (!(scaled > -1e15 && scaled < 1e15))
        return rc_datum_real(real);
    return rc_datum_real((double)(int64_t)(scaled + (scaled < 0 ? -0.5 : 0.5)) / scale);
}

rc_datum rc_datum_now(void)
{
    struct timespec now;
    if (!timespec_get(&now, TIME_UTC))
        return RC_NO_DATUM;
    return rc_datum_rounded((double)now.tv_sec + (double)now.tv_nsec / 1e9, 3);
}

rc_status rc_problem_set(rc_problem *problem, rc_status status, const char *format, ...)
{
    if (problem) {
        va_list values;
        va_start(values, format);
        (void)vsnprintf(problem->text, sizeof problem->text, format, values);
        va_end(values);
        problem->error = status == RC_ERR_NOMEM ? ENOMEM : 0;
    }
    return status;
}

rc_status rc_problem_from_errno(rc_problem *problem, int error, const char *verb, const char *path)
{
    rc_status status = rc_status_from_errno(error);
    rc_problem_set(problem, status, "can't %s %s: %s.", verb, path,
                   error == ENOENT ? "its folder doesn't exist" : strerror(error));
    if (problem)
        problem->error = error;
    return status;
}
