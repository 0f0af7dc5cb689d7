"""Variational graph autoencoder (Kipf and Welling 2016)."""

import itertools
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from engine import _kernels as kernels
from engine.arrays import UserArray
from engine.device.adjacency import Adjacency, BitAdjacency, SparseAdjacency, adjacency_of
from engine.device.batch import as_batch
from engine.device.selection import batch_slices, check_fits, resolve_device
from engine.embedding.features import features_of, in_node_order
from engine.embedding.training import Settings, Training
from engine.errors import ConvergenceWarning, InputError, check_count, check_positive
from engine.randomness import stream_key

MAX_EXACT_NODES = 100_000
# At this ratio of `_repays_sampling`'s two counts, an exact epoch costs about two sampled ones.
# From the decoder's share of an epoch on PolBlogs, Cora, Citeseer and Amazon-Photo, at d = 2 and
# 16. There sampling lost up to 0.016 of held-out AUC, so the exact loss stays while it is cheap.
_EXACT_COST_RATIO = 20
MAX_EPOCHS = 2000
_WINDOW = 100  # Epochs between checks. The loss is noisy, so ten of them are averaged.
_PLATEAU = math.log(2) - 0.01  # All-zero logits score ln 2.


@dataclass(frozen=True)
class AutoencoderEmbedding:
    """For a batch, every field but `sampled_loss` gains a first axis."""

    positions: UserArray  # (n, d): μ.
    loss: UserArray  # At the last epoch.
    epochs: UserArray
    effective_rank: UserArray  # Of μ: near 1 on the plateau, where it tracks only degree.
    sampled_loss: bool  # Whether unlinked pairs were sampled, which makes `loss` an estimate.


class Trained(NamedTuple):
    positions: Tensor
    loss: Tensor
    epochs: Tensor


def vgae(
    graph: Any,
    dim: int = 2,
    epochs: int | None = None,
    *,
    features: Any = None,
    sampled_loss: bool | None = None,
    hidden: int = 32,
    learning_rate: float = 0.01,
    seed: int = 0,
    device: str = "auto",
    progress: Callable[[int, int | None], None] | None = None,
) -> AutoencoderEmbedding:
    """The means μ of a two-layer VGAE.

    Takes one graph, a list or a (B, n, n) stack; each graph has its own model and random stream.
    It models which pairs are linked, so weights and loops are ignored. `features` is a dense or
    sparse (n, f) matrix in the graph's node order, used unscaled; the default is the identity.

    The loss scores every pair of nodes, in O(n² d) time an epoch. With `sampled_loss` it scores
    every edge and 16 random partners of each node, an unbiased estimate in O((n + m) d) time.
    That is the default where it at least halves an epoch's cost: from about 2,000 nodes if d = 2
    and degrees are small.

    Without `epochs`, each model trains until it has left the plateau at a loss of ln 2 and 100
    epochs gain less than 0.3%. One that has not by `MAX_EPOCHS` raises a `ConvergenceWarning`.
    `progress(done, total)` counts epochs; `total` is None unless `epochs` fixes it.
    """
    sizes = check_count("dim", dim, 1, 128), check_count("hidden", hidden, 1, 1024)
    learning_rate = check_positive("learning_rate", learning_rate)
    epochs = None if epochs is None else check_count("epochs", epochs)
    if not isinstance(sampled_loss, bool | None):
        raise InputError(f"sampled_loss must be True, False or None, not {sampled_loss!r}")
    batch, chosen = as_batch(graph), resolve_device(device)
    n = batch.n_nodes
    if sampled_loss is False and n > MAX_EXACT_NODES:
        limit = f"takes up to {MAX_EXACT_NODES:,} nodes, not {n:,}"
        raise InputError(f"sampled_loss=False scores all pairs, and {limit}")
    inputs = (
        None
        if features is None
        else features_of(in_node_order(features, batch.graphs[0]), n, chosen)
    )
    settings = Settings(*sizes, learning_rate, inputs)
    graphs = [each.simple("the VGAE", keep_weights=False) for each in batch.graphs]
    adjacency = (SparseAdjacency.of if sampled_loss else adjacency_of)(graphs, chosen)
    words = adjacency.words if isinstance(adjacency, BitAdjacency) else None
    if sampled_loss is None:
        density = sum(each.density for each in graphs) / len(graphs)
        sampled_loss = words is None and _repays_sampling(n, density, settings.dim)
    needed = _model_bytes(n, settings, exact=False) + (not sampled_loss) * len(graphs) * n * n / 4
    check_fits(f"a VGAE on {n:,} nodes", needed, chosen)
    if words is None and not sampled_loss:
        words = BitAdjacency.of(graphs, chosen).words
    keys = [stream_key(seed, "vgae", index) for index in range(len(graphs))]
    trained = train(adjacency, words, keys, settings, epochs, progress)
    return AutoencoderEmbedding(
        batch.array(trained.positions),
        batch.scalar(trained.loss),
        batch.scalar(trained.epochs),
        batch.scalar(effective_rank(trained.positions)),
        sampled_loss,
    )


