"""The panel on block models and LFR graphs."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import pandas as pd
import torch
from pydantic import AfterValidator, Field

from engine.arrays import Array
from engine.entropy.evaluate import Scorer
from engine.errors import InputError
from engine.graph.graph import Graph
from engine.models.blocks import equal_sizes, sample_sbm
from engine.models.lfr import mixing, sample_lfr
from engine.randomness import stream_key
from engine.studies.base import Axis, Cell, Count, Tables
from engine.studies.entropy.panel import PanelStudy
from engine.studies.graph_sets import Probability, sample_with_hubs


def _canonical(name: str) -> str:
    model, _, level = name.partition("_")
    digits = level.replace(".", "", 1).isdecimal()
    if model not in ("sbm", "dcsbm", "lfr") or not digits or float(level) > 1:
        raise InputError("should be sbm_P, dcsbm_P or lfr_MU, with a p_out or μ from 0 to 1")
    return f"{model}_{float(level):g}"


class EntropySynthetic(PanelStudy):
    title = "Structural entropy and planted labels"
    published: ClassVar[dict[str, tuple[float, float]]] = {
        "sbm_0.04": (-0.91, -0.91),
        "sbm_0.08": (-0.86, -0.86),
        "sbm_0.12": (-0.94, -1.00),
        "sbm_0.16": (-0.94, -0.92),
        "sbm_0.2": (-0.32, -0.34),
        "dcsbm_0.06": (-0.76, -0.76),
        "dcsbm_0.12": (-1.00, -1.00),
        "dcsbm_0.18": (-0.73, -0.75),
        "lfr_0.1": (0.16, 0.17),
        "lfr_0.3": (-0.53, -0.48),
        "lfr_0.4": (-0.25, -0.07),
        "pooled": (-0.83, -0.84),
    }

    sets: Axis[Annotated[str, AfterValidator(_canonical)]]
    n: Count
    k: Annotated[Count, Field(ge=2)]
    p_in: Probability
    degree_exponent: Annotated[float, Field(ge=1.1, le=10)]
    lfr_n: Annotated[Count, Field(ge=200)]

    def cells(self) -> list[Cell]:
        equal_sizes(self.n, self.k)  # Refuses a k above n before any work.
        edges = {"lfr": 10 * self.lfr_n}
        return [
            Cell({"dataset": name, "seed": seed}, None, 0.05 + 3e-5 * size, int(400 * size))
            for seed in range(self.replicates)
            for name in self.sets
            for size in [edges.get(name[:3], self.p_in * self.n**2 / 2)]
        ]

    def run(self, cells: Sequence[Cell], device: torch.device) -> list[Tables]:
        return [self._run(str(c.key["dataset"]), int(c.key["seed"]), device) for c in cells]

    def _run(self, name: str, seed: int, device: torch.device) -> Tables:
        graph, labels = self._draw(name, stream_key(self.seed, name, seed))
        rows = [self.row(name, graph, labels, method, seed, device) for method in self.methods]
        facts = {"dataset": name, "seed": seed, "edges": graph.n_edges, "k": labels.max() + 1}
        facts |= {"mixing": mixing(graph, labels), "h2_of_labels": Scorer(graph).h2(labels)}
        return {"results": pd.DataFrame(rows), "graphs": pd.DataFrame([facts])}

    def _draw(self, name: str, key: int) -> tuple[Graph, Array]:
        model, _, text = name.partition("_")
        sizes, level = equal_sizes(self.n, self.k), float(text)
        if model == "lfr":
            return sample_lfr(self.lfr_n, level, degree_exponent=self.degree_exponent, seed=key)
        if model == "dcsbm":
            return sample_with_hubs(sizes, self.p_in, level, self.degree_exponent, key)
        return sample_sbm(sizes, self.p_in, level, seed=key)
