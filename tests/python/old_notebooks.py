"""Notebooks written for ipyexperiments, and what reads their output as its users' tests do."""

import re

CELL_ROW = r"･ {}: +(-?[\d,]+) +([\d,]+) +([\d,]+) MB \|"
STATE_ROW = r"{}: +([\d,]+) +([\d,]+) +([\d,]+) MB +[\d.]+% \n"
BALANCE_ROW = r"{}: +(-?[\d,]+) +(-?[\d,]+) MB \( *-?[\d.]+%\)"


def rows(pattern, text, pool="CPU"):
    """The MiB in each row of that kind."""
    found = re.findall(pattern.format(pool), text)
    return [tuple(int(figure.replace(",", "")) for figure in row) for row in found]


# In each, Exp is the class, ram(mib) takes RAM and gpu(mib) takes GPU memory where there is any.
NOTEBOOKS = {
    "over several cells": [
        "older = 1\nexp = Exp()",
        "a, b = ram(128), gpu(256)\nolder = 2\n_private = 3",
        "spike = ram(64), gpu(128)\ntime.sleep(0.5)\ndel spike",
        "exp.keep_var_names('score', 'later')\nscore = later = 1",
        "print(exp.data.cpu.consumed >> 26, exp.data.gpu.consumed >> 26, exp.data.cpu.reclaimed)",
        "final = exp.finish()",
        "print(final._fields, final.cpu._fields, type(final).__name__, type(final.gpu).__name__)",
        "print(final.gpu.consumed, final.gpu.reclaimed, exp.cl, exp.running, older, _private)",
    ],
    "blocks": [
        "with Exp():\n    a, b = ram(64), gpu(64)",
        "with Exp(cl_enable=False) as exp:\n    a, z = ram(64), 1\n    exp.keep_var_names('z')",
        "with Exp(exp_enable=False):\n    stays = ram(32)",
    ],
    "captured": [
        "%%capture output\nexp = Exp()\na, b = ram(64), gpu(64)",
        "print(output)\ndel output",
        "%%capture output\nc, d = ram(32), gpu(32)",
        "print(output)\ndel output",
        "%%capture output\ndel exp",
        "print(output)",
    ],
    "the logger alone": [
        "exp = Exp(exp_enable=False, cl_compact=True)",
        "a, b = ram(64), gpu(64)",
        "cl = exp.cl.data\nprint(cl._fields, cl.cpu._fields, cl.time._fields, cl.gpu.used_delta)",
        "del a, b",
        "exp.cl.stop()",
        "quiet = 1",
        "exp.cl.start();",
        "print(exp.finish())",
        "quiet = 2",
    ],
    "seeds": [
        "exp = Exp(exp_enable=False, cl_set_seed=42)\nprint(random.random(), np.random.rand())",
        "print(random.random(), np.random.rand())",
        "exp.finish()",
        "print(random.random(), np.random.rand())",
    ],
    "garbage": [
        "exp = Exp(cl_gc_collect=False)\ngc.disable()",
        "loop = [ram(64), gpu(64)]\nloop.append(loop)\ndel loop",
        "exp.cl.gc_collect = True",
        "loop = [ram(64), gpu(64)]\nloop.append(loop)",
        "del exp\ngc.enable()",
    ],
    "one inside another": [
        "outer = Exp()",
        "a = ram(32)",
        "inner = Exp(cl_compact=True)",
        "b = ram(64)",
        "del inner",
        "del outer",
    ],
}
