"""read and plot, on logs as we write them and as editors and spreadsheets save them."""

import csv
import io
import math
import random
import re
import sys

import pytest

import reclaim
from harness import MIB, ROOT

pytestmark = pytest.mark.filterwarnings("error")

CSV, JSONL = (ROOT / f"tests/fixtures/log-1.{suffix}" for suffix in ("csv", "jsonl"))
TEXT, LINES = CSV.read_text("utf-8"), JSONL.read_text("utf-8")


def saved(tmp_path, content):
    path = tmp_path / "log.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def resave(change=lambda cell: cell, **dialect):
    out = io.StringIO()
    rows = csv.reader(io.StringIO(TEXT))
    csv.writer(out, **dialect).writerows([change(cell) for cell in row] for row in rows)
    return out.getvalue()


def numbers(group, point):
    def change(cell):
        if not re.fullmatch(r"[\d.]+", cell):
            return cell
        whole, dot, rest = cell.partition(".")
        return f"{int(whole):,}".replace(",", group) + point * len(dot) + rest

    return change


def lines_of(figure):
    return {
        a.get_title(): [repr(line.get_xydata().tolist()) for line in a.lines] for a in figure.axes
    }


@pytest.mark.parametrize("path", [CSV, JSONL])
def test_version_1_opens(path):
    first, second, third = reclaim.read(path)
    assert (first["epoch"], first["train_loss"], first["note"]) == (0, 1.234, "=café, 007")
    assert (second["val_loss"], second["note"], second["exact"]) == (math.inf, "NaN", False)
    assert math.isnan(third["train_loss"]) and third["note"] == [1, "a"]
    assert (third["host_peak_bytes"], third["gpu0_busy_percent"]) == (3072 * MIB, 91.5)
    assert first.get("val_loss") is None


@pytest.mark.parametrize(
    "content",
    [
        TEXT.rstrip(),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", ",,\r\n\r\n") + " \n,,,\n",
        TEXT.replace("true", "TRUE").replace("false", "0"),
        TEXT.encode("utf-8-sig"),
        resave(delimiter="\t").encode("utf-16"),
        resave(quoting=csv.QUOTE_ALL),
        resave(numbers("", ","), delimiter=";"),
        resave(numbers(".", ","), delimiter=";"),
        resave(numbers("\u202f", ","), delimiter=";"),
        resave(numbers(",", ".")),
        "sep=;\n" + resave(delimiter=";"),
        "My run,,\n\n" + TEXT,
        TEXT.replace("host_bytes", "Host Bytes").replace("seconds", " SECONDS "),
        TEXT.replace(",,,,\n", "\n"),
    ],
    ids=range(15),
)
def test_a_saved_table_reads_the_same(tmp_path, content):
    assert repr(list(reclaim.read(saved(tmp_path, content)))) == repr(list(reclaim.read(CSV)))


@pytest.mark.parametrize(
    "content",
    [
        LINES.rstrip(),
        "\n" + LINES.replace("\n", "\r\n\r\n"),
        LINES.encode("utf-16"),
        LINES.replace('"Infinity"', "Infinity").encode("utf-8-sig"),
    ],
    ids=range(4),
)
def test_saved_json_lines_read_the_same(tmp_path, content):
    assert repr(list(reclaim.read(saved(tmp_path, content)))) == repr(list(reclaim.read(JSONL)))


