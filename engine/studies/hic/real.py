"""Two real maps: SuperTAD's margins, the study's F1, and evidence that owes nothing to entropy."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Array
from engine.clustering.panel import cluster
from engine.errors import InputError
from engine.graph.datasets import data_folder
from engine.hic.callers import CALLERS
from engine.hic.domains import Domains, call_domains
from engine.hic.scores import against_random, boundary_agreement, label_boundaries, marked_share
from engine.studies.hic.blocks import change_table

START, RESOLUTION = 30_000_000, 25_000  # Of both maps, on chr19 of hg19.
_ANNOTATIONS = {
    "GM12878": (
        "GM12878_CTCF_peaks.hg19.chr19.bed",
        "GSE63525_GM12878_primary+replicate_Arrowhead_domainlist.chr19.txt",
    ),
    "IMR90": (
        "IMR90_CTCF_ENCFF203SRF.shifted_to_hg19.chr19_30.0-32.5Mb.bed",
        "GSE63525_IMR90_Arrowhead_domainlist.chr19.txt",
    ),
}
CELL_LINES = tuple(_ANNOTATIONS)
Row = dict[str, Any]


@dataclass(frozen=True)
class RealMap:
    matrix: Array
    outer: Array  # Boundaries of SuperTAD's published tree.
    inner: Array
    peaks: Array  # CTCF, in bins from the map's start, with fractions.
    arrowhead: Array  # Ends of Arrowhead domains, at the nearest edge.


def hic_folder(folder: str | None) -> Path:
    usual = [data_folder() / "hic", Path(os.path.abspath(data_folder())).parent / "hic"]
    return Path(folder).expanduser() if folder else next(filter(Path.is_dir, usual), usual[0])


def existing(paths: list[Path]) -> list[Path]:
    for path in paths:
        if not path.is_file():
            raise InputError(
                f"{path} does not exist. Set hic_dir to a folder with the files listed in "
                "docs/hic-study.md, or leave the real maps out with 'parts=[blocks,simulated]'"
            )
    return paths


def files(folder: str | None, cell_line: str) -> list[Path]:
    root = hic_folder(folder)
    matrix = root / "supertad" / f"example_sub_{cell_line}_chr19_KR25kb_matrix.txt"
    annotations = [root / "annotations" / name for name in _ANNOTATIONS[cell_line]]
    return existing([matrix, matrix.with_name(f"{matrix.name}.multi.tsv"), *annotations])


def load(folder: str | None, cell_line: str) -> RealMap:
    matrix_file, tree_file, peak_file, arrowhead_file = files(folder, cell_line)
    matrix = np.loadtxt(matrix_file)
    n = len(matrix)
    first, last = np.loadtxt(tree_file, int, usecols=(1, 5)).T
    is_outer = ((first[:, None] <= first) & (last[:, None] >= last)).sum(0) == 1
    peaks = (np.loadtxt(peak_file, usecols=(1, 2)).mean(1) - START) / RESOLUTION
    ends = np.rint((np.loadtxt(arrowhead_file, usecols=(1, 2), skiprows=1) - START) / RESOLUTION)
    return RealMap(
        matrix,
        np.unique(last[is_outer])[:-1],
        np.unique(last)[:-1],
        peaks[(peaks >= 0) & (peaks <= n)],
        np.unique(ends[(ends > 0) & (ends < n)]).astype(int),
    )


def _least_entropy(real: RealMap, depth: int = 1, k: int | None = None) -> Domains:
    return call_domains(real.matrix, depth, k, window="whole", device="cpu")


def margin_rows(real: RealMap) -> pd.DataFrame:
    """Every single change to SuperTAD's partitions under H2, and its tree's margins under H3."""
    optimum, tree = (_least_entropy(real, depth=depth) for depth in (1, 2))
    if not np.array_equal(tree.boundaries, real.inner):
        raise InputError("the exact tree is not SuperTAD's; these are not its files")
    partitions = {"H2 optimum": optimum.boundaries, "outer level": real.outer}
    tables = [
        change_table(real.matrix, boundaries).assign(partition=name)
        for name, boundaries in (partitions | {"inner level": real.inner}).items()
    ]
    own = {"change": "move or remove", "at": range(len(tree.margins)), "bins": 0}
    tables.append(pd.DataFrame(own | {"rise": tree.margins, "partition": "tree, under H3"}))
    return pd.concat(tables, ignore_index=True)


def clustered_boundaries(real: RealMap, method: str, k: int, seed: int) -> Array:
    """Groups need not be contiguous, so every change of label is a boundary."""
    if method == "exact":
        return _least_entropy(real, k=k).boundaries
    found = cluster(real.matrix, method, k, regularised=False, seed=seed, device="cpu")
    return label_boundaries(found.labels)


def study_rows(real: RealMap, tolerance: int, seed: int) -> Iterator[Row]:
    """Each method at the K of a level of SuperTAD's tree, scored against that level."""
    for level, reference in (("SuperTAD inner", real.inner), ("SuperTAD outer", real.outer)):
        for method in ("se_hybrid", "spectral", "exact"):
            found = clustered_boundaries(real, method, len(reference) + 1, seed)
            scores = boundary_agreement(found, reference, tolerance)._asdict()
            yield {"method": method, "reference": level, "boundaries": len(found), **scores}


def calls(real: RealMap, seed: int) -> dict[str, Array]:
    found = {
        "default": call_domains(real.matrix).boundaries,
        "exact": _least_entropy(real).boundaries,
        "exact, nested": _least_entropy(real, depth=2).boundaries,
    }
    for method in ("se_hybrid", "spectral"):
        found[method] = clustered_boundaries(real, method, len(real.inner) + 1, seed)
    return found | {name: caller(real.matrix) for name, caller in CALLERS.items()}


def evidence_rows(
    real: RealMap, found: dict[str, Array], tolerance: int, resamples: int, seed: int
) -> Iterator[Row]:
    scores: dict[str, Callable[[Array], float]] = {
        "CTCF": partial(marked_share, marks=real.peaks, tolerance=tolerance),
        "Arrowhead": lambda each: boundary_agreement(each, real.arrowhead, tolerance).f1,
    }
    for method, boundaries in found.items():
        for reference, score in scores.items():
            random, p_value = against_random(score, boundaries, len(real.matrix), resamples, seed)
            row = {"method": method, "reference": reference, "boundaries": len(boundaries)}
            yield row | {"score": score(boundaries), "random": random, "p_value": p_value}
