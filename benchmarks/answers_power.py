"""`power`'s curves for ASE, and how often each method sees a group where none is planted."""

from collections.abc import Iterator

import numpy as np

import engine
from benchmarks import markdown
from benchmarks.bench_power import DIMS, SIZES
from engine.inference.power.analysis import power
from engine.inference.power.detectors import BUILT_IN


def curves(replicates: int) -> str:
    rows = []
    for name, dim in DIMS.items():
        table = power(
            engine.load_dataset(name)[0], "ase", SIZES, dim=dim, replicates=replicates
        ).table
        for column, title in ("power", "power"), ("auc", "AUC"):
            rows.append([f"{name}, d = {dim}: {title}", *(f"{each:.2f}" for each in table[column])])
    return markdown.table([f"Size, with {replicates:,} replicates", *SIZES], rows)


def false_alarms(replicates: int) -> str:
    rows = []
    for name in DIMS:
        found = power(engine.load_dataset(name)[0], BUILT_IN, 0, replicates=replicates)
        rows.append([name, *np.char.mod("%.3f", found.table["power"])])
    return markdown.table([f"Nothing planted, {replicates:,} replicates", *BUILT_IN], rows)


def tables(graphs: int) -> Iterator[str]:
    yield curves(5 * graphs)
    yield false_alarms(graphs)