def test_joined_logs_read_as_one(tmp_path):
    other = "seconds,host_bytes,loss\n1.0,5,0.5\n"
    rows = reclaim.read(saved(tmp_path, TEXT + other))
    assert len(rows) == 4 and rows[3] == {"seconds": 1.0, "host_bytes": 5, "loss": 0.5}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT.encode("cp1252"), "line 2 is not UTF-8"),
        (LINES.encode("cp1252"), "line 1 is not UTF-8"),
        (b"PK\3\4\0\0 a workbook", "not UTF-8 text"),
        ("loss;epoch\n1,234;1\n", "'1,234' may or may not have a decimal comma"),
        ('a,b\n"1,2\n3,4\n', "line 2 has a quote"),
        ('a,b\n"1"x,2\n', "line 2 has a quote"),
        ("a,a\n1,2\n", "two columns are called 'a'"),
        (TEXT.replace("true", "WAHR").replace("false", "FALSCH"), "'WAHR' for exact"),
        ('[\n {"a": 1}\n]\n', "one JSON document"),
        ('{"a": 1, "reclaim_format": 2}\n', "later release"),
        ('{"a":' + "[" * 100_000 + "\n", "line 1 is nested too deeply"),
        ("a;b;step\n0.5;0,5;1.500\n", "'1.500' may or may not have a decimal point"),
    ],
    ids=range(12),
)
def test_what_cannot_be_read_is_refused_with_the_cause(tmp_path, content, cause):
    for function in (reclaim.read, reclaim.plot):
        with pytest.raises(reclaim.UsageError, match=f"can't read .*log.csv: .*{cause}"):
            function(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT + "Total" + "," * 13 + "\n", "line 5 has no time"),
        (TEXT + "3,0.1\n", "line 5 has 2 cells, but there are 14"),
        (LINES + "// my note\n", "line 4 is not valid JSON"),
        (LINES + "7\n", "line 4 is not a JSON object"),
        ("seconds,n\n1,1\n2,2\n3,3\n4,4", "line 5 has no line end"),
    ],
    ids=range(5),
)
def test_a_line_that_is_not_a_row_is_named(tmp_path, content, cause):
    with pytest.warns(UserWarning, match=cause):
        rows = reclaim.read(saved(tmp_path, content))
    assert len(rows) == 3 and cause in repr(rows)


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"can't read .*No such file"):
        reclaim.read(tmp_path / "none.csv")


def test_a_long_cell_leaves_the_csv_modules_limit_alone(tmp_path):
    limit = csv.field_size_limit()
    assert len(reclaim.read(saved(tmp_path, f"a\n{'x' * 900_000}\n"))[0]["a"]) == 900_000
    assert csv.field_size_limit() == limit


def test_rows_print_and_convert():
    rows = reclaim.read(CSV)
    assert re.search(r"took +CPU +RAM +peak +GPU 0 +peak +busy +memory busy", repr(rows))
    assert "2.5 GiB or more" in repr(rows) and "idle" not in repr(rows)
    assert list(rows.to_pandas()["epoch"]) == [0, 1, 2]


def test_the_table_says_when_the_gpu_was_idle(tmp_path):
    text = TEXT.replace("91.5", "12.0").replace("88.0", "12.0")
    assert "GPU 0 was busy 12% of the time while the CPU ran at" in repr(
        reclaim.read(saved(tmp_path, text))
    )


def test_plot_has_a_panel_for_each_metric_and_resource(tmp_path):
    figure = reclaim.plot(CSV)
    panels = {axes.get_title(): axes for axes in figure.axes}
    assert list(panels) == ["loss", "RAM, GiB", "GPU memory, GiB", "busy, %", "seconds"]
    assert panels["RAM, GiB"].lines[1].get_xydata().tolist() == [[0, 2], [1, 2.5], [2, 3]]
    assert [text.get_text() for text in panels["loss"].get_legend().texts] == ["train", "val"]
    assert panels["loss"].get_xlabel() == "epoch"
    assert figure._repr_png_().startswith(b"\x89PNG")
    for other in (JSONL, saved(tmp_path, resave(numbers(".", ","), delimiter=";"))):
        assert lines_of(reclaim.plot(other)) == lines_of(figure)
    assert not getattr(sys.modules.get("matplotlib.pyplot"), "get_fignums", list)()


