"""True cliques planted in a real graph: email-Eu-core by default."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import torch

from engine.arrays import Array
from engine.device.adjacency import BitAdjacency
from engine.embedding.spectral import ase
from engine.graph.datasets import load_dataset
from engine.graph.graph import Graph
from engine.models.planting import planted_positions
from engine.models.rdpg import sample_adjacency
from engine.randomness import stream_key
from engine.studies.base import Axis
from engine.studies.clique.base import CliqueStudy, Dim
from engine.studies.clique.design import Variant


class CliqueEmail(CliqueStudy):
    title = "Planted cliques in a real graph"
    question = (
        "The graph is embedded before and after every edge is added among some random nodes. "
        "Does the embedding move, and does it move at those nodes?"
    )

    dataset: str
    cliques: Axis[Literal["full"]]  # type: ignore[assignment]  # There are no latent positions.
    dims: Axis[Dim | Literal["elbow"]]

    @cached_property
    def _data(self) -> tuple[Graph, Array]:
        return load_dataset(self.dataset)

    @cached_property
    def _elbow(self) -> int:
        return ase(self._data[0], device="cpu").dim

    def datasets(self) -> dict[str, str]:
        graph, labels = self._data
        return {self.dataset: graph.digest(labels)}

    def node_counts(self) -> list[int]:
        return [self._data[0].n_nodes]

    def dimensions(self) -> list[int]:
        return sorted({self._elbow if dim == "elbow" else dim for dim in self.dims})

    def replicate_key(self, n: int, replicate: int) -> int:
        return stream_key(self.seed, self.dataset, n, replicate)

    def draw(
        self, keys: Sequence[int], members: Array, variants: Sequence[Variant], device: torch.device
    ) -> tuple[BitAdjacency, Array]:
        graph, labels = self._data
        # A true clique on an empty model is the clique alone, whatever the draws.
        empty = np.zeros((graph.n_nodes, 0))
        masks = members.reshape(-1, graph.n_nodes)
        columns = np.stack([planted_positions(empty, mask, "full") for mask in masks])
        cliques = sample_adjacency(columns, [0] * len(masks), device)
        planted = BitAdjacency(cliques.words | BitAdjacency.of([graph], device).words)
        return planted, np.tile(labels, (len(keys), 1))
