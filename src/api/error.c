#include "api/error.h"

static _Thread_local rc_problem last;

rc_problem *rc_last_problem(void)
{
    return &last;
}

const char *rc_last_error(void)
{
    return last.text;
}
