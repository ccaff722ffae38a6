#include "cli/commands.h"

const char rc_about[] = "measure the RAM and GPU memory of any program, and find its leaks";

static const rc_command run = {
    .name = "run",
    .summary = "run a command, and report its peak memory and whether it leaks",
    .usage = "[--] COMMAND...",
    .about = "Runs COMMAND, in any language, and follows every process that it starts. Pages that "
             "they share count once, and a spike between two samples still shows in the peak. The "
             "standard streams, the terminal and signals are left to the command. The summary goes "
             "to standard error.\n"
             "{rank} in a file's name stands for the torchrun, MPI or SLURM rank. Sizes are powers "
             "of 1024, such as 512M, 8G or 1.5GiB. Times are such as 100ms, 2s or 5min.\n"
             "The exit status is the command's, or 128 plus the signal that ended it. It is 124 if "
             "the command was stopped at --limit, 125 for an error of reclaim's own, 126 if the "
             "command can't be run and 127 if it is not found.",
    .examples = "reclaim run -- python train.py\n"
                "reclaim run --limit 8G --summary new.json -- pytest\n"
                "reclaim run --log job.csv -- mpirun -n 4 ./solver\n"
                "srun reclaim run --log 'job{rank}.csv' -- ./solver",
    .options =
        {
            {"log", "FILE", "add a row for each interval to a .csv or .jsonl file", 0},
            {"summary", "FILE", "write the summary as JSON, for reclaim compare", 0},
            {"limit", "SIZE", "stop all its processes past this much RAM: 8G, or 90%", 0},
            {"grace", "TIME", "from SIGTERM to SIGKILL at the limit (default 3s)", 0},
            {"interval", "TIME", "between samples (default 100ms, longer for a large tree)", 0},
            {"wait", NULL, "wait also for processes that outlive the command", 0},
            {"quiet", NULL, "print no summary", 'q'},
        },
    .takes = RC_TAKES_COMMAND,
    .main = rc_run_main,
};

static const rc_command watch = {
    .name = "watch",
    .summary = "show live which notebook or process holds the RAM and the GPU",
    .usage = "[PID]",
    .about = "Without a PID, lists your Jupyter kernels by notebook, each with its child "
             "processes, and whatever else holds GPU memory. With a PID, shows that process and "
             "its descendants until they end. Press q to leave.\n"
             "Into a pipe or a file it writes plain tables: just one, unless a PID, --log or "
             "--interval is given. NO_COLOR turns colour off.\n"
             "The exit status is 1 if the log or the output could not be written, and 2 for bad "
             "arguments.",
    .examples = "reclaim watch\n"
                "reclaim watch 4182 --log job.csv",
    .options =
        {
            {"log", "FILE", "add a row for each interval to a .csv or .jsonl file", 0},
            {"interval", "TIME", "between samples (default 1s)", 0},
            {"once", NULL, "print one table and exit", 0},
        },
    .takes = RC_TAKES_PID,
    .main = rc_watch_main,
};

static const rc_command report = {
    .name = "report",
    .summary = "summarise logs, and plot them on one HTML page",
    .usage = "LOG...",
    .about = "Reads the logs of reclaim run, reclaim watch and reclaim.Log, whole or cut short. It "
             "merges the ranks of a job and singles out those that leak. {rank} in a name means "
             "every rank. It needs the Python package, and matplotlib for the plots.\n"
             "The exit status is 2 for bad input.",
    .examples = "reclaim report job.csv\n"
                "reclaim report 'job{rank}.csv' -o job.html",
    .options = {{"output", "FILE", "the page, or - for standard output (default: LOG.html)", 'o'}},
    .takes = RC_TAKES_FILES,
    .main = rc_python_main,
};

static const rc_command compare = {
    .name = "compare",
    .summary = "fail if a peak grew between two summaries",
    .usage = "OLD.json NEW.json",
    .about = "Compares two files from reclaim run --summary, as a gate for CI. It needs the Python "
             "package.\n"
             "The exit status is 1 if the RAM or GPU peak grew past the tolerance, and 2 for bad "
             "input.",
    .examples = "reclaim compare main.json branch.json --tolerance 5%",
    .options = {{"tolerance", "AMOUNT", "a share or a size, such as 5% or 50M (default 10%)", 0}},
    .takes = RC_TAKES_FILES,
    .main = rc_python_main,
};

static const rc_command doctor = {
    .name = "doctor",
    .summary = "say what is exact here, what is sampled and what is missing",
    .about = "Tries each kind of measurement on this machine, and says whether it is exact, "
             "sampled or missing, with the cure.\n"
             "The exit status is 0 if RAM can be measured, and otherwise 1.",
    .main = rc_doctor_main,
};

static const rc_command completion = {
    .name = "completion",
    .summary = "print the script that completes reclaim in bash, zsh or fish",
    .usage = "SHELL",
    .about = "These scripts are installed with reclaim. Use this if your shell doesn't find them.",
    .examples = "source <(reclaim completion bash)\n"
                "reclaim completion fish | source",
    .takes = RC_TAKES_SHELL,
    .main = rc_completion_main,
};

static const rc_command manual = {
    .name = "manual",
    .summary = "print the man page, as roff",
    .about = "The page is installed with reclaim. Use this if man doesn't find it.",
    .examples = "reclaim manual | man -l -",
    .main = rc_manual_main,
};

const rc_command *const rc_commands[] = {&run,    &watch,      &report, &compare,
                                         &doctor, &completion, &manual, NULL};
