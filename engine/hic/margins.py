"""Each boundary's margin: the least rise in entropy from moving or removing it alone."""

import numpy as np

from engine._kernels import hic as kernels
from engine.arrays import Array
from engine.hic.objective import inside_weights, log_volumes


class _Moves:
    """Every place for each boundary between its neighbours. The far one stands for removal."""

    def __init__(self, chain: kernels.Chain, edges: Array) -> None:
        starts, stops = edges[:-2], edges[2:]
        self.owner = np.repeat(np.arange(len(starts)), stops - starts)
        self.start, self.stop = starts[self.owner], stops[self.owner]
        self._origins = np.cumsum(stops - starts) - stops
        self.place = np.arange(len(self.owner)) - self._origins[self.owner] + 1
        self.left, self.right = kernels.split_weights(chain, starts, stops)
        self.removes = self.place == self.stop
        self.present = self.index(np.arange(len(starts)), edges[1:-1])
        self.second = np.minimum(self.place, self.stop - 1)  # A valid bin, even when removing.
        self.fits = (self.place - self.start <= chain.reach[self.start]) & (
            self.stop - self.place <= chain.reach[self.second]
        )
        self.left_log = log_volumes(chain, self.start, self.place)
        self.right_log = log_volumes(chain, self.place, self.stop)

    def index(self, boundary: Array, place: Array) -> Array:
        return self._origins[boundary] + place - 1

    def own_gains(self, context: Array) -> Array:
        left = context[(self.start + self.place) // 2] - self.left_log
        right = context[(self.second + self.stop) // 2] - self.right_log
        return self.left * left + self.right * right

    def least_loss(self, gains: Array, allowed: Array) -> Array:
        losses = np.where(allowed, gains[self.present][self.owner] - gains, np.inf)
        losses[self.present] = np.inf
        least = np.full(len(self.present), np.inf)
        np.minimum.at(least, self.owner, losses)
        return least


def boundary_margins(chain: kernels.Chain, edges: list[Array], fixed_k: bool) -> Array:
    """One for each boundary of the finest level, in bits of the volume around it.

    At a fixed k, outer boundaries may only move, and one with nowhere to go has margin ∞.
    """
    outer = _Moves(chain, edges[0])
    allowed = outer.fits & ~(outer.removes & fixed_k)
    if len(edges) == 1:
        losses = outer.least_loss(outer.own_gains(chain.context), allowed)
    else:
        losses = _nested_losses(chain, edges, outer, allowed)
    return losses.clip(0) / np.exp2(chain.context[edges[-1][1:-1]])


def _nested_losses(
    chain: kernels.Chain, edges: list[Array], outer: _Moves, allowed: Array
) -> Array:
    """An outer boundary may move or go on its own level alone, or on both."""
    coarse, fine = edges
    inner, own = _Moves(chain, fine), outer.own_gains(chain.context)
    held = np.zeros(len(chain.bins) + 1)  # The weight inside inner domains before each edge.
    held[fine[1:]] = np.cumsum(inside_weights(chain, fine))

    def outer_gains(move: Array, left: Array, right: Array) -> Array:
        """With inner domains that hold these weights on either side."""
        return own[move] + left * outer.left_log[move] + right * outer.right_log[move]

    gains = -inner.left * inner.left_log - inner.right * inner.right_log
    parent = np.searchsorted(coarse, inner.start, "right") - 1
    shared = inner.stop > coarse[parent + 1]
    logs = log_volumes(chain, coarse[:-1], coarse[1:])
    gains += np.where(shared, 0, (inner.left + inner.right) * logs[parent])
    boundary, removes = parent[shared], inner.removes[shared]
    first, last = coarse[boundary], coarse[boundary + 2]
    move = outer.index(boundary, np.where(removes, last, inner.place[shared]))
    left = held[inner.start[shared]] - held[first] + inner.left[shared]
    right = held[last] - held[inner.stop[shared]] + inner.right[shared]
    gains[shared] += outer_gains(move, left + right * removes, right * ~removes)
    permitted = inner.fits.copy()
    permitted[shared] &= allowed[move]
    losses = inner.least_loss(gains, permitted)

    middle = held[outer.place]
    alone = outer_gains(np.arange(len(own)), middle - held[outer.start], held[outer.stop] - middle)
    at = np.searchsorted(fine, coarse[1:-1]) - 1
    on_edges = allowed & np.isin(outer.place, fine)
    losses[at] = np.minimum(losses[at], outer.least_loss(alone, on_edges))
    return losses
