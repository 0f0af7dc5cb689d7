"""Many VGAEs trained side by side, with the backward pass written out on the kernels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from engine import _kernels as kernels
from engine.device.adjacency import Adjacency, SparseAdjacency
from engine.device.tensors import key_tensor, to_tensor
from engine.embedding.features import Features
from engine.errors import InputError
from engine.randomness import generator, stream_key

_REPLAYS_WORTH_RECORDING = 8


@dataclass(frozen=True)
class Settings:
    dim: int = 2
    hidden: int = 32
    learning_rate: float = 0.01
    features: Features | None = None  # None for the identity.


@dataclass
class Training:
    """The state of B models. Widths are padded to multiples of 8 with units that stay zero."""

    settings: Settings
    propagation: Adjacency  # Â
    words: Tensor | None  # The decoder's target; None to sample pairs, beside Â's own edges.
    noise_keys: Tensor
    pair_keys: Tensor
    edge_weight: Tensor  # (B,) float32: (n² − s) / s
    loss_weight: Tensor  # (B,) float32: 1 / (2 (n² − s))
    weights: list[Tensor]  # W0 (B, inputs, hidden) float32; [Wμ Wσ] (B, hidden, 2 dim) float64.
    means: list[Tensor]
    squares: list[Tensor]
    clock: Tensor  # Epochs done. On the device, so that every epoch launches the same work.
    _replay: Callable[[], None] | None = field(default=None, init=False)

    @classmethod
    def start(
        cls, adjacency: Adjacency, words: Tensor | None, keys: Sequence[int], settings: Settings
    ) -> Self:
        n, device = adjacency.n_nodes, adjacency.device
        ones = adjacency.degrees().sum(1) + n
        if (ones == n * n).any():
            raise InputError(
                "the VGAE's loss is undefined for a complete graph: no pair is unlinked"
            )
        inputs = n if settings.features is None else settings.features.count
        weights = _glorot_weights(inputs, keys, settings, device)
        return cls(
            settings=settings,
            propagation=adjacency.with_loops().normalised(),
            words=words,
            noise_keys=key_tensor([stream_key(key, "noise") for key in keys], device),
            pair_keys=key_tensor([stream_key(key, "pairs") for key in keys], device),
            edge_weight=((n * n - ones) / ones).float(),
            loss_weight=(0.5 / (n * n - ones)).float(),
            weights=weights,
            means=[torch.zeros_like(each) for each in weights],
            squares=[torch.zeros_like(each) for each in weights],
            clock=torch.zeros((), dtype=torch.int32, device=device),
        )

    @property
    def epoch(self) -> int:
        return int(self.clock)

    def __getitem__(self, models: Tensor) -> Self:
        return replace(
            self,
            propagation=self.propagation[models],
            words=None if self.words is None else self.words[models],
            noise_keys=self.noise_keys[models],
            pair_keys=self.pair_keys[models],
            edge_weight=self.edge_weight[models],
            loss_weight=self.loss_weight[models],
            weights=[each[models] for each in self.weights],
            means=[each[models] for each in self.means],
            squares=[each[models] for each in self.squares],
            clock=self.clock.clone(),
        )

    def _encode(self) -> tuple[Tensor, Tensor]:
        features, first = self.settings.features, self.weights[0]
        inputs = first if features is None else features.times(first)
        hidden = self.propagation.multiply(inputs, rectify=True)
        return hidden, self.propagation.multiply(kernels.device.mix(hidden, self.weights[1]))

    def _decode(self, z: Tensor, with_loss: bool) -> tuple[Tensor, Tensor | None]:
        if self.words is not None:
            return kernels.embedding.decode(self.words, z, self.edge_weight, with_loss)
        assert isinstance(self.propagation, SparseAdjacency)
        edges, draws = (
            (self.propagation.indptr, self.propagation.indices),
            (self.pair_keys, self.clock),
        )
        return kernels.embedding.decode_sampled(*edges, z, self.edge_weight, *draws, with_loss)

    def positions(self) -> Tensor:
        """μ, as (B, n, dim) float64."""
        return self._encode()[1][..., : self.settings.dim].double()

    def gradients(self, with_loss: bool = False) -> tuple[list[Tensor], Tensor | None]:
        """The gradients of `weights` under this epoch's noise and, if asked, the (B,) loss."""
        d, kl_weight = self.settings.dim, self.propagation.n_nodes**-2
        hidden, heads = self._encode()
        z, sigma = kernels.embedding.sample_latent(heads, d, self.noise_keys, self.clock)
        slope, loss = self._decode(z, with_loss)
        in_heads = kernels.embedding.latent_gradient(
            heads, z, sigma, slope, self.loss_weight, kl_weight
        )
        in_mixed = self.propagation.multiply(in_heads)
        in_first = self.propagation.multiply(
            kernels.device.mix(in_mixed, self.weights[1].mT, gate=hidden)
        )
        if self.settings.features is not None:
            in_first = self.settings.features.transposed_times(in_first)
        gradients = [in_first, kernels.device.inner(hidden, in_mixed)]
        if loss is not None:
            mu, log_sigma = heads[..., :d].double(), heads[..., d : 2 * d].double()
            log_sigma = log_sigma.clamp(max=kernels.embedding.MAX_LOG_SIGMA)
            divergence = (mu.square() + sigma.double().square() - 1) / 2 - log_sigma
            loss = self.loss_weight * loss + kl_weight * divergence.sum((1, 2))
        return gradients, loss

    def step(self, with_loss: bool = False) -> Tensor | None:
        """One epoch of Adam. The loss, if asked, is the one before the update."""
        gradients, loss = self.gradients(with_loss)
        self.clock.add_(1)
        for state in zip(self.weights, gradients, self.means, self.squares, strict=True):
            kernels.embedding.adam_step(*state, self.clock, self.settings.learning_rate)
        return loss

    def advance(self, epochs: int, tick: Callable[[], None] = lambda: None) -> None:
        """`step` and `tick`, many times. A GPU replays the epoch as one CUDA graph."""
        # Launches cost little beside a longer block, and its cuSPARSE products cannot be recorded.
        rows = max(self.propagation.n_nodes, self.weights[0].shape[1])
        records = self.clock.is_cuda and rows <= kernels.device.CUSPARSE_NODES
        for left in reversed(range(epochs)):
            (self._replay or self.step)()
            tick()
            if records and self._replay is None and left >= _REPLAYS_WORTH_RECORDING:
                self._replay = kernels.device.record(self.step, self.clock.device)


def _glorot_weights(
    n: int, keys: Sequence[int], settings: Settings, device: torch.device
) -> list[Tensor]:
    hidden, d = settings.hidden, settings.dim
    draws = np.empty((len(keys), hidden * (n + 2 * d)))

    def draw(start: int, stop: int) -> None:
        for b in range(start, stop):
            generator(keys[b], "weights").random(out=draws[b])

    kernels.run_tasks(draw, len(keys), 5 * draws.size)
    parts = to_tensor(draws, device).split([n * hidden, hidden * 2 * d], 1)
    width = hidden + -hidden % 8
    first = kernels.device.empty_block(parts[0], (len(keys), n, width), torch.float32).zero_()
    heads = parts[0].new_zeros(len(keys), width, 2 * d + -2 * d % 8)
    layers = (first[..., :hidden], n + hidden), (heads[:, :hidden, : 2 * d], hidden + d)
    for part, (layer, fans) in zip(parts, layers, strict=True):
        layer.copy_(part.mul_(2).sub_(1).mul_(math.sqrt(6 / fans)).view(layer.shape))
    return [first, heads]
