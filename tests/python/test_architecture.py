"""The source keeps the layout that docs/architecture.md gives."""

import ast
import graphlib
import re

from harness import ROOT

# What each folder of src/ stands on. It may include those, and whatever they may.
STANDS_ON = {
    "base": [],
    "graph": ["base"],
    "os": ["base"],
    **{name: ["os"] for name in ("foreign", "gpu", "guard", "store")},
    "meter": ["gpu"],
    **{name: ["meter"] for name in ("log", "text")},
    **{name: ["log", "text"] for name in ("leak", "timeline")},
    **{
        name: ["foreign", "graph", "guard", "leak", "store", "timeline"]
        for name in ("api", "cli", "ext")
    },
}
ON_EVERY_SYSTEM = {
    *("assert", "ctype", "errno", "float", "inttypes", "limits", "locale", "math", "stdalign"),
    *("stdarg", "stdatomic", "stdbool", "stddef", "stdint", "stdio", "stdlib", "string", "strings"),
    "time",
}
SOURCES = {
    path.relative_to(ROOT / "src").as_posix(): path.read_text("utf-8")
    for path in (ROOT / "src").rglob("*.[ch]")
}


def found(pattern):
    """Each file with each match that starts one of its lines."""
    pairs = [
        (name, match)
        for name, text in SOURCES.items()
        for match in re.findall(f"^{pattern}", text, re.MULTILINE)
    ]
    assert pairs
    return pairs


def top(name):
    return name.partition("/")[0]


def reach(folder):
    return {folder}.union(*map(reach, STANDS_ON[folder]))


def may_include(name, header):
    if top(header) != "os" or header.count("/") == 1:
        return top(header) in reach(top(name))
    system = header.rpartition("/")[0]
    return name.startswith(("os/linux/", "os/darwin/", system) if system == "os/posix" else system)


def test_includes_run_one_way():
    includes = found(r'#include "(\w+/.*)"')
    assert [pair for pair in includes if not may_include(*pair)] == []
    order = graphlib.TopologicalSorter()
    for name, header in includes:
        order.add(name, header)
    order.prepare()  # raises for a cycle


def test_only_os_knows_the_system_and_only_ext_knows_python():
    def is_allowed(name, header):
        if re.fullmatch("Python|structmember|internal/pycore_.*", header):
            return top(name) == "ext"
        return header in ON_EVERY_SYSTEM or (top(name) == "os" and name.count("/") > 1)

    assert [pair for pair in found(r"#include <(.*)\.h>") if not is_allowed(*pair)] == []

    tested = [
        (name, macro)
        for name, condition in found(r" *# *(?:if|ifdef|ifndef|elif) (.*)")
        for macro in re.findall(r"\b[A-Za-z_]\w*", condition)
        if top(name) != "os" and macro != "defined"
    ]
    own = {"ext": ("RC_", "PY_", "Py_")}
    assert [pair for pair in tested if not pair[1].startswith(own.get(top(pair[0]), "RC_"))] == []


def test_the_files_that_comments_name_are_there():
    package = (path for path in (ROOT / "python").rglob("*.py*") if path.suffix != ".pyc")
    texts = [*SOURCES.values(), *(path.read_text("utf-8") for path in package)]
    pattern = r"\b(?:docs|python|src|tests)/[\w/-]+\.(?:[ch]|md|pyi?)\b"
    named = set(re.findall(pattern, " ".join(texts)))
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_only_notebook_imports_ipython():
    def imports(path):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module or ""

    package = ROOT / "python/reclaim"
    importers = {
        path.relative_to(package).parts[0]
        for path in package.rglob("*.py")
        if re.search("IPython|ipykernel|ipywidgets", path.read_text("utf-8"))
        for module in imports(path)
        if module.partition(".")[0] in ("IPython", "ipykernel", "ipywidgets")
    }
    assert importers == {"notebook"}
