/* The command's words, with a NUL after each. They are only read: no command runs. */
#include "fuzz.h"

#include "cli/commands.h"
#include "log/rank.h"
#include "os/terminal.h"

const int fuzz_rounds = 10000;
const rc_span fuzz_seeds[] = {
    SEED("run\0--limit=8G\0--interval\0"
         "100ms\0--grace=1.5 min\0-q\0--\0sh\0--help\0"),
    SEED("run\0--log\0job{rank}.csv\0--wait\0train\0--quiet\0"),
    SEED("watch\0"
         "4182\0--once\0--interval=.5\0-h\0"),
    SEED("report\0-o\0-\0a.csv\0"),
    SEED("doctor\0--\0\x1b[2J\0"),
    {0},
};

enum { MOST_WORDS = 64 };

static size_t messages;

/* NOLINTNEXTLINE: the linker sets the name */
int __wrap_rc_os_stream_write(rc_stream stream, const char *text, size_t count)
{
    require(stream == RC_STANDARD_ERROR && count > 0 && text[count - 1] == '\n');
    require(fuzz_is_utf8(text, count - 1, true));
    messages++;
    return 0;
}

static void check_values(const rc_call *call)
{
    for (const rc_option *option = call->command->options; option->name; option++) {
        const char *value = rc_call_value(call, option->name);
        if (!value)
            continue;
        require(!option->value == !*value);
        rc_reading ns = RC_UNKNOWN;
        messages = 0;
        bool is_time = rc_call_duration(call, option->name, &ns);
        require(messages == !is_time && ns.valid == is_time);
        require(!is_time || (ns.value >= 1000000 && ns.value <= (uint64_t)86400 * 1000000000));
        rc_buffer name = {0};
        rc_rank_expand(&name, value);
        require(strstr(value, "{rank}") || strcmp(rc_buffer_text(&name), value) == 0);
        rc_buffer_free(&name);
    }
}

static void check_call(rc_call *call, char **end)
{
    messages = 0;
    bool parsed = rc_call_parse(call);
    require(messages == !parsed);
    fuzz_accepted += parsed;
    if (parsed)
        check_values(call);
    if (!call->operands || !*call->operands)
        return;
    if (call->command->takes == RC_TAKES_COMMAND) /* it gets all of its own words */
        require(call->operands > call->words && call->operands < end);
    else
        *call->operands = NULL; /* the place is made for one call in a process */
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *words[MOST_WORDS + 1] = {0};
    size_t count = 0;
    for (size_t at = 0, length; at < size && count < MOST_WORDS; at += length + 1) {
        length = strnlen((const char *)data + at, size - at);
        words[count++] = fuzz_text(data + at, length);
    }
    for (const rc_command *const *command = rc_commands; *command && count; command++)
        check_call(&(rc_call){.command = *command, .words = words}, words + count);
    while (count)
        free(words[--count]);
    return 0;
}
