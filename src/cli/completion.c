/* Completion scripts. The table's texts hold no quote, bracket or backslash. */
#include "cli/commands.h"
#include "cli/say.h"

#include <string.h>

#define EACH_COMMAND(command)                                                                      \
    const rc_command *const *command = rc_commands;                                                \
    *(command);                                                                                    \
    (command)++

static bool takes_file(const rc_option *option)
{
    return option->value && strcmp(option->value, "FILE") == 0;
}

static void add_names(rc_buffer *out, const rc_command *command, bool files, bool others)
{
    for (const rc_option *option = command->options; option->name; option++) {
        if (!(takes_file(option) ? files : others))
            continue;
        rc_buffer_printf(out, " --%s", option->name);
        if (option->letter)
            rc_buffer_printf(out, " -%c", option->letter);
    }
}

static void add_bash_case(rc_buffer *out, const rc_command *command)
{
    static const char *const operands[] = {
        [RC_TAKES_NOTHING] = "", [RC_TAKES_COMMAND] = "-c",  [RC_TAKES_PID] = "pid",
        [RC_TAKES_FILES] = "-f", [RC_TAKES_SHELL] = "shell",
    };
    rc_buffer_printf(out, "    %s) takes='%s' options='--help", command->name,
                     operands[command->takes]);
    add_names(out, command, true, true);
    rc_buffer_add(out, "' files='");
    add_names(out, command, true, false);
    rc_buffer_add(out, " ' valued='");
    for (const rc_option *option = command->options; option->name; option++)
        if (option->value)
            rc_buffer_printf(out, " --%s", option->name);
    rc_buffer_add(out, " ' ;;\n");
}

static const char bash_body[] =
    "    esac\n"
    "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
    "        if [[ $valued == *\" ${COMP_WORDS[i]} \"* ]]; then\n"
    "            previous=${COMP_WORDS[i]}\n"
    "            [[ ${COMP_WORDS[++i]} == = ]] && ((i++))\n"
    "            ((i >= COMP_CWORD)) && takes=value && break\n"
    "        elif [[ ${COMP_WORDS[i]} == -- ]]; then\n"
    "            options=\n"
    "        elif [[ $takes == -c && ${COMP_WORDS[i]} != -* ]]; then\n"
    "            if declare -F _command_offset >/dev/null; then _command_offset $i; return; fi\n"
    "            takes=-f options=\n"
    "            break\n"
    "        fi\n"
    "    done\n"
    "    [[ $word == = ]] && word=\n"
    "    [[ $takes == value && $files == *\" $previous \"* ]] && takes=-f\n"
    "    [[ $word == -* && $options ]] && takes=words\n"
    "    case $takes in\n"
    "    -c | -f) compopt -o filenames 2>/dev/null\n"
    "        mapfile -t COMPREPLY < <(compgen \"$takes\" -- \"$word\"); return ;;\n"
    "    pid) options=$(command ps -u \"$UID\" -o pid=) ;;\n"
    "    shell) options='bash zsh fish' ;;\n"
    "    value) options= ;;\n"
    "    esac\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$options\" -- \"$word\")\n"
    "}\n"
    "complete -F _reclaim reclaim\n";

static void write_bash(rc_buffer *out)
{
    rc_buffer_add(out, "_reclaim() {\n"
                       "    local word=${COMP_WORDS[COMP_CWORD]} previous=$3\n"
                       "    local takes options files valued i\n"
                       "    ((COMP_CWORD == 1)) && options='--help --version");
    for (EACH_COMMAND(command))
        rc_buffer_printf(out, " %s", (*command)->name);
    rc_buffer_add(out, "'\n    ((COMP_CWORD > 1)) && case ${COMP_WORDS[1]} in\n");
    for (EACH_COMMAND(command))
        add_bash_case(out, *command);
    rc_buffer_add(out, bash_body);
}

