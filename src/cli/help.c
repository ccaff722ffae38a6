/* --help, and the same as a man page. */
#include "cli/commands.h"
#include "cli/say.h"

#include <string.h>

enum { LINE_COLUMNS = 80, NAME_COLUMNS = 22 };

static const char *next_line(const char *line)
{
    const char *end = strchr(line, '\n');
    return end ? end + 1 : NULL;
}

static void add_operands(rc_buffer *out, const rc_command *command)
{
    rc_buffer_printf(out, "%s%s%s", command->options[0].name ? " [OPTIONS]" : "",
                     command->usage ? " " : "", command->usage ? command->usage : "");
}

static void add_option_name(rc_buffer *out, const rc_option *option)
{
    if (option->letter)
        rc_buffer_printf(out, "-%c, ", option->letter);
    rc_buffer_printf(out, "--%s", option->name);
    if (option->value)
        rc_buffer_printf(out, " %s", option->value);
}

/* --help */

/* Up to the end of the line, which starts at column `indent`. */
static void add_wrapped(rc_buffer *out, const char *text, int indent)
{
    for (int used = indent; *text && *text != '\n';) {
        int length = (int)strcspn(text, " \n");
        if (used > indent && used + 1 + length > LINE_COLUMNS) {
            rc_buffer_printf(out, "\n%*s", indent, "");
            used = indent;
        }
        rc_buffer_printf(out, "%s%.*s", used > indent ? " " : "", length, text);
        used += length + (used > indent);
        text += length + (text[length] == ' ');
    }
    rc_buffer_add(out, "\n");
}

static void add_entry(rc_buffer *out, const char *name, int indent, const char *text)
{
    rc_buffer_printf(out, "  %-*s", indent - 2, name);
    add_wrapped(out, text, indent);
}

static void write_overview(rc_buffer *out)
{
    rc_buffer_printf(out, "reclaim: %s\n\nUsage: reclaim COMMAND ...\n\nCommands:\n", rc_about);
    for (const rc_command *const *command = rc_commands; *command; command++)
        add_entry(out, (*command)->name, 14, (*command)->summary);
    rc_buffer_add(out, "\nreclaim COMMAND --help tells more, and reclaim --version the release.\n");
}

void rc_write_help(const rc_command *command, rc_buffer *out)
{
    if (!command) {
        write_overview(out);
        return;
    }
    rc_buffer_printf(out, "Usage: reclaim %s", command->name);
    add_operands(out, command);
    rc_buffer_add(out, "\n");
    for (const char *line = command->about; line; line = next_line(line)) {
        rc_buffer_add(out, "\n");
        add_wrapped(out, line, 0);
    }
    rc_buffer_add(out, "\nOptions:\n");
    for (const rc_option *option = command->options; option->name; option++) {
        rc_buffer name = {0};
        add_option_name(&name, option);
        add_entry(out, rc_buffer_text(&name), NAME_COLUMNS, option->help);
        rc_buffer_free(&name);
    }
    add_entry(out, "-h, --help", NAME_COLUMNS, "show this help");
    if (command->examples)
        rc_buffer_add(out, "\nExamples:\n");
    for (const char *line = command->examples; line; line = next_line(line))
        rc_buffer_printf(out, "  %.*s\n", (int)strcspn(line, "\n"), line);
}

/* The man page */

/* One line of text, in which hyphens and quotes stay as they are typed. */
static void add_roff(rc_buffer *out, const char *before, const char *text, const char *after)
{
    rc_buffer_printf(out, "%s\\&", before);
    for (; *text && *text != '\n'; text++) {
        if (*text == '-' || *text == '\'')
            rc_buffer_add(out, *text == '-' ? "\\-" : "\\(aq");
        else
            rc_buffer_append(out, text, 1);
    }
    rc_buffer_printf(out, "%s\n", after);
}

static void add_synopsis(rc_buffer *out, const rc_command *command)
{
    rc_buffer line = {0};
    rc_buffer_printf(&line, "\\fBreclaim %s\\fR", command->name);
    add_operands(&line, command);
    add_roff(out, "", rc_buffer_text(&line), "");
    rc_buffer_free(&line);
}

static void add_section(rc_buffer *out, const rc_command *command)
{
    rc_buffer_printf(out, ".SS %s\n", command->name);
    for (const char *line = command->about; line; line = next_line(line))
        add_roff(out, line == command->about ? "" : ".PP\n", line, "");
    for (const rc_option *option = command->options; option->name; option++) {
        rc_buffer name = {0};
        add_option_name(&name, option);
        add_roff(out, ".TP\n\\fB", rc_buffer_text(&name), "\\fR");
        add_roff(out, "", option->help, "");
        rc_buffer_free(&name);
    }
    if (!command->examples)
        return;
    rc_buffer_add(out, ".PP\n.RS\n.nf\n");
    for (const char *line = command->examples; line; line = next_line(line))
        add_roff(out, "", line, "");
    rc_buffer_add(out, ".fi\n.RE\n");
}

int rc_manual_main(const rc_call *call)
{
    (void)call;
    rc_buffer out = {0};
    rc_buffer_add(&out, ".TH RECLAIM 1 \"\" \"reclaim " RC_VERSION "\"\n.nh\n.ad l\n");
    rc_buffer_printf(&out, ".SH NAME\nreclaim \\- %s\n.SH SYNOPSIS\n.nf\n", rc_about);
    for (const rc_command *const *command = rc_commands; *command; command++)
        add_synopsis(&out, *command);
    add_roff(&out, "", "\\fBreclaim\\fR [COMMAND] \\fB--help\\fR", "");
    add_roff(&out, "", "\\fBreclaim --version\\fR", "\n.fi\n.SH COMMANDS");
    for (const rc_command *const *command = rc_commands; *command; command++)
        add_section(&out, *command);
    rc_buffer_add(&out, ".SH ENVIRONMENT\n"
                        ".TP\n.B RECLAIM_PYTHON\nThe Python that runs report and compare.\n"
                        ".TP\n.B NO_COLOR\nTurns off the colours of watch.\n"
                        ".SH SEE ALSO\n.BR time (1),\n.BR nvidia\\-smi (1),\n.BR proc (5)\n");
    return rc_print(&out);
}
