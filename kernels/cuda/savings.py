from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from . import launch

_NODES = 32
_PARTITIONS = 512
_LABELS_AT_ONCE = 1 << 26
_UNIT = 2.0**62


@triton.jit
def _transpose(labels: tl.tensor, codes: tl.tensor, n: int, width: int, TILE: tl.constexpr) -> None:
    program, slabs = tl.program_id(0).to(tl.int64), tl.cdiv(n, TILE)
    nodes = (program % slabs * TILE + tl.arange(0, TILE))[:, None]
    lanes = (program // slabs * TILE + tl.arange(0, TILE))[None, :]
    inside = (nodes < n) & (lanes < width)
    code = tl.load(labels + lanes * n + nodes, inside, 0).to(tl.int32) + 1
    tl.store(codes + nodes * width + lanes, code.to(codes.dtype.element_ty), inside)


def _node_major(labels: Tensor, dtype: torch.dtype) -> Tensor:
    """labels.T + 1, in one pass where torch would take four."""
    width, n = labels.shape
    codes = labels.new_empty(n, width, dtype=dtype)
    tiles = triton.cdiv(n, 64) * triton.cdiv(width, 64)
    launch(_transpose, tiles, labels.contiguous(), codes, n, width, TILE=64)
    return codes


@triton.jit
def _slab_savings(
    codes: tl.tensor,
    bins: tl.tensor,
    upper_starts: tl.tensor,
    indptr: tl.tensor,
    indices: tl.tensor,
    weights: tl.tensor,
    logs: tl.tensor,
    out: tl.tensor,
    n: int,
    width: int,
    NODES: tl.constexpr,
    PARTITIONS: tl.constexpr,
) -> None:
    program = tl.program_id(0).to(tl.int64)
    slabs = tl.cdiv(n, NODES)
    # Neighbouring programs share partitions, whose labels then stay in the L2 cache.
    slab, lanes = program % slabs, program // slabs * PARTITIONS + tl.arange(0, PARTITIONS)
    inside = lanes < width
    total = tl.zeros((PARTITIONS,), tl.float64)
    for u in range(slab * NODES, tl.minimum(slab * NODES + NODES, n)):
        own = tl.load(codes + u * width + lanes, inside, 0)
        same = tl.zeros((PARTITIONS,), tl.int32 if weights is None else tl.float64)
        for entry in range(tl.load(upper_starts + u), tl.load(indptr + u + 1)):
            v = tl.load(indices + entry).to(tl.int64)
            match = tl.load(codes + v * width + lanes, inside, 0) == own
            if weights is None:
                same += match.to(tl.int32)
            else:
                same += tl.where(match, tl.load(weights + entry), 0.0)
        home = tl.load(bins + u * width + lanes, inside, 0).to(tl.int64)
        total -= 2 * same * tl.load(logs + home * width + lanes, inside, 0.0)
    tl.store(out + slab * width + lanes, total, inside)


def batch_savings(
    network: Any, upper_starts: Any, weighted: bool, labels: Tensor, bins: Tensor | None
) -> Tensor:
    n, device = labels.shape[1], labels.device
    layers = [rows for rows in (labels, bins) if rows is not None]
    extremes = [int(extreme) for rows in layers for extreme in rows.aminmax()]
    lowest, highest = min(extremes), max(extremes)
    if lowest < -1 or highest >= 4 * n + 255:
        return labels.new_full((len(labels),), torch.nan, dtype=torch.float64)
    arrays = upper_starts, network.indptr, network.indices, network.weights if weighted else None
    graph = [None if part is None else torch.from_numpy(part).to(device) for part in arrays]
    # Volumes are summed in fixed point, where the order of additions cannot matter.
    units = (torch.from_numpy(network.shares).to(device) * _UNIT).long()[:, None]
    narrow, slabs = torch.uint8 if highest < 255 else torch.int32, triton.cdiv(n, _NODES)
    results, step = [], max(16, _LABELS_AT_ONCE // max(n, highest) // 16 * 16)
    for parts in zip(*(rows.split(step) for rows in layers), strict=True):
        width = len(parts[0])
        codes = [_node_major(rows, narrow) for rows in parts]
        volumes = units.new_zeros(highest + 2, width)
        volumes.scatter_add_(0, codes[-1].long(), units.expand(n, width))
        logs = (volumes.clamp_(min=1).double() / _UNIT).log_()
        out = logs.new_empty(slabs, width)
        programs = slabs * triton.cdiv(width, _PARTITIONS)
        arguments = codes[-1], *graph, logs, out, n, width
        launch(_slab_savings, programs, codes[0], *arguments, NODES=_NODES, PARTITIONS=_PARTITIONS)
        results.append(out.sum(0))
    return torch.cat(results)