static void add_zsh_case(rc_buffer *out, const rc_command *command)
{
    static const char *const operands[] = {
        [RC_TAKES_NOTHING] = "",
        [RC_TAKES_COMMAND] = "'(-)*::command:_normal'",
        [RC_TAKES_PID] = "'::process:_pids'",
        [RC_TAKES_FILES] = "'*:file:_files'",
        [RC_TAKES_SHELL] = "':shell:(bash zsh fish)'",
    };
    rc_buffer_printf(out, "    %s) _arguments -S '--help[show the help]'", command->name);
    for (const rc_option *option = command->options; option->name; option++) {
        rc_buffer_printf(out, " \\\n        '--%s%s[%s]", option->name, option->value ? "=" : "",
                         option->help);
        if (option->value)
            rc_buffer_printf(out, ":%s:%s", option->value, takes_file(option) ? "_files" : "");
        rc_buffer_add(out, "'");
    }
    rc_buffer_printf(out, " %s ;;\n", operands[command->takes]);
}

static void write_zsh(rc_buffer *out)
{
    rc_buffer_add(out, "#compdef reclaim\n_reclaim() {\n    local -a choices=(\n");
    for (EACH_COMMAND(command))
        rc_buffer_printf(out, "        '%s:%s'\n", (*command)->name, (*command)->summary);
    rc_buffer_add(out, "    )\n"
                       "    if ((CURRENT == 2)); then _describe command choices; return; fi\n"
                       "    shift words\n"
                       "    ((CURRENT--))\n"
                       "    case $words[1] in\n");
    for (EACH_COMMAND(command))
        add_zsh_case(out, *command);
    rc_buffer_add(out, "    esac\n}\nif [[ $funcstack[1] == _reclaim ]]; then _reclaim \"$@\"; "
                       "else compdef _reclaim reclaim; fi\n");
}

static void add_fish_command(rc_buffer *out, const rc_command *command)
{
    static const char *const operands[] = {
        [RC_TAKES_NOTHING] = "-f",
        [RC_TAKES_COMMAND] = "-F -a '(__fish_complete_command)'",
        [RC_TAKES_PID] = "-a '(__fish_complete_pids)'",
        [RC_TAKES_FILES] = "-F",
        [RC_TAKES_SHELL] = "-a 'bash zsh fish'",
    };
    const char *name = command->name;
    rc_buffer_printf(out, "complete -c reclaim -n __fish_use_subcommand -a %s -d '%s'\n", name,
                     command->summary);
    rc_buffer_printf(out, "complete -c reclaim -n '__reclaim_is %s' %s\n", name,
                     operands[command->takes]);
    for (const rc_option *option = command->options; option->name; option++) {
        rc_buffer_printf(out, "complete -c reclaim -n '__reclaim_is %s' -l %s -d '%s'", name,
                         option->name, option->help);
        if (option->letter)
            rc_buffer_printf(out, " -s %c", option->letter);
        if (option->value)
            rc_buffer_add(out, takes_file(option) ? " -r -F" : " -x");
        rc_buffer_add(out, "\n");
    }
}

static void write_fish(rc_buffer *out)
{
    rc_buffer_add(out, "function __reclaim_is\n"
                       "    contains -- $argv[1] (commandline -opc)[2]\n"
                       "end\n"
                       "complete -c reclaim -f -l help -d 'show the help'\n"
                       "complete -c reclaim -f\n"
                       "complete -c reclaim -n __fish_use_subcommand -l version\n");
    for (EACH_COMMAND(command))
        add_fish_command(out, *command);
}

int rc_completion_main(const rc_call *call)
{
    static const struct {
        const char *name;
        void (*write)(rc_buffer *out);
    } shells[] = {{"bash", write_bash}, {"zsh", write_zsh}, {"fish", write_fish}};
    for (size_t i = 0; i < RC_COUNT(shells) && call->operands[0]; i++) {
        if (strcmp(call->operands[0], shells[i].name) == 0) {
            rc_buffer out = {0};
            shells[i].write(&out);
            return rc_print(&out);
        }
    }
    return rc_call_refuse(call, "completion needs a shell: bash, zsh or fish");
}
