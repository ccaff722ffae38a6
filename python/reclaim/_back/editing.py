"""Making a cell fit to run again: without what was undone, and without going back or saving."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from types import UnionType

from reclaim._back.journal import Position, Step, parse

# They would go back a second time, or write over the user's files.
_CALLS = ("rollback", "export", "checkpoint", "delete_checkpoint")
# Of the commands of %reclaim, only these bear on the names or on what can be run.
_COMMANDS = ("begin", "keep", "end", "cancel", "restore", "guard", "cycles")
# In a script these would only show something, wait for a person, or need a notebook.
_NOTEBOOK_MAGICS = re.compile(
    r"(matplotlib|config|autoreload|aimport|pinfo2?|psource|pdoc|whos?|hist(ory)?|debug|pdb"
    r"|lsmagic|html|markdown|latex|javascript|js|svg) .*|(load|reload)_ext (reclaim|autoreload)",
    re.S,
)
_MAGIC_CALLS = ("run_line_magic", "run_cell_magic")
_OUTPUTS = re.compile(r"Out|In|_oh|_ih|_i?\d+|_{1,3}")


def magic_of(node: ast.AST) -> list[str]:
    """The name, the line and any cell of a statement that is a magic."""
    call = node.value if isinstance(node, ast.Expr) else None
    if not isinstance(call, ast.Call) or getattr(call.func, "attr", "") not in _MAGIC_CALLS:
        return []
    words = [str(each.value) for each in call.args if isinstance(each, ast.Constant)]
    return words if len(words) == len(call.args) > 1 else []


def comment(text: str) -> str:
    return "\n".join(f"# {line}".rstrip() for line in text.replace("\0", "").splitlines())


def _span(node: ast.stmt) -> tuple[Position, Position]:
    decorators = getattr(node, "decorator_list", ())
    start = (decorators[0].lineno if decorators else node.lineno), node.col_offset
    return start, (node.end_lineno or 0, node.end_col_offset or 0)


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """A statement's expressions, without the statements that it contains."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += (each for each in ast.iter_child_nodes(node) if not isinstance(each, ast.stmt))


def _names(nodes: Iterator[ast.AST], use: type | UnionType) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, use)}


class Editor:
    """Give it the cells in their order. It gathers what the whole will need."""

    def __init__(self, for_script: bool) -> None:
        self.for_script = for_script
        self.futures: list[str] = []  # a script must begin with them
        self.needs_shell = self.needs_extension = self.needs_import = False
        self.warnings: list[str] = []  # about the cell at hand
        self._spellings = {f"reclaim.{name}": name for name in (*_CALLS, "restore")}
        self._missing: set[str] = set()  # names that statements which were left out had bound
        self._bound: set[str] = set()

    def _note_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            self._bound.add(name)
            for call in (*_CALLS, "restore"):
                if isinstance(node, ast.Import) and alias.name == "reclaim":
                    self._spellings[f"{name}.{call}"] = call
                elif getattr(node, "module", "") == "reclaim" and alias.name in (call, "*"):
                    self._spellings[alias.asname or call] = call

    def _asks(self, node: ast.stmt) -> set[str]:
        """What the statement asks of reclaim."""
        name, line = [*magic_of(node), "", ""][:2]
        if name == "reclaim":
            return {[*line.split(), "free"][0]}
        calls = (each.func for each in _own_nodes(node) if isinstance(each, ast.Call))
        plain = (each for each in calls if isinstance(getattr(each, "value", each), ast.Name))
        return {self._spellings.get(ast.unparse(each), "") for each in plain} - {""}

    def _is_left_out(self, node: ast.stmt, in_function: bool) -> bool:
        magic, asks = magic_of(node), self._asks(node)
        if "restore" in asks:
            self.warnings.append("restores a checkpoint, which must still be as it was then")
        if magic[:1] == ["reclaim"]:
            self.needs_extension |= bool(asks.intersection(_COMMANDS))
            return not asks.intersection(_COMMANDS)
        if self.for_script and isinstance(node, ast.ImportFrom) and node.module == "__future__":
            self.futures.append(ast.unparse(node))
            return True
        used = _names(_own_nodes(node), ast.Load | ast.Del) & self._missing
        if used and not in_function and not asks:
            self.warnings.append(f"uses {min(used)}, a result of reclaim's; that part is left out")
            return True
        unfit = self.for_script and magic and _NOTEBOOK_MAGICS.fullmatch(" ".join(magic[:2]))
        return bool(unfit or asks.intersection(_CALLS))

    def _note_names(self, node: ast.stmt, in_function: bool) -> None:
        if not in_function:
            self._missing -= _names(_own_nodes(node), ast.Store)
        self._bound |= _names(_own_nodes(node), ast.Store) | {getattr(node, "name", "")}
        free = _names(_own_nodes(node), ast.Load) - self._bound
        self.needs_import |= "reclaim" in free
        self.needs_shell |= bool(free & {"get_ipython", "display"})
        for name in sorted(filter(_OUTPUTS.fullmatch, free)) if not in_function else ():
            self.warnings.append(f"uses {name}, which is not the same outside this session")

    def _left_out(self, node: ast.AST, in_function: bool = False) -> Iterator[ast.stmt]:
        if isinstance(node, ast.Import | ast.ImportFrom):
            self._note_import(node)
        if isinstance(node, ast.stmt):
            if self._is_left_out(node, in_function):
                self._missing |= set() if in_function else _names(ast.walk(node), ast.Store)
                yield node
                return
            self._note_names(node, in_function)
        in_function |= isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from self._left_out(child, in_function)

    def _outside(self, node: ast.stmt, start: Position | None, stop: Position | None) -> bool:
        """Whether a rollback has undone the statement, or it has not yet run to its end."""
        first, last = _span(node)
        if start and first <= start < last:
            if not self._asks(node):
                self.warnings.append("went back in mid-statement, and the rest of that is left out")
            self._missing |= _names(_own_nodes(node), ast.Store)
        return bool((start and first <= start) or (stop and stop < last))

    def edit(self, step: Step, python: str, stop: Position | None) -> str | None:
        """The part of the cell's `python` to run. None if that is all of it, as it is."""
        self.warnings = []
        tree = parse(python)
        cuts: list[tuple[ast.stmt, bool]] = []  # each with whether a statement must take its place
        for node in tree.body if tree else ():
            if self._outside(node, step.start, stop):
                cuts.append((node, False))
            else:
                cuts += [(each, each is not node) for each in self._left_out(node)]
        return _cut(python, cuts) if cuts else None


def _cut(python: str, cuts: list[tuple[ast.stmt, bool]]) -> str:
    lines = python.encode().splitlines(keepends=True)  # columns count bytes
    for node, nested in reversed(cuts):
        (first, column), (last, end_column) = _span(node)
        before, after = lines[first - 1][:column], lines[last - 1][end_column:]
        alone = not nested and not before and not after.lstrip().startswith(b";")
        lines[first - 1 : last] = [] if alone else [before + b"pass" + after]
    return b"".join(lines).decode()
