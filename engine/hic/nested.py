"""The exact best two-level partition, without solving the inside of every outer domain.

Each candidate outer domain starts with an upper bound on what its inner domains can add. The best
chain under the bounds is found, and its domains are solved exactly; when a best chain has only
solved domains, no other can beat it.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from engine._kernels import hic as kernels
from engine.arrays import Array, to_numpy
from engine.hic.objective import log_volumes

if TYPE_CHECKING:
    import torch

_HOST_BOUNDS, _GPU_BOUNDS = 1 << 18, 1 << 21  # At a time.


def _placed(array: Array, gpu: "torch.device | None") -> Any:
    if gpu is None:
        return array
    from engine.device.tensors import to_tensor

    return to_tensor(array, gpu)


def best_nesting(chain: kernels.Chain, k: int | None, gpu: "torch.device | None") -> list[Array]:
    """The edges of the outer domains, k of them if given, and of the inner ones."""
    m = len(chain.bins)
    tables = kernels.inside_table(chain)
    bonus, solved = np.full(tables[0].shape, np.inf), np.zeros(tables[0].shape, bool)
    every_stop = np.arange(1, m + 1)
    longest = every_stop - np.searchsorted(np.arange(m) + chain.reach, every_stop)

    def tighten(stops: Array, anchors: Array, where: "torch.device | None") -> None:
        anchors = anchors.clip(1, longest[stops - 1, None])
        on_device = [_placed(table, where) for table in tables]
        width = bonus.shape[1]
        step = max(1, (_HOST_BOUNDS if where is None else _GPU_BOUNDS) // width)
        for part in (slice(at, at + step) for at in range(0, len(stops), step)):
            starts = stops[part, None] - np.arange(1, width + 1)
            logs = log_volumes(chain, starts.clip(0), stops[part, None])
            tasks = (_placed(each, where) for each in (stops[part], anchors[part], logs))
            bounds = to_numpy(kernels.inner_bounds(*on_device, *tasks))
            known = bounds < np.inf
            places = (starts * width + np.arange(width))[known]
            bonus.ravel()[places] = np.minimum(bonus.ravel()[places], bounds[known])
        solved[stops[:, None] - anchors, anchors - 1] = True

    # Denser among short lengths, where the volume changes fastest.
    lanes = np.arange(kernels.ANCHORS)
    spread = np.ceil(longest[:, None] * (lanes / lanes[-1]) ** 2).astype(np.int64)
    tighten(every_stop, np.maximum(spread, lanes + 1), gpu)
    while True:
        outer = kernels.best_chain(chain, k, bonus)
        lengths = np.diff(outer)
        if not (pending := ~solved[outer[:-1], lengths - 1]).any():
            return [outer, _inner_edges(chain, outer)]
        # Near misses would be chosen next, so the spare lanes solve them too.
        tighten(outer[1:][pending], lengths[pending, None] + lanes - len(lanes) // 2, None)


def _inner_edges(chain: kernels.Chain, outer: Array) -> Array:
    stops = np.repeat(outer[1:], np.diff(outer))
    # No run may cross an outer edge, so each sees its own parent's volume.
    within = chain._replace(
        reach=np.minimum(chain.reach, stops - np.arange(len(stops))),
        context=np.repeat(log_volumes(chain, outer[:-1], outer[1:]), np.diff(outer)),
    )
    return kernels.best_chain(within)
