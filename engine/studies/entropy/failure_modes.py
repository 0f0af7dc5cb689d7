"""Where the lowest entropy misses planted labels, and whether the degree correction helps."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import pandas as pd
import torch
from pydantic import Field, field_validator

from engine.arrays import Array
from engine.clustering.panel import cluster
from engine.entropy.evaluate import Scorer
from engine.errors import InputError
from engine.graph.graph import Graph
from engine.inference.audit.failure_modes import failure_modes
from engine.models.blocks import equal_sizes, sample_bipartite_groups, sample_sbm
from engine.models.lfr import sample_lfr
from engine.partitions.agreement import agreement
from engine.randomness import stream_key
from engine.studies.base import Axis, Cell, Count, Study, Tables
from engine.studies.entropy.alpha_choice import alpha_gains
from engine.studies.graph_sets import (
    Method,
    Probability,
    Replicates,
    class_count,
    labelled_graph,
    partition_by,
    rough_edges,
    sample_with_hubs,
    source_named,
)
from engine.studies.user_graphs import GraphSources, digests, name_of

if TYPE_CHECKING:
    from engine.report.page import Section

Exponent = Annotated[float, Field(ge=1.1, le=100)]
DESIGN = ["family", "level", "method", "alpha"]
# α is chosen on graphs with hubs, and judged on the rest.
TUNING = ("F4", "F4_unequal")
_FAMILIES = ("F1", "F2", "F3", *TUNING)
_BLOCKS = 4
_MISSED_NMI = 0.8


class FailureModes(Study):
    title = "Failure modes of structural entropy"
    question = (
        "Four families of graphs strain the objective in four ways. Where does the partition of "
        "lowest H2 miss the planted labels, and does subtracting α Σ ln(V_c / n) help?"
    )
    revisions = (
        "Leiden now moves nodes on the way back from its coarsest level, in fewer passes.",
    )

    replicates: Replicates
    n: Annotated[Count, Field(ge=200)]
    mean_degree: Annotated[float, Field(gt=0, le=20)]
    mixing: Annotated[float, Field(ge=0, le=0.75)]
    f1_mixing: Axis[Probability]
    f2_groups: Axis[Annotated[Count, Field(ge=2)]]
    f3_across: Axis[Probability]
    f4_exponents: Axis[Exponent]
    lfr_mu: Axis[Probability]
    graphs: GraphSources
    alphas: Axis[Annotated[float, Field(ge=0, le=1000)]]
    methods: Axis[Method] = Field(["infomap", "leiden_modularity", "spectral"])  # Beside entropy.

    @field_validator("alphas")
    @classmethod
    def _with_baseline(cls, alphas: list[float]) -> list[float]:
        return sorted({0.0, *alphas})

    def datasets(self) -> dict[str, str]:
        return digests(self.graphs, self.seed, need_labels=True)

    def cells(self) -> list[Cell]:
        if 2 * max(self.f2_groups) > self.n:
            raise InputError(f"f2_groups must be at most n/2 = {self.n // 2}")
        levels: dict[str, list[Any]] = {
            "F1": self.f1_mixing,
            "F2": self.f2_groups,
            "F3": self.f3_across,
            "F4": self.f4_exponents,
            "F4_unequal": self.f4_exponents,
            "lfr": self.lfr_mu,
        }
        edges = {name_of(source): rough_edges(source) for source in self.graphs}
        if taken := sorted(set(edges) & set(levels)):
            raise InputError(f"{taken[0]} is a family of this study; give the graph another name")
        designs = [(family, float(level)) for family, each in levels.items() for level in each]
        return [
            Cell({"family": family, "level": level, "replicate": index}, None, 4e-5 * size)
            for index in range(self.replicates)
            for family, level in [*designs, *((name, 0.0) for name in edges)]
            for size in [edges.get(family, self.n * self.mean_degree / 2) * len(self.alphas) / 4]
        ]

    def run(self, cells: Sequence[Cell], device: torch.device) -> list[Tables]:
        return [self._run(cell, str(device)) for cell in cells]

    def _run(self, cell: Cell, device: str) -> Tables:
        key, family = stream_key(self.seed, cell.name), str(cell.key["family"])
        graph, labels = self._draw(family, float(cell.key["level"]), key)
        scorer, k = Scorer(graph), class_count(labels)
        runs = [
            (name, alpha, cluster(graph, k=groups, alpha=alpha, seed=key, device=device).labels)
            for name, groups in (("entropy_free", None), ("entropy_fixed", k))
            for alpha in self.alphas
        ]
        if family in _FAMILIES:
            runs += [
                (name, 0.0, partition_by(name, graph, labels, key, device)) for name in self.methods
            ]
        rows, baseline = [], scorer.h2(labels)
        for name, alpha, found in runs:
            h2 = scorer.h2(found)
            row = cell.key | {"method": name, "alpha": alpha, "k": int(found.max()) + 1, "h2": h2}
            scores = {x: y.item() for x, y in agreement(found, labels)._asdict().items()}
            rows.append(row | {"h2_less_labels": h2 - baseline} | scores)
        flags = {code: mode.present for code, mode in failure_modes(scorer, labels, key).items()}
        return {"results": pd.DataFrame(rows), "flags": pd.DataFrame([cell.key | flags])}

    def _draw(self, family: str, level: float, key: int) -> tuple[Graph, Array]:
        if family not in (*_FAMILIES, "lfr"):
            return labelled_graph(source_named(self.graphs, family), key)
        if family == "lfr":
            return sample_lfr(self.n, level, seed=key)
        sizes = equal_sizes(self.n, {"F1": 2, "F2": int(level)}.get(family, _BLOCKS))
        if family == "F3":
            across, other = self.mean_degree * level, self.mean_degree * (1 - level)
            rates = across / sizes[0], other / (self.n - sizes[0])
            return sample_bipartite_groups(sizes, *rates, seed=key)
        if family == "F4_unequal":
            sizes = [self.n * share // 10 for share in (1, 2, 3, 4)]
        n, mixing = sum(sizes), level if family == "F1" else self.mixing
        inside = sum(size * (size - 1) for size in sizes)
        # Small groups fill up; their nodes then have fewer edges, at the same mixing.
        p_in = min(1.0, (1 - mixing) * n * self.mean_degree / inside)
        leaving = (
            p_in * inside * mixing / (1 - mixing) if p_in == 1 else mixing * n * self.mean_degree
        )
        p_out = leaving / (n * (n - 1) - inside)
        if family in TUNING:
            return sample_with_hubs(sizes, p_in, p_out, level, key)
        return sample_sbm(sizes, p_in, p_out, seed=key)

    def summarise(self, tables: Tables) -> pd.DataFrame:
        groups = tables["results"].groupby(DESIGN)
        measures = groups[["nmi", "ari", "k", "h2_less_labels"]]
        summary = measures.mean().join(measures.std().add_suffix("_sd"))
        summary.insert(0, "replicates", groups.size())
        return summary.reset_index()

    def answer(self, tables: Tables) -> str:
        results = tables["results"]
        plain = results[results.family.isin(_FAMILIES) & (results.alpha == 0)]
        sentences = []
        for method, words in (
            ("entropy_free", "any number of groups"),
            ("entropy_fixed", "the true number"),
        ):
            means = plain[plain.method == method].groupby(["family", "level"]).nmi.mean()
            if len(means):
                missed = means[means < _MISSED_NMI].index.unique("family")
                where = f", in {', '.join(missed)}" if len(missed) else ""
                sentences.append(
                    f"With {words}, the lowest H2 has a mean NMI below {_MISSED_NMI} in "
                    f"{(means < _MISSED_NMI).sum()} of {len(means)} settings{where}."
                )
        gains = alpha_gains(results, TUNING)
        judged = gains[gains.chosen & (gains.graphs != "tuning")].nmi_gain
        if len(judged):
            sentences.append(
                f"The α chosen on graphs with hubs changes NMI by {judged.min():+z.2f} to "
                f"{judged.max():+z.2f} on the other kinds."
            )
        return " ".join(sentences)

    def report(self, tables: Tables) -> Iterable["Section"]:
        from engine.studies.entropy import failure_figures

        return failure_figures.sections(self.summarise(tables), tables, TUNING)
