"""Run benchmarks, store their rows, and rewrite docs/performance.md."""

import argparse
import importlib
import importlib.metadata
import json
import os
import platform
import re
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from benchmarks import page

FOLDER = Path(__file__).parent


def machine() -> dict[str, Any]:
    details = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    model = re.search(r"model name\s*: (.*)", details)
    libraries = "torch", "numba", "numpy", "scipy", "pandas", "igraph", "torch-geometric"
    return {
        "cpu": model[1] if model else platform.processor(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "threads": torch.get_num_threads(),
        **({"gpu": torch.cuda.get_device_name()} if torch.cuda.is_available() else {}),
        "python": platform.python_version(),
        **{name: importlib.metadata.version(name) for name in libraries},
    }


def measure(name: str) -> None:
    rows = []
    for row in importlib.import_module(f"benchmarks.bench_{name}").run():
        rows.append(asdict(row))
        print(*filter(None, page.cells(rows[-1])), sep=" | ", flush=True)
    if rows:
        record = json.dumps({"machine": machine(), "rows": rows}, indent=1, ensure_ascii=False)
        (page.RESULTS / f"{name}.json").write_text(record + "\n", encoding="utf-8")


def main() -> None:
    known = sorted(path.stem.removeprefix("bench_") for path in FOLDER.glob("bench_*.py"))
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(known)}; default: all")
    names = parser.parse_args().names or known
    if unknown := set(names) - set(known):
        parser.error(f"unknown benchmark {unknown.pop()}; choose from {', '.join(known)}")
    if "OPENBLAS_CORETYPE" in os.environ:
        parser.error("OPENBLAS_CORETYPE can slow the NumPy and SciPy baselines; unset it")
    page.RESULTS.mkdir(exist_ok=True)
    for name in names:
        # A process each, so that first calls are first; and CPU rows stay off any GPU.
        variables = os.environ | ({} if name == "gpu" else {"CUDA_VISIBLE_DEVICES": ""})
        code = f"from benchmarks.__main__ import measure; measure({name!r})"
        subprocess.run([sys.executable, "-c", code], cwd=FOLDER.parent, env=variables, check=True)
    page.rewrite()


if __name__ == "__main__":
    main()
