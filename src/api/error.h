/* The text that explains a public call's failure. */
#ifndef RC_API_ERROR_H
#define RC_API_ERROR_H

#include "log/value.h"

/* This thread's record behind rc_last_error(), for a call that fails to fill. */
rc_problem *rc_last_problem(void);

#endif
