"""The panel on labelled graphs, public or the user's."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from scipy.sparse.csgraph import connected_components

from engine.arrays import Array
from engine.graph.graph import Graph
from engine.randomness import stream_key
from engine.studies.base import Cell, Tables
from engine.studies.entropy.panel import PanelStudy
from engine.studies.graph_sets import labelled_graph, rough_edges, source_named
from engine.studies.user_graphs import GraphSource, GraphSources, digests, is_sampled, name_of


class EntropyReal(PanelStudy):
    title = "Structural entropy and real labels"
    published: ClassVar[dict[str, tuple[float, float]]] = {
        "karate": (1.00, 1.00),
        "cora": (-0.60, -0.72),
        "citeseer": (-0.74, 0.03),
        "polblogs": (-0.03, -0.03),
        "email_eu": (-0.70, -0.83),
        "amazon_photo": (-0.73, -0.84),
        "pubmed": (-0.79, 0.05),
        "amazon_computers": (-0.58, -0.40),
        "pooled": (-0.60, -0.50),
    }

    graphs: GraphSources
    largest_component: bool

    def datasets(self) -> dict[str, str]:
        return digests(self.graphs, self.seed, need_labels=True)

    def cells(self) -> list[Cell]:
        seconds = {name_of(source): 0.01 + 5e-6 * rough_edges(source) for source in self.graphs}
        # Greedy modularity is slow and draws nothing, so its seeds make one cheap batch.
        return [
            Cell(
                {"dataset": name, "method": method, "seed": seed},
                (name, method),
                0.05 if method == "greedy_modularity" else seconds[name],
            )
            for seed in range(self.replicates)
            for name in seconds
            for method in self.methods
        ]

    def run(self, cells: Sequence[Cell], device: torch.device) -> list[Tables]:
        name, method = str(cells[0].key["dataset"]), str(cells[0].key["method"])
        source, seeds = source_named(self.graphs, name), [int(cell.key["seed"]) for cell in cells]
        fixed = None if is_sampled(source) else self._draw(source, 0)
        rows: list[dict[str, object]] = []
        for seed in seeds:
            if rows and fixed and method == "greedy_modularity":
                rows.append(rows[0] | {"seed": seed})
            else:
                graph, labels = fixed or self._draw(source, seed)
                rows.append(self.row(name, graph, labels, method, seed, device))
        return [{"results": pd.DataFrame([row])} for row in rows]

    def _draw(self, source: GraphSource, seed: int) -> tuple[Graph, Array]:
        graph, labels = labelled_graph(source, stream_key(self.seed, name_of(source), seed))
        if not self.largest_component:
            return graph, labels
        components = connected_components(graph.csr)[1]
        kept = components == np.bincount(components).argmax()
        return Graph(graph.csr[kept][:, kept]), labels[kept]
