"""Commands that show logs and experiments."""

from __future__ import annotations

from IPython.display import display

from reclaim import _runs
from reclaim._errors import UsageError
from reclaim._logs.experiments import experiments
from reclaim._logs.record import RecordedRun
from reclaim._logs.values import plain_row
from reclaim._results import Result, message
from reclaim.notebook.commands import Call, command


@command("log", "NAME[=EXPR] ...", "add a row with these values to the open experiment")
def _log(call: Call) -> None:
    run, values = _runs.find(None, "log in"), {}
    for word in call.words():
        name, _, expression = word.rstrip(",").partition("=")
        try:
            values[name] = eval(expression or name, call.shell.user_global_ns, call.shell.user_ns)
        except (NameError, SyntaxError) as error:
            raise call.misuse(f"can't evaluate {word!r}: {error.args[0]}") from None
    assert isinstance(run, RecordedRun)
    run.log(plain_row(values, {}))


@command("experiments", "", "compare the experiments so far")
def _experiments(call: Call) -> Result:
    call.words(most=0)
    return experiments()


@command("plot", "[LOG ...] [-o IMAGE]", "plot time and memory by cell, or these logs")
def _plot(call: Call) -> Result | None:
    from reclaim._logs.plot import plot

    words, image = call.words(expand=True), None
    if "-o" in words[:-1]:
        image = words.pop(words.index("-o") + 1)
        words.remove("-o")
    for word in words:
        call.one_name([word])
    figure = plot(*words)
    if image:
        try:
            figure.savefig(image)
        except (OSError, ValueError) as error:
            raise UsageError(f"can't save the plot as {image}: {error}") from None
        return message(f"saved the plot as {image}")
    if not hasattr(call.shell, "kernel"):
        raise call.misuse("a terminal can't show a plot, so name a file for it")
    display(figure)
    return None
