"""The package's public names."""

import inspect
import re

import reclaim
from harness import python


def test_the_types_list_every_public_name_and_each_has_a_docstring():
    typed = re.findall(r"import (\w+) as \1", inspect.getsource(reclaim))
    assert sorted(typed) == sorted([*reclaim.__all__, "callbacks"])
    public = {name: getattr(reclaim, name) for name in dir(reclaim)}
    for owner in filter(inspect.isclass, list(public.values())):
        for name, member in vars(owner).items():
            if name[0] != "_" and (inspect.isfunction(member) or isinstance(member, property)):
                public[f"{owner.__name__}.{name}"] = member
    assert [name for name, value in public.items() if not inspect.getdoc(value)] == []


def test_importing_loads_nothing_more_and_starts_no_thread():
    python("""
        import os, sys
        before = set(sys.modules)
        import reclaim
        assert {name for name in set(sys.modules) - before if "importlib" not in name} <= {
            "reclaim", "__future__", "warnings"
        }
        [getattr(reclaim, name) for name in dir(reclaim)]
        assert not {"torch", "numpy", "IPython", "pandas", "matplotlib"} & set(sys.modules)
        assert len(os.listdir("/proc/self/task")) == 1
    """)
