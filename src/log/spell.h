/* How a value is spelt in each format. Nothing here depends on the locale.
 *
 * Text that a reader or a spreadsheet would take for something else gets the mark, an apostrophe,
 * in front. A NUL follows the `length` bytes of any text passed here. */
#ifndef RC_LOG_SPELL_H
#define RC_LOG_SPELL_H

#include "log/value.h"

#define RC_TEXT_MARK '\''

/* Appends one cell, quoted where it has to be. */
void rc_spell_csv(rc_buffer *out, rc_datum value);

/* JSON has no numbers that are not finite: they are the strings "NaN", "Infinity" and
 * "-Infinity", and only text that reads so, after any marks, is marked. */
void rc_spell_json(rc_buffer *out, rc_datum value);
void rc_spell_json_name(rc_buffer *out, const char *name, size_t length);

/* Whether a JSON string is one of those three, after *marks marks. */
bool rc_json_names_number(const char *text, size_t length, size_t *marks);

#endif
