"""The panel on labelled public graphs."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from scipy.sparse.csgraph import connected_components

from engine.graph.datasets import load_dataset
from engine.graph.graph import Graph
from engine.studies.base import Axis, Cell, Tables
from engine.studies.entropy.panel import PanelStudy
from engine.studies.graph_sets import Dataset, digests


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

    graphs: Axis[Dataset]
    largest_component: bool

    def datasets(self) -> dict[str, str]:
        return digests(self.graphs)

    def cells(self) -> list[Cell]:
        seconds = {name: 0.01 + 5e-6 * load_dataset(name)[0].n_edges for name in self.graphs}
        # Greedy modularity is slow and draws nothing, so its seeds make one cheap batch.
        return [
            Cell(
                {"dataset": name, "method": method, "seed": seed},
                (name, method),
                0.05 if method == "greedy_modularity" else seconds[name],
            )
            for seed in range(self.replicates)
            for name in self.graphs
            for method in self.methods
        ]

    def run(self, cells: Sequence[Cell], device: torch.device) -> list[Tables]:
        name, method = str(cells[0].key["dataset"]), str(cells[0].key["method"])
        graph, labels = load_dataset(name)
        if self.largest_component:
            components = connected_components(graph.csr)[1]
            kept = components == np.bincount(components).argmax()
            graph, labels = Graph(graph.csr[kept][:, kept]), labels[kept]
        rows: list[dict[str, object]] = []
        for seed in (int(cell.key["seed"]) for cell in cells):
            if rows and method == "greedy_modularity":
                rows.append(rows[0] | {"seed": seed})
            else:
                rows.append(self.row(name, graph, labels, method, seed, device))
        return [{"results": pd.DataFrame([row])} for row in rows]
