/* Decoding UTF-8, whatever the locale. */
#ifndef RC_BASE_UTF8_H
#define RC_BASE_UTF8_H

#include "base/status.h"

/* Returns the length of the character at `text`, or 0 if it is not valid UTF-8. It reads no
 * further than a NUL. */
size_t rc_utf8_decode(const char *text, uint32_t *code);

#endif
