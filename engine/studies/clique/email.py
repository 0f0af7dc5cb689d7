"""True cliques planted in a given graph: email-Eu-core by default."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import torch

from engine.arrays import Array
from engine.device.adjacency import BitAdjacency
from engine.embedding.spectral import ase
from engine.errors import GraphWarning, InputError
from engine.graph.datasets import DATASETS
from engine.graph.graph import Graph
from engine.models.planting import planted_positions
from engine.models.rdpg import sample_adjacency
from engine.randomness import stream_key
from engine.studies import user_graphs
from engine.studies.base import Axis, Cell
from engine.studies.clique.base import CliqueStudy, Dim
from engine.studies.clique.design import MAX_NODES, Variant

_USUAL_SECONDS = 2.0  # Of a replicate, at about a thousand nodes.


class CliqueEmail(CliqueStudy):
    title = "Planted cliques in a real graph"
    question = (
        "The graph is embedded before and after every edge is added among some random nodes. "
        "Does the embedding move, and does it move at those nodes?"
    )

    dataset: user_graphs.GraphSource
    cliques: Axis[Literal["full"]]  # type: ignore[assignment]  # There are no latent positions.
    dims: Axis[Dim | Literal["elbow"]]

    def _load(self, seed: int) -> user_graphs.Loaded:
        need_labels = "gee_labels" in self.methods
        graph, labels = user_graphs.load(self.dataset, seed, need_labels=need_labels)
        name = user_graphs.name_of(self.dataset)
        if graph.n_nodes > MAX_NODES:
            raise InputError(
                f"the clique study takes up to {MAX_NODES:,} nodes, and {name} has "
                f"{graph.n_nodes:,}; +experiment=power takes any graph"
            )
        if graph.weighted:
            message = f"the clique study ignores the weights of {name}; +experiment=power uses them"
            warnings.warn(message, GraphWarning, stacklevel=2)
        return user_graphs.Loaded(graph.simple("The clique study", keep_weights=False), labels)

    @cached_property
    def _data(self) -> user_graphs.Loaded:
        return self._load(self.seed)

    @cached_property
    def _elbow(self) -> int:
        return ase(self._data.graph, device="cpu").dim

    def datasets(self) -> dict[str, str]:
        self.check_sizes(self._data.graph.n_nodes)
        return {user_graphs.name_of(self.dataset): Graph.digest(*self._data)}

    def cells(self) -> list[Cell]:
        if self.dataset in DATASETS:
            return super().cells()
        # A report lists the cells too, and must need neither the user's file nor their code.
        return [
            Cell({"replicate": replicate, **key}, (replicate, key.get("method")), _USUAL_SECONDS)
            for replicate in range(self.replicates)
            for key in self.method_keys()
        ]

    def node_counts(self) -> list[int]:
        return [self._data.graph.n_nodes]

    def dimensions(self) -> list[int]:
        return sorted({self._elbow if dim == "elbow" else dim for dim in self.dims})

    def replicate_key(self, n: int, replicate: int) -> int:
        return stream_key(self.seed, user_graphs.name_of(self.dataset), n, replicate)

    def draw(
        self, keys: Sequence[int], members: Array, variants: Sequence[Variant], device: torch.device
    ) -> tuple[BitAdjacency, Array | None]:
        sampled, n = user_graphs.is_sampled(self.dataset), members.shape[2]
        graphs, labels = zip(
            *(self._load(key) if sampled else self._data for key in keys), strict=True
        )
        if others := {graph.n_nodes for graph in graphs} - {n}:
            name = user_graphs.name_of(self.dataset)
            raise InputError(f"{name} must keep to one size, but gave {n} and {others.pop()} nodes")
        # A true clique on an empty model is the clique alone, whatever the draws.
        empty, masks = np.zeros((n, 0)), members.reshape(-1, n)
        columns = np.stack([planted_positions(empty, mask, "full") for mask in masks])
        cliques = sample_adjacency(columns, [0] * len(masks), device).words
        originals = BitAdjacency.of(graphs if sampled else graphs[:1], device).words
        planted = cliques.unflatten(0, members.shape[:2]) | originals[:, None]
        return BitAdjacency(planted.flatten(0, 1)), None if labels[0] is None else np.stack(labels)
