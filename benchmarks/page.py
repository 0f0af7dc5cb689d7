"""Writing stored rows into the tables and the plot of docs/performance.md."""

import json
import re
from pathlib import Path
from typing import Any

from benchmarks import markdown
from engine.report.plotting import COLOURS, FAINT, MARKERS, NEUTRAL, panels, render, styled

RESULTS = Path(__file__).parent / "results"
DOCS = Path(__file__).parent.parent / "docs"
COLUMNS = "Work", "graphsweep", "First call", "Memory", "Peer", "Its time", "Ratio", "Notes"
_NOTICEABLE_BYTES = 5e6

StoredRow = dict[str, Any]


def duration(seconds: float) -> str:
    units = ("h", 3600, 7200), ("min", 60, 120), ("s", 1, 1), ("ms", 1e-3, 1e-3), ("µs", 1e-6, 0)
    unit, size, _ = next(each for each in units if seconds >= each[2])
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def ratio(row: StoredRow) -> float:
    return row["theirs"]["median"] / row["ours"]["median"]


def cells(row: StoredRow) -> list[str]:
    ours, target = row["ours"], row["target"]
    first = duration(ours["first"]) if ours["first"] != ours["median"] else ""
    memory = f"+{ours['added_bytes'] / 1e6:,.0f} MB" * (ours["added_bytes"] > _NOTICEABLE_BYTES)
    memory = f"{row['peak_bytes'] / 1e6:,.0f} MB" if row["peak_bytes"] else memory
    against = ["", ""]
    if row["theirs"]:
        times = f"{ratio(row):,.{2 if ratio(row) < 3 else int(ratio(row) < 100)}f}×"
        if target:
            times = f"**{times}** (target {target:g}×{', missed' * (ratio(row) < target)})"
        against = [duration(row["theirs"]["median"]), times]
    return [
        row["work"],
        duration(ours["median"]),
        first,
        memory,
        row["peer"],
        *against,
        row["note"],
    ]


def table(rows: list[StoredRow]) -> str:
    columns = zip(COLUMNS, *map(cells, rows), strict=True)
    headings, *lines = zip(*(column for column in columns if any(column[1:])), strict=True)
    return markdown.table(headings, lines)


def plot(areas: dict[str, list[StoredRow]]) -> bytes:
    with styled():
        figure, grid = panels(size=(7.0, 3.6))
        axes = grid[0, 0]
        axes.axhline(1, color=FAINT)
        raced = {name: [row for row in rows if row["theirs"]] for name, rows in areas.items()}
        for index, (name, rows) in enumerate(each for each in raced.items() if each[1]):
            seconds = [row["theirs"]["median"] for row in rows]
            look = {
                "color": (*COLOURS[:6], NEUTRAL)[index % 7],
                "marker": f"{MARKERS}PX*"[index % 10],
            }
            axes.plot(seconds, list(map(ratio, rows)), ls="", ms=4.5, mew=0, label=name, **look)
        axes.set(xscale="log", yscale="log")
        axes.set(xlabel="The fastest peer's time, s", ylabel="Peer's time / graphsweep's")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:g}×")
        figure.legend(loc="outside right center")
        return render(figure, "png")[0]


def describe(machine: dict[str, Any]) -> str:
    card = f"{machine['gpu']} and " if "gpu" in machine else ""
    cores = f"{machine['threads']} cores of {machine['cpu']} ({machine['instructions']})"
    return f"{card}{cores}, with Python {machine['python']} and torch {machine['torch']}"


def rewrite() -> None:
    """Fill each `<!-- name -->` … `<!-- end -->` span from results/<name>.json."""
    stored = {path.stem: json.loads(path.read_bytes()) for path in sorted(RESULTS.glob("*.json"))}
    spans = {name: table(each["rows"]) for name, each in stored.items()}
    machines: dict[str, list[str]] = {}
    for name, each in stored.items():
        machines.setdefault(describe(each["machine"]), []).append(f"`{name}`")
    lines = (f"| {', '.join(names)} | {machine} |" for machine, names in machines.items())
    spans["machines"] = "\n".join(["| Areas | Machine |", "| --- | --- |", *lines])
    page = DOCS / "performance.md"
    text = re.sub(
        r"<!-- (\w+) -->.*?<!-- end -->",
        lambda span: f"<!-- {span[1]} -->\n{spans.get(span[1], 'Not measured.')}\n<!-- end -->",
        page.read_text("utf-8"),
        flags=re.DOTALL,
    )
    page.write_text(text, encoding="utf-8")
    # These are set against our own CPU path and our own Leiden, which are no peers.
    own = "gpu", "communities"
    areas = {name: each["rows"] for name, each in stored.items() if name not in own}
    (DOCS / "figures" / "performance.png").write_bytes(plot(areas))
