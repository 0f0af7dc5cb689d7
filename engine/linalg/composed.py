"""Symmetric operators made of other operators, for NumPy or torch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from engine.arrays import namespace_of
from engine.linalg.ritz import Operator

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Gram:
    """Aᵀ A, whose eigenvectors are the right singular vectors of A."""

    forward: Operator
    backward: Operator
    unit: Any  # (B,): keeps the square of a large or small matrix inside float32.

    @property
    def n_nodes(self) -> int:
        return self.forward.n_nodes

    @property
    def device(self) -> "torch.device | None":
        return self.forward.device

    def __len__(self) -> int:
        return len(self.forward)

    def __getitem__(self, graphs: Any) -> Self:
        return type(self)(self.forward[graphs], self.backward[graphs], self.unit[graphs])

    def multiply(self, block: Any, factor: Any = None, subtract: Any = None) -> Any:
        factor = self.unit if factor is None else factor * self.unit
        return self.backward.multiply(self.forward.multiply(block, self.unit), factor, subtract)


@dataclass(frozen=True)
class Omnibus:
    """The one mn × mn matrix whose block (s, t) is (Aₛ + Aₜ) / 2, at the cost of 2m products."""

    graphs: Operator

    @property
    def n_nodes(self) -> int:
        return len(self.graphs) * self.graphs.n_nodes

    @property
    def device(self) -> "torch.device | None":
        return self.graphs.device

    def __len__(self) -> int:
        return 1

    def __getitem__(self, graphs: Any) -> Self:
        return self

    def multiply(self, block: Any, factor: Any = None, subtract: Any = None) -> Any:
        xp, parts = namespace_of(block), block.reshape(len(self.graphs), self.graphs.n_nodes, -1)
        halves = xp.full((len(parts),), 0.5, dtype=xp.float64, device=block.device)
        halves = halves if factor is None else halves * factor
        # Block row s is (Aₛ Σₜ xₜ + Σₜ Aₜ xₜ) / 2.
        shared = self.graphs.multiply(parts, halves).sum(0)
        into = None if subtract is None else subtract.view_as(parts)
        own = self.graphs.multiply(xp.broadcast_to(parts.sum(0), parts.shape), halves, into)
        own += shared
        return own.reshape(block.shape)
