"""The VGAE for a batch of copies: trained on the graph once, and then further on each copy."""

from collections.abc import Sequence

import torch

from engine.arrays import Array, to_numpy
from engine.device.adjacency import BitAdjacency, SparseAdjacency, adjacency_of
from engine.embedding.autoencoder import vgae
from engine.embedding.training import Settings, Training
from engine.graph.graph import Graph
from engine.inference.power.copies import Copies, Copy, links_of
from engine.inference.power.settings import SETTINGS


class WarmAutoencoder:
    def __init__(self, copies: Copies, dim: int, gpu: torch.device | None) -> None:
        self.device, self.settings = gpu or torch.device("cpu"), Settings(dim)
        graph = links_of(copies.graph.csr)
        # `vgae` knows which loss suits the graph and when to stop, but keeps no weights.
        trial = vgae(graph, dim, seed=copies.key, device=str(self.device))
        self.sampled_loss = trial.sampled_loss
        self.base = self._start([graph], [copies.key])
        self.base.advance(int(trial.epochs))

    def _start(self, graphs: list[Graph], keys: list[int]) -> Training:
        if self.sampled_loss:
            adjacency = SparseAdjacency.of(graphs, self.device)
            return Training.start(adjacency, None, keys, self.settings)
        words = BitAdjacency.of(graphs, self.device).words
        return Training.start(adjacency_of(graphs, self.device), words, keys, self.settings)

    def __call__(self, batch: Sequence[Copy]) -> list[Array]:
        graphs = [links_of(copy.matrix) for copy in batch]
        training = self._start(graphs, [copy.key for copy in batch])
        for state in ("weights", "means", "squares"):
            for own, base in zip(getattr(training, state), getattr(self.base, state), strict=True):
                own.copy_(base)
        training.clock.copy_(self.base.clock)
        training.advance(SETTINGS.vgae_epochs)
        return list(to_numpy(training.positions()))
