"""Variational graph autoencoder (Kipf and Welling 2016)."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from engine.arrays import UserArray
from engine.devices import batch_slices, check_fits, resolve_device
from engine.embedding.training import Settings, Training
from engine.errors import ConvergenceWarning, InputError, check_count, check_positive
from engine.graph.adjacency import Adjacency, BitAdjacency, adjacency_of
from engine.graph.batch import as_batch
from engine.randomness import stream_key

MAX_NODES = 100_000
MAX_EPOCHS = 2000
_WINDOW = 100  # Epochs between checks. The loss is noisy, so ten of them are averaged.
_PLATEAU = math.log(2) - 0.01  # All-zero logits score ln 2.


@dataclass(frozen=True)
class AutoencoderEmbedding:
    """For a batch, every field gains a first axis."""

    positions: UserArray  # (n, d): μ.
    loss: UserArray  # At the last epoch.
    epochs: UserArray
    effective_rank: UserArray  # Of μ: near 1 on the plateau, where it tracks only degree.


class Trained(NamedTuple):
    positions: Tensor
    loss: Tensor
    epochs: Tensor


def vgae(
    graph: Any,
    dim: int = 2,
    epochs: int | None = None,
    *,
    hidden: int = 32,
    learning_rate: float = 0.01,
    seed: int = 0,
    device: str = "auto",
) -> AutoencoderEmbedding:
    """The means μ of a two-layer VGAE with identity features, trained on every pair of nodes.

    Takes one graph, a list or a (B, n, n) stack; each graph has its own model and random stream.
    It models which pairs are linked, so weights and loops are ignored. An epoch takes O(n² d) time.

    Without `epochs`, each model trains until it has left the plateau at a loss of ln 2 and 100
    epochs gain less than 0.3%. One that has not by `MAX_EPOCHS` raises a `ConvergenceWarning`.
    """
    settings = Settings(
        check_count("dim", dim, 1, 128),
        check_count("hidden", hidden, 1, 1024),
        check_positive("learning_rate", learning_rate),
    )
    epochs = None if epochs is None else check_count("epochs", epochs)
    batch, chosen = as_batch(graph), resolve_device(device)
    n = batch.n_nodes
    if n > MAX_NODES:
        raise InputError(
            f"the VGAE scores all pairs, and takes up to {MAX_NODES:,} nodes, not {n:,}"
        )
    check_fits(f"a VGAE on {n:,} nodes", len(batch.graphs) * n * n / 4, chosen)
    graphs = [each.simple("the VGAE", keep_weights=False) for each in batch.graphs]
    adjacency = adjacency_of(graphs, chosen)
    target = adjacency if isinstance(adjacency, BitAdjacency) else BitAdjacency.of(graphs, chosen)
    keys = [stream_key(seed, "vgae", index) for index in range(len(graphs))]
    trained = train(adjacency, target.words, keys, settings, epochs)
    return AutoencoderEmbedding(
        batch.array(trained.positions),
        batch.scalar(trained.loss),
        batch.scalar(trained.epochs),
        batch.scalar(effective_rank(trained.positions)),
    )


def effective_rank(positions: Tensor) -> Tensor:
    """The exponential of the entropy of the singular values (Roy and Vetterli 2007)."""
    values = torch.linalg.svdvals(positions)
    shares = values / values.sum(-1, keepdim=True).clamp(min=1e-300)
    return torch.special.entr(shares).sum(-1).exp()


def train(
    adjacency: Adjacency, words: Tensor, keys: Sequence[int], settings: Settings, epochs: int | None
) -> Trained:
    """One model for each graph and key. No model's result depends on the others."""
    n = adjacency.n_nodes
    bytes_each = n * n // 8 + 4 * n * (6 * settings.hidden + 16 * settings.dim)
    parts = []
    for run in batch_slices(len(adjacency), bytes_each, adjacency.device):
        training = Training.start(adjacency[run], words[run], keys[run], settings)
        parts.append(_until_settled(training) if epochs is None else _for_epochs(training, epochs))
    return Trained(*map(torch.cat, zip(*parts, strict=True)))


def _for_epochs(training: Training, epochs: int) -> Trained:
    for _ in range(epochs - 1):
        training.step()
    loss, positions = training.step(with_loss=True), training.positions()
    assert loss is not None
    if not (loss.isfinite().all() and positions.isfinite().all()):
        raise InputError(f"the VGAE diverged at learning_rate={training.settings.learning_rate:g}")
    return Trained(positions, loss, torch.full_like(loss, training.epoch, dtype=torch.int64))


def _until_settled(training: Training) -> Trained:
    active = torch.arange(len(training.words), device=training.words.device)
    previous = torch.full_like(active, math.inf, dtype=torch.float64)
    result = None
    while len(active) and training.epoch < MAX_EPOCHS:
        states = [_for_epochs(training, _WINDOW // 10) for _ in range(10)]
        latest, loss = states[-1], torch.stack([state.loss for state in states]).mean(0)
        result = result or Trained(*map(torch.empty_like, latest))
        for whole, part in zip(result, latest, strict=True):
            whole[active] = part
        spread_out = effective_rank(latest.positions) >= min(1.2, training.settings.dim)
        going = ~((loss < _PLATEAU) & spread_out & (loss > 0.997 * previous))
        training, active, previous = training[going], active[going], loss[going]
    if len(active):
        message = (
            f"{len(active)} VGAE models had not settled after {MAX_EPOCHS} epochs (loss up to "
            f"{previous.max():.3f}); a loss near 0.693 means that no structure was found"
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    assert result is not None
    return result
