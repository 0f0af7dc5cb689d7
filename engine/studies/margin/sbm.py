"""Margins in balanced block models, where theory says what to expect."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import pandas as pd
import torch
from pydantic import Field

from engine.arrays import Array
from engine.clustering.panel import cluster
from engine.entropy.evaluate import Scorer
from engine.errors import InputError
from engine.graph.graph import Graph
from engine.inference.audit.margins import margin
from engine.models.blocks import equal_sizes, sample_sbm
from engine.models.expected import expected_sbm, merge_cost, split_cost
from engine.partitions.agreement import nmi
from engine.partitions.perturbations import merge, split
from engine.randomness import generator, stream_key
from engine.studies.base import Axis, Cell, Count, Study, Tables
from engine.studies.graph_sets import Method, Probability, Replicates
from engine.studies.margin.rows import margin_row, method_tables, trial_rows

if TYPE_CHECKING:
    from engine.report.page import Section

Blocks = Annotated[Count, Field(ge=2)]
DESIGN = ["part", "graph", "n", "k", "p_out", "shuffled", "groups"]
_MEASURES = ["margin", "sampled_margin", "merge_cost", "split_cost", "nmi_of_optimum"]


class MarginSbm(Study):
    title = "Margins in block models"
    question = (
        "Do sampled graphs approach the margins of the expected graph as n grows? What is left of "
        "the margin near the detection threshold, and when the labels are random?"
    )
    revisions = (
        "The search for a distant witness now tries other groups, so margins differ slightly.",
    )

    p_in: Annotated[float, Field(gt=0, le=1)]
    replicates: Replicates
    n: Axis[Count]
    k: Axis[Blocks]
    p_out: Axis[Probability]
    base_n: Count
    base_k: Blocks
    threshold_p_out: Axis[Probability]
    shuffled: Axis[Probability]
    methods: Axis[Method] | None = None

    def cells(self) -> list[Cell]:
        if min(self.n) < 2 * max(self.k) or self.base_n < 2 * self.base_k:
            raise InputError("every block needs two nodes: n and base_n must be at least twice k")
        base, clearest = (self.base_n, self.base_k), min(self.threshold_p_out)
        growing = [(n, k, p_out, 0.0) for n in self.n for k in self.k for p_out in self.p_out]
        designs = [("size", "sampled", *design) for design in growing]
        designs += [("threshold", "sampled", *base, p_out, 0.0) for p_out in self.threshold_p_out]
        designs += [("labels", "sampled", *base, clearest, share) for share in self.shuffled]
        work = [(*design, index) for index in range(self.replicates) for design in designs]
        work = [("size", "expected", *design, 0) for design in growing] + work
        cells = []
        for values in work:
            key: dict[str, Any] = dict(zip([*DESIGN[:-1], "replicate"], values, strict=True))
            entries = key["n"] ** 2 * (1 if key["graph"] == "expected" else self.p_in)
            cells.append(Cell(key, None, 0.1 + 3e-6 * entries, int(120 * entries)))
        return cells

    def run(self, cells: Sequence[Cell], device: torch.device) -> list[Tables]:
        return [self._run(cell, str(device)) for cell in cells]

    def _run(self, cell: Cell, device: str) -> Tables:
        key, k = stream_key(self.seed, cell.name), int(cell.key["k"])
        graph, labels = self._draw(cell.key, key)
        scorer, halves = Scorer(graph), np.arange(len(labels)) % 2 == 1
        changed = merge(labels, np.array([[0, 1]])), split(labels, np.array([0]), halves)
        merged, halved = (scorer.h2(each) - scorer.h2(labels) for each in changed)
        rows, trials = [], []
        for groups in None, k:
            found = margin(graph, labels, groups, seed=key, device=device)
            row = (
                cell.key | margin_row(found, labels) | {"merge_cost": merged, "split_cost": halved}
            )
            optimum = cluster(graph, k=groups, seed=key, device=device).labels
            rows.append(row | {"nmi_of_optimum": nmi(optimum, labels, "cpu")})
            trials.append(trial_rows(found, cell.key))
        tables = {"results": pd.DataFrame(rows)}
        tables |= method_tables(self.methods, graph, labels, cell, key, device)
        if cell.key["part"] == "labels" and cell.key["replicate"] == 0:
            tables["trials"] = pd.concat(trials)
        return tables

    def _draw(self, design: dict[str, Any], key: int) -> tuple[Graph, Array]:
        model = equal_sizes(design["n"], design["k"]), self.p_in, design["p_out"]
        if design["graph"] == "expected":
            return expected_sbm(*model)
        (graph, labels), rng = sample_sbm(*model, seed=key), generator(key, "shuffle")
        nodes = rng.permutation(len(labels))[: round(design["shuffled"] * len(labels))]
        labels[nodes] = labels[rng.permutation(nodes)]
        return graph, labels

    def summarise(self, tables: Tables) -> pd.DataFrame:
        groups = tables["results"].groupby(DESIGN)
        summary = groups[_MEASURES].mean().join(groups[_MEASURES].std().add_suffix("_sd"))
        summary.insert(0, "replicates", groups.size())
        summary = summary.reset_index()
        designs = list(zip(summary.n, summary.k, summary.p_out, strict=True))
        return summary.assign(
            merge_limit=[merge_cost(k, self.p_in, p_out) for _, k, p_out in designs],
            split_limit=[split_cost(k, self.p_in, p_out) for _, k, p_out in designs],
            signal_to_noise=[signal_to_noise(n, k, self.p_in, p_out) for n, k, p_out in designs],
        )

    def answer(self, tables: Tables) -> str:
        fixed, clauses = self.summarise(tables).query("groups == 'fixed'"), []
        parts = dict(list(fixed.groupby("part")))
        if "size" in parts:
            margins = parts["size"].pivot_table("margin", ["n", "k", "p_out"], "graph")
            margins = margins.reindex(columns=["expected", "sampled"])
            gaps = (margins.expected - margins.sampled).abs().groupby("n").mean().dropna()
            ends = dict.fromkeys(
                f"{gaps[n]:.3f} bits at n = {n}" for n in [*gaps.index[:1], *gaps.index[-1:]]
            )
            if ends:
                clauses.append(
                    f"sampled and expected margins differ on average by {' and '.join(ends)}"
                )
        if "threshold" in parts:
            rows, limit = parts["threshold"], threshold_p_out(self.base_n, self.base_k, self.p_in)
            kept = rows.p_out[rows.margin > 0]
            extent = f"positive up to p_out = {kept.max():g}" if len(kept) else "never positive"
            clauses.append(f"the margin is {extent}, against a detection threshold of {limit:.2f}")
        if "labels" in parts:
            worst = parts["labels"].sort_values("shuffled").iloc[-1]
            clauses.append(
                f"with {worst.shuffled:.0%} of the labels shuffled the margin is "
                f"{worst.margin:+.2f} bits"
            )
        return f"At the true K, {'; '.join(clauses)}." if clauses else ""

    def report(self, tables: Tables) -> Iterable["Section"]:
        from engine.studies.margin import figures

        threshold = threshold_p_out(self.base_n, self.base_k, self.p_in)
        return figures.sbm_sections(self.summarise(tables), tables, threshold)


def signal_to_noise(n: int, k: int, p_in: float, p_out: float) -> float:
    """The Kesten–Stigum ratio λ₂² / λ₁ of the expected graph; blocks are detectable above 1."""
    return n * (p_in - p_out) ** 2 / (k * (p_in + (k - 1) * p_out))


def threshold_p_out(n: int, k: int, p_in: float) -> float:
    """The p_out below p_in at which that ratio is 1."""
    linear = k * (k - 1)
    return p_in - (math.sqrt(linear**2 + 4 * n * k * k * p_in) - linear) / (2 * n)
