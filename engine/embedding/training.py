"""Many VGAEs trained side by side, with the backward pass written out on the kernels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from engine import _kernels as kernels
from engine.arrays import to_tensor
from engine.errors import InputError
from engine.graph.adjacency import Adjacency
from engine.randomness import generator, key_tensor, stream_key


@dataclass(frozen=True)
class Settings:
    dim: int = 2
    hidden: int = 32
    learning_rate: float = 0.01


@dataclass
class Training:
    """The state of B models. Widths are padded to multiples of 8 with units that stay zero."""

    settings: Settings
    propagation: Adjacency  # Â
    words: Tensor  # The decoder's target.
    noise_keys: Tensor
    edge_weight: Tensor  # (B,) float32: (n² − s) / s
    loss_weight: Tensor  # (B,) float32: 1 / (2 (n² − s))
    weights: list[Tensor]  # W0 (B, n, hidden) float32, and [Wμ Wσ] (B, hidden, 2 dim) float64.
    means: list[Tensor]
    squares: list[Tensor]
    epoch: int = 0

    @classmethod
    def start(
        cls, adjacency: Adjacency, words: Tensor, keys: Sequence[int], settings: Settings
    ) -> Self:
        n, device = adjacency.n_nodes, adjacency.device
        ones = adjacency.degrees().sum(1) + n
        if (ones == n * n).any():
            raise InputError(
                "the VGAE's loss is undefined for a complete graph: no pair is unlinked"
            )
        weights = _glorot_weights(n, keys, settings, device)
        return cls(
            settings=settings,
            propagation=adjacency.with_loops().normalised(),
            words=words,
            noise_keys=key_tensor([stream_key(key, "noise") for key in keys], device),
            edge_weight=((n * n - ones) / ones).float(),
            loss_weight=(0.5 / (n * n - ones)).float(),
            weights=weights,
            means=[torch.zeros_like(each) for each in weights],
            squares=[torch.zeros_like(each) for each in weights],
        )

    def __getitem__(self, models: Tensor) -> Self:
        tensors = self.words, self.noise_keys, self.edge_weight, self.loss_weight
        words, noise_keys, edge_weight, loss_weight = (each[models] for each in tensors)
        weights, means, squares = (
            [each[models] for each in group] for group in (self.weights, self.means, self.squares)
        )
        return type(self)(
            *(self.settings, self.propagation[models], words, noise_keys, edge_weight, loss_weight),
            *(weights, means, squares, self.epoch),
        )

    def _encode(self) -> tuple[Tensor, Tensor]:
        hidden = self.propagation.multiply(self.weights[0], rectify=True)
        return hidden, self.propagation.multiply(kernels.mix(hidden, self.weights[1]))

    def positions(self) -> Tensor:
        """μ, as (B, n, dim) float64."""
        return self._encode()[1][..., : self.settings.dim].double()

    def gradients(self, with_loss: bool = False) -> tuple[list[Tensor], Tensor | None]:
        """The gradients of `weights` under this epoch's noise and, if asked, the (B,) loss."""
        d, kl_weight = self.settings.dim, self.propagation.n_nodes**-2
        hidden, heads = self._encode()
        z, sigma = kernels.sample_latent(heads, d, self.noise_keys, self.epoch)
        slope, loss = kernels.decode(self.words, z, self.edge_weight, with_loss)
        in_heads = kernels.latent_gradient(heads, z, sigma, slope, self.loss_weight, kl_weight)
        in_mixed = self.propagation.multiply(in_heads)
        in_hidden = kernels.mix(in_mixed, self.weights[1].mT, gate=hidden)
        gradients = [self.propagation.multiply(in_hidden), kernels.inner(hidden, in_mixed)]
        if loss is not None:
            mu, log_sigma = heads[..., :d].double(), heads[..., d : 2 * d].double()
            log_sigma = log_sigma.clamp(max=kernels.MAX_LOG_SIGMA)
            divergence = (mu.square() + sigma.double().square() - 1) / 2 - log_sigma
            loss = self.loss_weight * loss + kl_weight * divergence.sum((1, 2))
        return gradients, loss

    def step(self, with_loss: bool = False) -> Tensor | None:
        """One epoch of Adam. The loss, if asked, is the one before the update."""
        gradients, loss = self.gradients(with_loss)
        self.epoch += 1
        for state in zip(self.weights, gradients, self.means, self.squares, strict=True):
            kernels.adam_step(*state, self.epoch, self.settings.learning_rate)
        return loss


def _glorot_weights(
    n: int, keys: Sequence[int], settings: Settings, device: torch.device
) -> list[Tensor]:
    hidden, d = settings.hidden, settings.dim
    first = np.zeros((len(keys), n, hidden + -hidden % 8), np.float32)
    heads = np.zeros((len(keys), first.shape[2], 2 * d + -2 * d % 8))
    for b, key in enumerate(keys):
        rng = generator(key, "weights")
        first[b, :, :hidden] = rng.uniform(-1, 1, (n, hidden)) * math.sqrt(6 / (n + hidden))
        heads[b, :hidden, : 2 * d] = rng.uniform(-1, 1, (hidden, 2 * d)) * math.sqrt(
            6 / (hidden + d)
        )
    # torch's allocator aligns to cache lines, and NumPy's does not.
    return [kernels.copy_block(to_tensor(each, device)) for each in (first, heads)]
