/* The executable: it finds the command, and answers --help and --version itself. */
#include "cli/commands.h"
#include "cli/say.h"
#include "os/job.h"

#include <string.h>

static bool is_one_of(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

static const rc_command *find_command(const char *name)
{
    for (const rc_command *const *command = rc_commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    rc_say("there is no %s '%s'. To measure a program: reclaim run -- PROGRAM. See reclaim --help.",
           *name == '-' ? "option" : "command", name);
    return NULL;
}

static int print_help(const rc_command *command)
{
    rc_buffer text = {0};
    rc_write_help(command, &text);
    return rc_print(&text);
}

int main(int count, char **words)
{
    (void)count;
    rc_os_shelter();
    words = rc_os_own_arguments(words);
    if (!words[0] || !words[1]) {
        print_help(NULL);
        return RC_EXIT_USAGE;
    }
    if (is_one_of(words[1], "--version", "-V")) {
        rc_buffer text = {0};
        rc_buffer_add(&text, "reclaim " RC_VERSION "\n");
        return rc_print(&text);
    }
    bool only_help = is_one_of(words[1], "--help", "-h") || strcmp(words[1], "help") == 0;
    if (only_help && !words[2])
        return print_help(NULL);
    rc_call call = {.command = find_command(words[1 + only_help]), .words = words + 1};
    if (!call.command)
        return RC_EXIT_USAGE;
    if (!only_help && !rc_call_parse(&call))
        return rc_call_usage_status(&call);
    return only_help || call.wants_help ? print_help(call.command) : call.command->main(&call);
}