def test_plot_takes_several_logs_odd_names_and_choices():
    rows = [{"epoch": 0, r"$\bad$": 1}, {"epoch": 0, r"$\bad$": "#DIV/0!"}, {r"$\bad$": 3}]
    figure = reclaim.plot(rows, rows)
    figure._repr_png_()
    (axes,) = figure.axes
    assert axes.get_xlabel() == "row" and "2 left out" in axes.get_title()
    assert [line.get_xdata().tolist() for line in axes.lines] == [[1, 3], [1, 3]]
    (axes,) = reclaim.plot(CSV, columns="host_bytes", x="time").axes
    assert axes.lines[0].get_xdata().tolist() == [0, 60, 120]
    with pytest.raises(reclaim.UsageError, match="Did you mean 'val_loss'"):
        reclaim.plot(CSV, columns=["val_los"])
    for nothing in ([], [{"note": "text"}], 5):
        with pytest.raises(reclaim.UsageError, match="plot"):
            reclaim.plot(nothing)


@pytest.mark.slow
@pytest.mark.parametrize("sample", [CSV, JSONL])
def test_a_million_rows_are_read_widened_and_plotted(tmp_path, sample):
    *head, _, _, last = sample.read_text("utf-8").splitlines(keepends=True)
    path = tmp_path / sample.name
    path.write_text("".join(head) + last * 1_000_000)
    with reclaim.Log(path) as log:
        log.row(new=1)
    rows = reclaim.read(path)
    assert len(rows) == 1_000_001 and rows[-2]["gpu0_busy_percent"] == 91.5 and rows[-1]["new"] == 1
    assert len(reclaim.plot(rows, columns="host_bytes").axes[0].lines[0].get_xdata()) == len(rows)


def test_a_figure_that_says_it_is_unknown_does_not_cost_its_row(tmp_path):
    content = "loss,seconds,host_bytes\n0.5,n/a,7\n0.4,#N/A,8\n0.3,2.5,9\n"
    rows = reclaim.read(saved(tmp_path, content))
    assert [(row["loss"], row["seconds"]) for row in rows] == [(0.5, None), (0.4, None), (0.3, 2.5)]


def test_a_title_above_json_lines_costs_only_itself(tmp_path):
    with pytest.warns(UserWarning, match="line 1 is not valid JSON"):
        assert len(reclaim.read(saved(tmp_path, "My best run\n" + LINES))) == 3


def test_in_a_file_with_both_decimal_signs_each_column_has_its_own(tmp_path):
    rows = reclaim.read(saved(tmp_path, "a;b\n1.234;1,234\n0.5;0,5\n"))
    assert list(rows) == [{"a": 1.234, "b": 1.234}, {"a": 0.5, "b": 0.5}]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_line_among_many_alike_is_read_and_numbered_as_it_is_alone(tmp_path, end):
    like = "a,0.5,7"
    odd = [f'"b\n{like}\nb",0.5,7', "c,n/a,7", "d,0.5", "e,0.5,7,8", "f,soon,7", " 'g ,1e3 , 8"]
    lines = ["note,seconds,host_bytes", *(each for line in odd for each in (like, like, line))]
    with pytest.warns(UserWarning, match="and so are 3 more"):
        rows = reclaim.read(saved(tmp_path, end.join([*lines, like, like])))
    assert [tuple(row.values()) for row in rows if row["note"] != "a"] == [
        (f"b\n{like}\nb", 0.5, 7),
        ("c", None, 7),
        ("g ", 1000.0, 8),
    ]
    assert rows.count({"note": "a", "seconds": 0.5, "host_bytes": 7}) == 13
    assert [cause.split()[1] for cause in rows.skipped] == ["12", "15", "18", "23"]


def test_a_number_of_any_length_is_the_one_that_python_reads(tmp_path):
    dice, cells = random.Random(0), ["0.5", "-0.0", "-0", "007", "5.", ".5", "9007199254740993.0"]
    for length in list(range(1, 21)) * 200:
        digits, point = "".join(dice.choices("0123456789", k=length)), dice.randint(1, length)
        cells += [dice.choice(("", "-", "+")) + each for each in (digits, "9" * length)]
        cells += [f"{sign}{digits[:point]}.{digits[point:]}" for sign in ("", "-")]
    rows = reclaim.read(saved(tmp_path, "\n".join(["n", *cells, ""])))
    numbers = [float(cell) if "." in cell else int(cell) for cell in cells]
    assert [repr(row["n"]) for row in rows] == list(map(repr, numbers))
