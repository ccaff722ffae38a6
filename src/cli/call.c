/* Reading a command line. */
#include "cli/commands.h"
#include "cli/say.h"

#include <stdlib.h>
#include <string.h>

int rc_call_usage_status(const rc_call *call)
{
    /* A command's own statuses must be told from ours. */
    return call->command->takes == RC_TAKES_COMMAND ? RC_EXIT_OUR_FAULT : RC_EXIT_USAGE;
}

int rc_call_refuse(const rc_call *call, const char *format, ...)
{
    rc_buffer cause = {0};
    va_list values;
    va_start(values, format);
    rc_buffer_vprintf(&cause, format, values);
    va_end(values);
    rc_say("%s. See reclaim %s --help.", rc_buffer_text(&cause), call->command->name);
    rc_buffer_free(&cause);
    return rc_call_usage_status(call);
}

static const rc_option *find_option(const rc_command *command, const char *word)
{
    size_t length = strcspn(word, "=");
    for (const rc_option *option = command->options; option->name; option++)
        if (word[1] == '-' ? length == 2 + strlen(option->name) &&
                                 strncmp(word + 2, option->name, length - 2) == 0
                           : word[1] == option->letter && !word[2])
            return option;
    return NULL;
}

/* Returns the word after the option and its value, or NULL. */
static char **take_option(rc_call *call, char **word)
{
    const rc_option *option = find_option(call->command, *word);
    if (!option) {
        rc_call_refuse(call, "%s has no option %s", call->command->name, *word);
        return NULL;
    }
    const char *equals = strchr(*word, '=');
    const char *value = equals ? equals + 1 : "";
    if (option->value && !equals && word[1] && strncmp(word[1], "--", 2) != 0)
        value = *++word;
    if (option->value ? !*value : equals != NULL) {
        rc_call_refuse(call, "--%s takes %s%s", option->name, option->value ? "a " : "no value",
                       option->value ? option->value : "");
        return NULL;
    }
    call->values[option - call->command->options] = value;
    return word + 1;
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* Python reads the words of its commands. */
static void look_for_help(rc_call *call)
{
    for (char **word = call->words; *word && strcmp(*word, "--") != 0; word++)
        call->wants_help |= asks_for_help(*word);
}

/* Options may follow an operand, but not one that starts a command. */
static bool take_words(rc_call *call)
{
    static char *operand[2];
    call->operands = operand;
    bool takes_command = call->command->takes == RC_TAKES_COMMAND;
    bool options_ended = false;
    for (char **word = call->words + 1; *word && !call->wants_help;) {
        bool is_option = !options_ended && (*word)[0] == '-' && (*word)[1];
        if (is_option && (strcmp(*word, "--") == 0 || asks_for_help(*word))) {
            call->wants_help = asks_for_help(*word++);
            options_ended = true;
        } else if (is_option) {
            if (!(word = take_option(call, word)))
                return false;
        } else if (takes_command) {
            call->operands = word;
            break;
        } else if (operand[0] || call->command->takes == RC_TAKES_NOTHING) {
            rc_call_refuse(call, "%s did not expect '%s'", call->command->name, *word);
            return false;
        } else {
            operand[0] = *word++;
        }
    }
    return true;
}

bool rc_call_parse(rc_call *call)
{
    if (call->command->takes != RC_TAKES_FILES)
        return take_words(call);
    look_for_help(call);
    return true;
}

const char *rc_call_value(const rc_call *call, const char *name)
{
    for (size_t i = 0; call->command->options[i].name; i++)
        if (strcmp(call->command->options[i].name, name) == 0)
            return call->values[i];
    return NULL;
}

/* Returns NULL, or why the text is refused. */
static const char *parse_duration(const char *text, double *seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ms", 0.001}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
    char *unit;
    *seconds = strtod(text, &unit);
    if (unit == text || unit != text + strspn(text, "0123456789."))
        return "it is not a time, such as 100ms or 2s";
    if (!*unit) /* only seconds come in fractions */
        return strchr(text, '.') || *seconds == 0 ? NULL : "it needs a unit: ms, s, min or h";
    for (size_t i = 0; i < RC_COUNT(units); i++) {
        if (strcmp(unit + strspn(unit, " "), units[i].name) == 0) {
            *seconds *= units[i].seconds;
            return NULL;
        }
    }
    return "its unit is not ms, s, min or h";
}

bool rc_call_duration(const rc_call *call, const char *name, rc_reading *ns)
{
    const char *text = rc_call_value(call, name);
    if (!text)
        return true;
    double seconds;
    const char *cause = parse_duration(text, &seconds);
    if (!cause && (seconds < 0.001 || seconds > 86400))
        cause = "it is not between 1ms and 24h";
    if (cause)
        rc_call_refuse(call, "can't use --%s %s: %s", name, text, cause);
    else
        *ns = rc_known((uint64_t)(seconds * 1e9));
    return !cause;
}
