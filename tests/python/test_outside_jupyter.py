"""Plain scripts, and IPython in a terminal."""

import os
import sys

import pexpect
import pytest

from harness import python


def test_a_script_scopes_its_own_globals():
    output = python("""
        import reclaim
        older, same = [1], [2]
        with reclaim.Experiment("trial", params={"bs": 64}) as exp:
            from math import pi as half_turn
            import json
            big = b"x" * (200 << 20)
            score = 0.9
            older = None
            older = [3]
            exp.keep("score")
        report = exp.finish()
        assert (report.deleted, report.kept, report.rebound) == (["big"], ["score"], ["older"])
        assert report.host.reclaimed >= 0.97 * (200 << 20) and report.params == {"bs": 64}
        assert half_turn and json and __name__ == "__main__"
    """)
    assert output.count("trial ended") == 1 and "reclaimed" in output


def test_del_ends_it_and_exit_does_not():
    output = python("""
        import atexit, reclaim
        exp = reclaim.Experiment("first")
        a = 1
        del exp
        assert "a" not in globals()
        exp = reclaim.Experiment("second")
        b = 2
        atexit.register(lambda: print("b is", b))
    """)
    assert "first ended" in output and "second" not in output and "b is 2" in output


def test_a_module_scopes_itself_and_not_its_importer(tmp_path):
    (tmp_path / "job.py").write_text(
        "import reclaim\n"
        "def run(then):\n"
        "    global scratch\n"
        "    with reclaim.Experiment(show=False):\n"
        "        scratch = then()\n"
    )
    code = """
        import job
        job.run(lambda: globals().update(mine=1))
        assert mine == 1 and not hasattr(job, "scratch")
    """
    assert python(code, cwd=tmp_path) == ""


def test_the_collector_never_deletes_names():
    python("""
        import gc, reclaim
        def helper():
            cycle = [reclaim.Experiment()]
            cycle.append(cycle)
        helper()
        work = 1
        gc.collect()
        assert work == 1 and not reclaim._runs.open_runs
    """)


def test_lazy_objects_are_not_woken():
    python("""
        import reclaim
        class Lazy:
            def __getattribute__(self, name):
                raise SystemExit("woken for " + name)
        older = Lazy()
        with reclaim.Experiment():
            newer = Lazy()
    """)


@pytest.mark.slow
def test_a_seed_reaches_every_generator():
    python("""
        import random, torch, reclaim
        draws = []
        for _ in range(2):
            with reclaim.Experiment(seed=7):
                import numpy
                draws.append((random.random(), numpy.random.rand(), torch.rand(1).item()))
        assert draws[0] == draws[1]
    """)


def test_an_ascii_stream_still_gets_the_report():
    code = "import reclaim\nwith reclaim.Experiment('\\u6a21'): pass"
    assert "\\u6a21 ended" in python(code, env={"PYTHONIOENCODING": "ascii"})


def test_terminal_ipython(tmp_path):
    terminal = pexpect.spawn(
        sys.executable,
        ["-m", "IPython", "--no-banner", "--simple-prompt", "--ext=reclaim"],
        env={**os.environ, "IPYTHONDIR": str(tmp_path)},
        encoding="utf-8",
        timeout=120,
    )
    for line, answer in [
        ("%reclaim begin trial", "trial is open"),
        ("big = b'x' * (200 << 20)", r"RAM \+20\d MiB"),
        ("(len(big), memoryview(big))", "memory at"),
        ("%reclaim end", r"RAM +20\d MiB +(19|20)\d MiB +(9[789]|100)%"),
        ("'big' in globals()", "False"),
        ("exit", pexpect.EOF),
    ]:
        terminal.sendline(line)
        terminal.expect(answer)
    terminal.close()
    assert terminal.exitstatus == 0
