"""How far an embedding moved, and whether it moved at the planted nodes."""

from typing import NamedTuple

import torch
from torch import Tensor

from engine.linalg.alignment import align

MEASURES = (
    "distance",
    "relative_distance",
    "max_row_distance",
    "auc",
    "aligned_distance",
    "aligned_auc",
    "relative_max_row_distance",
)


class Moves(NamedTuple):
    measures: dict[str, Tensor]  # By the names in MEASURES.
    per_node: Tensor  # Squared row distances.
    aligned_per_node: Tensor


def measure_moves(before: Tensor, after: Tensor, members: Tensor, aligned: bool) -> Moves:
    """Positions are (..., n, d) and broadcast; `aligned` picks the distance that leads."""
    aligned_per_node, _ = align(before, after)
    per_node = aligned_per_node if aligned else (after - before).square().sum(-1)
    distance, largest = per_node.sum(-1).sqrt(), per_node.amax(-1).sqrt()
    size = torch.linalg.matrix_norm(before)
    values = (
        distance,
        distance / size,
        largest,
        auc(per_node, members),
        aligned_per_node.sum(-1).sqrt(),
        auc(aligned_per_node, members),
        largest / size * before.shape[-2] ** 0.5,
    )
    return Moves(dict(zip(MEASURES, values, strict=True)), per_node, aligned_per_node)


def auc(scores: Tensor, members: Tensor) -> Tensor:
    """P(a member outscores a non-member), ties counting half; NaN without members."""
    scores = scores.float()  # Scores equal but for float64 round-off are ties.
    ordered = scores.sort(-1).values
    ranks = torch.searchsorted(ordered, scores) + torch.searchsorted(ordered, scores, right=True)
    inside = members.sum(-1).double()
    return ((ranks * members).sum(-1) - inside**2) / (2 * inside * (scores.shape[-1] - inside))
