"""Run benchmarks, store their rows, and rewrite the table in docs/performance.md."""

import argparse
import importlib
import importlib.metadata
import json
import os
import platform
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

FOLDER = Path(__file__).parent
RESULTS = FOLDER / "results"
PAGE = FOLDER.parent / "docs" / "performance.md"
_HEADER = (
    "| Work | graphsweep | First call | Peer | Peer's time | Ratio | Target | Notes |\n"
    "|---|---|---|---|---|---|---|---|"
)


def machine() -> dict[str, Any]:
    details = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    model = re.search(r"model name\s*: (.*)", details)
    libraries = "torch", "numba", "numpy", "scipy", "pandas", "igraph", "torch-geometric"
    return {
        "cpu": model[1] if model else platform.processor(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "threads": torch.get_num_threads(),
        "python": platform.python_version(),
        **{name: importlib.metadata.version(name) for name in libraries},
    }


def duration(seconds: float) -> str:
    unit, size = next(
        (unit, size)
        for unit, size in (("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3))
        if seconds >= (2 * size if size > 1 else size) or unit == "ms"
    )
    return f"{seconds / size:.3g} {unit}"


def table_line(row: dict[str, Any]) -> str:
    ours, theirs, target = row["ours"], row["theirs"], row["target"]
    first = duration(ours["first"]) if ours["first"] != ours["median"] else ""
    cells = [row["work"], duration(ours["median"]), first, row["peer"], "", "", ""]
    if theirs:
        ratio = theirs["median"] / ours["median"]
        verdict = f"{target:g}×{'' if ratio >= target else ', **missed**'}" if target else ""
        cells[4:] = duration(theirs["median"]), f"{ratio:.{int(ratio < 100)}f}×", verdict
    memory = f"peak {row['peak_bytes'] / 1e9:.2f} GB" if row["peak_bytes"] else ""
    return "| " + " | ".join([*cells, "; ".join(filter(None, [memory, row["note"]]))]) + " |"


def rewrite_page() -> None:
    """Fill each `<!-- name -->` … `<!-- end -->` span from results/<name>.json."""

    def table(span: re.Match[str]) -> str:
        rows = json.loads((RESULTS / f"{span[1]}.json").read_text(encoding="utf-8"))["rows"]
        return "\n".join([f"<!-- {span[1]} -->", _HEADER, *map(table_line, rows), "<!-- end -->"])

    page = PAGE.read_text(encoding="utf-8")
    page = re.sub(r"<!-- (\w+) -->.*?<!-- end -->", table, page, flags=re.DOTALL)
    PAGE.write_text(page, encoding="utf-8")


def main() -> None:
    known = sorted(path.stem.removeprefix("bench_") for path in FOLDER.glob("bench_*.py"))
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(known)}; default: all")
    names = parser.parse_args().names or known
    if unknown := set(names) - set(known):
        parser.error(f"unknown benchmark {unknown.pop()}; choose from {', '.join(known)}")
    if "OPENBLAS_CORETYPE" in os.environ:
        parser.error("OPENBLAS_CORETYPE can slow the NumPy and SciPy baselines; unset it")
    RESULTS.mkdir(exist_ok=True)
    for name in names:
        rows = []
        for row in importlib.import_module(f"benchmarks.bench_{name}").run():
            rows.append(asdict(row))
            print(table_line(rows[-1]), flush=True)
        record = json.dumps({"machine": machine(), "rows": rows}, indent=1, ensure_ascii=False)
        (RESULTS / f"{name}.json").write_text(record + "\n", encoding="utf-8")
    rewrite_page()


if __name__ == "__main__":
    main()
