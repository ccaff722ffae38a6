/* The commands and their options. The parser, --help, the man page and the shells' completions all
 * come from this one table. */
#ifndef RC_CLI_COMMANDS_H
#define RC_CLI_COMMANDS_H

#include "base/buffer.h"

enum { RC_MOST_OPTIONS = 8, RC_EXIT_USAGE = 2, RC_EXIT_AT_LIMIT = 124, RC_EXIT_OUR_FAULT = 125 };

typedef struct {
    const char *name;
    const char *value; /* its name in the help, or NULL for a switch; FILE completes as one */
    const char *help;
    char letter;
} rc_option;

typedef enum {
    RC_TAKES_NOTHING,
    RC_TAKES_COMMAND,
    RC_TAKES_PID,
    RC_TAKES_FILES, /* and Python reads its words */
    RC_TAKES_SHELL
} rc_operands;

typedef struct rc_call rc_call;

typedef struct {
    const char *name;
    const char *summary;
    const char *usage;    /* of the operands */
    const char *about;    /* a line for each paragraph */
    const char *examples; /* a line each */
    rc_option options[RC_MOST_OPTIONS];
    rc_operands takes;
    int (*main)(const rc_call *call);
} rc_command;

extern const rc_command *const rc_commands[]; /* ends with NULL */
extern const char rc_about[];

struct rc_call {
    const rc_command *command;
    char **words;                        /* the command's name and all after it, as given */
    const char *values[RC_MOST_OPTIONS]; /* NULL for an option not given; "" for a switch */
    char **operands;                     /* these end with NULL too */
    bool wants_help;
};

/* Fills in all but `command` and `words`. This and the next say what is wrong, and return false. */
bool rc_call_parse(rc_call *call);

/* Reads the option `name` as a time. If it was not given, *ns stays as it is. */
bool rc_call_duration(const rc_call *call, const char *name, rc_reading *ns);

/* The entry of `values` for the option `name`. */
const char *rc_call_value(const rc_call *call, const char *name);

/* Says what is wrong and where the help is. Returns the command's status for that. */
int rc_call_refuse(const rc_call *call, const char *format, ...) RC_PRINTF(2, 3);
int rc_call_usage_status(const rc_call *call);

/* `command` is NULL for the list of commands. */
void rc_write_help(const rc_command *command, rc_buffer *out);

/* Each returns the status to exit with. */
int rc_run_main(const rc_call *call);
int rc_watch_main(const rc_call *call);
int rc_doctor_main(const rc_call *call);
int rc_python_main(const rc_call *call);
int rc_completion_main(const rc_call *call);
int rc_manual_main(const rc_call *call);

#endif
