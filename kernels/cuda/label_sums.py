import triton
import triton.language as tl
from torch import Tensor

from . import launch

_LABELS = 16


@triton.jit
def _bit_label_sums(
    words: tl.tensor,
    labels: tl.tensor,
    values: tl.tensor,
    out: tl.tensor,
    n: int,
    k: int,
    LABELS: tl.constexpr,
) -> None:
    program = tl.program_id(0).to(tl.int64)
    n_words, panels = tl.cdiv(n, 32), tl.cdiv(k, LABELS)
    b, w = program // (n_words * panels), program // panels % n_words
    classes, bit = program % panels * LABELS + tl.arange(0, LABELS), tl.arange(0, 32)
    sums = tl.zeros((32, LABELS), tl.float64)
    for first in range(0, n, 16):
        j = first + tl.arange(0, 16)
        word = tl.load(words + (b * n_words + w) * n + j, j < n, 0)
        member = tl.load(labels + b * n + j, j < n, -1)[:, None] == classes[None, :]
        terms = tl.where(member, tl.load(values + b * n + j, j < n, 0.0)[:, None], 0.0)
        linked = (word[:, None] >> bit[None, :] & 1) != 0
        sums += tl.sum(tl.where(linked[:, :, None], terms[:, None, :], 0.0), 0)
    rows = 32 * w + bit
    inside = (rows < n)[:, None] & (classes < k)[None, :]
    tl.store(out + (b * n + rows)[:, None] * k + classes[None, :], sums, inside)


def bit_label_sums(words: Tensor, labels: Tensor, values: Tensor, out: Tensor) -> None:
    batch, n, k = out.shape
    programs = batch * words.shape[1] * triton.cdiv(k, _LABELS)
    launch(_bit_label_sums, programs, words, labels, values, out, n, k, LABELS=_LABELS)


@triton.jit
def _sparse_label_sums(
    indptr: tl.tensor,
    indices: tl.tensor,
    weights: tl.tensor,
    labels: tl.tensor,
    values: tl.tensor,
    out: tl.tensor,
    n: int,
    k: int,
    ROWS: tl.constexpr,
    LABELS: tl.constexpr,
) -> None:
    program = tl.program_id(0).to(tl.int64)
    slabs, panels = tl.cdiv(n, ROWS), tl.cdiv(k, LABELS)
    b, rows = program // (slabs * panels), program // panels % slabs * ROWS + tl.arange(0, ROWS)
    classes = program % panels * LABELS + tl.arange(0, LABELS)
    first = tl.load(indptr + b * (n + 1) + rows, rows < n, 0)
    last = tl.load(indptr + b * (n + 1) + rows + 1, rows < n, 0)
    sums = tl.zeros((ROWS, LABELS), tl.float64)
    for done in range(0, tl.max(last - first).to(tl.int32), 16):
        entries = first[:, None] + done + tl.arange(0, 16)[None, :]
        present = entries < last[:, None]
        neighbours = b * n + tl.load(indices + entries, present, 0)
        terms = tl.load(values + neighbours, present, 0.0)
        if weights is not None:
            terms *= tl.load(weights + entries, present, 0.0)
        member = tl.load(labels + neighbours, present, -1)[:, :, None] == classes[None, None, :]
        sums += tl.sum(tl.where(member, terms[:, :, None], 0.0), 1)
    inside = (rows < n)[:, None] & (classes < k)[None, :]
    tl.store(out + (b * n + rows)[:, None] * k + classes[None, :], sums, inside)


def sparse_label_sums(
    indptr: Tensor, indices: Tensor, weights: Tensor | None, labels: Tensor, values: Tensor, k: int
) -> Tensor:
    batch, n = labels.shape
    out = values.new_empty(batch, n, k)
    programs = batch * triton.cdiv(n, 8) * triton.cdiv(k, _LABELS)
    arguments = indptr, indices, weights, labels, values, out, n, k
    launch(_sparse_label_sums, programs, *arguments, ROWS=8, LABELS=_LABELS)
    return out
