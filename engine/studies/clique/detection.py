"""Recovering a planted clique from one graph: the search beside simpler detectors."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
import pandas as pd
import torch
from pydantic import Field

from engine.arrays import Array
from engine.embedding.spectral import ase
from engine.errors import InputError
from engine.inference.cliques.finding import find_clique
from engine.inference.cliques.search import LEAST_SIZE
from engine.models.planting import PlantedPair, clique_size, planted_pair
from engine.models.rdpg import unlabeled_positions
from engine.randomness import stream_key
from engine.studies.base import Axis, Cell, Count, Study, Tables
from engine.studies.clique.base import Size
from engine.studies.clique.design import KINDS, MAX_NODES

if TYPE_CHECKING:
    from engine.report.page import Section

Detector = Literal["search", "search_free", "spectral", "degree"]
_DESIGN = ["n", "clique", "clique_size", "method"]
_EIGENVECTORS = 3  # The background's two, and the clique's.
_RECOVERED = 0.9  # Mean F1.
_LABELS = {
    "search": "search, size given",
    "search_free": "search, size unknown",
    "spectral": "best eigenvector",
    "degree": "degree",
}


class CliqueDetection(Study):
    title = "Finding a planted clique"
    question = (
        "A clique is planted in a random dot product graph, and a detector sees only the result. "
        "How small a clique does each one recover?"
    )
    revisions = ("The search was redesigned, and recovers smaller cliques.",)

    n: Axis[Annotated[int, Field(strict=True, ge=10, le=MAX_NODES)]]
    cliques: Axis[Literal["pseudo", "full"]]
    sizes: Axis[Size]
    methods: Axis[Detector]
    replicates: Annotated[Count, Field(le=100_000)]

    def counts(self, n: int) -> list[int]:
        counts = sorted({clique_size(size, n) for size in self.sizes})
        if counts[0] < LEAST_SIZE:
            raise InputError(f"a clique needs at least {LEAST_SIZE} nodes, not {counts[0]}")
        return counts

    def cells(self) -> list[Cell]:
        calls = {n: len(self.counts(n)) * len(self.methods) for n in self.n}
        return [
            Cell(
                {"n": n, "clique": kind, "replicate": replicate},
                n,
                calls[n] * (0.02 + 2e-8 * n * n),
                20 * n * n,
            )
            for replicate in range(self.replicates)
            for n in self.n
            for kind in self.cliques
        ]

    def run(self, cells: Sequence[Cell], device: torch.device) -> list[Tables]:
        return [{"results": pd.DataFrame(self._rows(cell, str(device)))} for cell in cells]

    def _rows(self, cell: Cell, device: str) -> Iterable[dict[str, object]]:
        n, kind = int(cell.key["n"]), str(cell.key["clique"])
        key = stream_key(self.seed, "detection", n, int(cell.key["replicate"]))
        positions = unlabeled_positions(n, key)
        for size in self.counts(n):
            pair = planted_pair(positions, size, kind, seed=key, device=device)
            for method in self.methods:
                found = _detect(pair, method, device)
                right = int(np.isin(found, pair.nodes).sum())
                yield {
                    **cell.key,
                    "clique_size": size,
                    "method": method,
                    "found_size": len(found),
                    "recall": right / size,
                    "precision": right / len(found),
                    "f1": 2 * right / (size + len(found)),
                }

    def summarise(self, tables: Tables) -> pd.DataFrame:
        groups = tables["results"].groupby(_DESIGN)
        summary = groups[["recall", "precision", "f1"]].agg(["mean", "std"])
        summary.columns = [f"{name}_{kind.replace('std', 'sd')}" for name, kind in summary.columns]
        summary.insert(0, "replicates", groups.size())
        return summary.reset_index()

    def answer(self, tables: Tables) -> str:
        summary = self.summarise(tables)
        n, lines = summary["n"].max(), []
        for kind, rows in summary[summary["n"] == n].groupby("clique"):
            least = rows[rows["f1_mean"] >= _RECOVERED].groupby("method")["clique_size"].min()
            none = f"none up to {rows['clique_size'].max():,}"
            tried = [method for method in _LABELS if method in set(rows["method"])]
            sizes = "; ".join(f"{_LABELS[method]}: {least.get(method, none)}" for method in tried)
            lines.append(
                f"At n = {n:,}, the fewest nodes of a {KINDS[kind]} recovered with a mean F1 of "
                f"{_RECOVERED} were, for {sizes}."
            )
        return "\n".join(lines)

    def report(self, tables: Tables) -> Iterable["Section"]:
        from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

        from engine.report import plotting
        from engine.report.page import Section

        summary = self.summarise(tables)
        ns, kinds = (sorted(set(summary[axis])) for axis in ("n", "clique"))
        figure, grid = plotting.panels(len(ns), len(kinds), (3.2, 2.2), sharey=True)
        for (n, kind, method), rows in summary.groupby(["n", "clique", "method"]):
            axes = grid[ns.index(n), kinds.index(kind)]
            error = 2 * rows.f1_sd / np.sqrt(rows.replicates)
            style = plotting.series_style(list(_LABELS).index(method))
            plotting.band(axes, rows.clique_size, rows.f1_mean, error, _LABELS[method], **style)
            axes.set(title=f"{KINDS[kind]}, n = {n}", xlabel="clique size", ylim=(-0.03, 1.03))
        for axes in grid.flat:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
            axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        for axes in grid[:, 0]:
            axes.set_ylabel("F1")
        plotting.shared_legend(figure)
        caption = (
            "Mean F1 of the recovered nodes, ± 2 standard errors. Every detector but one is told "
            "the size, and its F1 then equals its recall. The spectral one takes whichever end of "
            "the top three eigenvectors holds most of the clique, which flatters it."
        )
        yield Section("recovery", "Recovery against size", caption, figure)


def _detect(pair: PlantedPair, method: Detector, device: str) -> Array:
    graph, size = pair.after, len(pair.nodes)
    if method in ("search", "search_free"):
        given = size if method == "search" else None
        return find_clique(graph, given, top=1).nodes
    if method == "degree":
        return np.argsort(-np.diff(graph.csr.indptr), kind="stable")[:size]
    # Which eigenvector a clique takes depends on its size, so the truth picks for this rival.
    orders = ase(graph, _EIGENVECTORS, device=device).positions.T.argsort(1, kind="stable")
    ends = [*orders[:, :size], *orders[:, -size:]]
    return max(ends, key=lambda nodes: np.isin(nodes, pair.nodes).sum())