def _repays_sampling(n: int, density: float, dim: int) -> bool:
    """Compares a node's work in the exact decoder with its work in a whole sampled epoch."""
    exact, sampled = n * (4 + dim), (density * n + kernels.embedding.DRAWS) * (32 + dim)
    return n > MAX_EXACT_NODES or exact > _EXACT_COST_RATIO * sampled


def effective_rank(positions: Tensor) -> Tensor:
    """The exponential of the entropy of the singular values (Roy and Vetterli 2007)."""
    # Through the small Gram matrices, since CUDA's SVD takes tall ones one at a time.
    values = torch.linalg.eigvalsh(positions.mT @ positions).clamp(min=0).sqrt()
    shares = values / values.sum(-1, keepdim=True).clamp(min=1e-300)
    return torch.special.entr(shares).sum(-1).exp()


def train(
    adjacency: Adjacency,
    words: Tensor | None,
    keys: Sequence[int],
    settings: Settings,
    epochs: int | None,
    progress: Callable[[int, int | None], None] | None = None,
) -> Trained:
    """One model for each graph and key. No model's result depends on the others.

    Without `words`, the packed graphs, the loss is sampled and `adjacency` must be sparse.
    """
    bytes_each = _model_bytes(adjacency.n_nodes, settings, exact=words is not None)
    runs, done = batch_slices(len(adjacency), bytes_each, adjacency.device), itertools.count(1)

    def tick() -> None:
        if progress:
            progress(next(done), epochs and epochs * len(runs))

    parts = []
    for run in runs:
        target = None if words is None else words[run]
        training = Training.start(adjacency[run], target, keys[run], settings)
        parts.append(
            _for_epochs(training, epochs, tick) if epochs else _until_settled(training, tick)
        )
    return Trained(*map(torch.cat, zip(*parts, strict=True)))


def _model_bytes(n: int, settings: Settings, exact: bool) -> int:
    rows = n if settings.features is None else max(n, settings.features.count)
    return exact * n * n // 8 + 4 * (6 * rows * settings.hidden + 16 * n * settings.dim)


def _for_epochs(training: Training, epochs: int, tick: Callable[[], None]) -> Trained:
    training.advance(epochs - 1, tick)
    loss, positions = training.step(with_loss=True), training.positions()
    tick()
    assert loss is not None
    if not (loss.isfinite().all() and positions.isfinite().all()):
        raise InputError(f"the VGAE diverged at learning_rate={training.settings.learning_rate:g}")
    return Trained(positions, loss, torch.full_like(loss, training.epoch, dtype=torch.int64))


def _until_settled(training: Training, tick: Callable[[], None]) -> Trained:
    active = torch.arange(len(training.propagation), device=training.clock.device)
    previous = torch.full_like(active, math.inf, dtype=torch.float64)
    result = None
    while len(active) and training.epoch < MAX_EPOCHS:
        states = [_for_epochs(training, _WINDOW // 10, tick) for _ in range(10)]
        latest, loss = states[-1], torch.stack([state.loss for state in states]).mean(0)
        result = result or Trained(*map(torch.empty_like, latest))
        for whole, part in zip(result, latest, strict=True):
            whole[active] = part
        spread_out = effective_rank(latest.positions) >= min(1.2, training.settings.dim)
        going = ~((loss < _PLATEAU) & spread_out & (loss > 0.997 * previous))
        training = training if going.all() else training[going]
        active, previous = active[going], loss[going]
    if len(active):
        message = (
            f"{len(active)} VGAE models had not settled after {MAX_EPOCHS} epochs (loss up to "
            f"{previous.max():.3f}); a loss near 0.693 means that no structure was found"
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    assert result is not None
    return result
