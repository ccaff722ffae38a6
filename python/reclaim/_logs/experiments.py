"""The table that compares experiments."""

from __future__ import annotations

from typing import Any

from reclaim._core import Sheet, duration_text
from reclaim._logs.record import Record, RecordedRun, history
from reclaim._logs.rows import MOST_COLUMNS, Column, add_table, names_in, peak_text, value_columns
from reclaim._results import Rows, note_names

_MOST_PRINTED = 50
_MOST_GPUS = 4
# Those that decide a result. A record has the rest too.
_PRINTED_VERSIONS = (
    "python torch jax tensorflow keras lightning pytorch_lightning fastai transformers numpy "
    "scipy pandas sklearn xgboost lightgbm"
)


def _figures(records: list[Record]) -> list[Column]:
    columns: list[Column] = [("took", "r", [duration_text(r.seconds) for r in records])]
    pools = {"RAM peak": [r.host for r in records]}
    for i in sorted({i for r in records for i in r.gpus})[:_MOST_GPUS]:
        pools[f"GPU {i} peak"] = [r.gpus.get(i) for r in records]  # type: ignore[misc]
    for heading, balances in pools.items():
        columns.append((heading, "r", [peak_text(b.peak, b.exact) if b else "" for b in balances]))
    if any(r.seed is not None for r in records):
        columns += value_columns([{"seed": r.seed} for r in records], ["seed"])
    return [*columns, ("outcome", "l", [_outcome_text(r) for r in records])]


def _outcome_text(record: Record) -> str:
    if record.error and record.outcome in ("open", "ended", "cancelled"):
        return f"{record.outcome}; a cell raised {record.error}"
    return f"{record.outcome}: {record.error}" if record.outcome == "error" else record.outcome


class Experiments(Rows[Record]):
    def _record(self, row: Record) -> dict[str, Any]:
        gpus = {f"gpu{i}_peak": gpu.peak for i, gpu in row.gpus.items()}
        ours = {"seconds": row.seconds, "host_peak": row.host.peak, **gpus}
        ours |= {key: getattr(row, key) for key in ("outcome", "error", "seed", "versions")}
        record: dict[str, Any] = {"name": row.name}
        for kind, values in (("param", row.params), ("metric", row.metrics)):
            for name, value in values.items():
                taken = (
                    name in record or name in ours or (kind == "metric" and self._is_param(name))
                )
                record[f"{kind}_{name}" if taken else name] = value
        return record | ours

    def _is_param(self, name: str) -> bool:
        return any(name in row.params for row in self)

    def _fill(self, sheet: Sheet) -> None:
        if not self:
            sheet.title("There was no experiment yet. Open one with `%reclaim begin NAME`.")
            return
        shown = self[-_MOST_PRINTED:]
        params, metrics = [r.params for r in shown], [r.metrics for r in shown]
        figures = _figures(shown)
        room = MOST_COLUMNS - len(figures) - 1
        chosen, results = names_in(params), names_in(metrics)
        if len(chosen) + len(results) > room:  # what all share can go below the table
            same = [n for n in chosen if all(p.get(n) == params[0].get(n) for p in params)]
            note_names(sheet, "all have", [f"{name}={params[0].get(name)!r}" for name in same])
            chosen = [name for name in chosen if name not in same]
        most = max(room // 2, room - len(results))
        left = room - len(chosen[:most])
        names = value_columns([{"name": r.name or "(no name)"} for r in shown], ["name"])
        values = value_columns(params, chosen[:most]) + value_columns(metrics, results[:left])
        add_table(sheet, names + values + figures)
        note_names(sheet, "not shown", chosen[most:] + results[left:])
        if len(shown) < len(self):
            sheet.note("", f"The last {len(shown)} of {len(self)}; to_pandas() has them all.")
        versions = (
            f"{name} {' or '.join(found)}"
            for name in _PRINTED_VERSIONS.split()
            if (found := dict.fromkeys(r.versions[name] for r in shown if name in r.versions))
        )
        sheet.note("versions", ", ".join(versions))


def experiments() -> Experiments:
    """This process's experiments side by side, oldest first, the open ones too.

    A row has `name`, `params`, `metrics` (the last of each that `exp.log` got), `seconds`, the
    peaks in `host` and `gpus`, `outcome`, `error`, `seed`, `versions`, and the logged `rows`.
    """
    return Experiments(each.record() if isinstance(each, RecordedRun) else each for each in history)
