"""Structural entropy from its definition, and every partition of a tiny set."""

import functools
import os

import numpy as np


def slow_entropy(matrix, *levels):
    """Each tree node, leaves included, adds (cut / V) log₂(parent's volume / its own)."""
    degrees = matrix.sum(1)
    total, parent = 0.0, np.full(len(matrix), degrees.sum())
    for level in map(np.asarray, (*levels, np.arange(len(matrix)))):
        own = np.zeros(len(matrix))
        for label in np.unique(level):
            inside = level == label
            own[inside] = volume = degrees[inside].sum()
            if volume:
                cut = matrix[inside][:, ~inside].sum()
                total += cut / degrees.sum() * np.log2(parent[inside][0] / volume)
        parent = own
    return total


@functools.cache
def all_partitions(n):
    rows = [[0]]
    for _ in range(n - 1):
        rows = [[*row, label] for row in rows for label in range(max(row) + 2)]
    return np.array(rows)


def planted(sizes, inside, outside, seed=0):
    """A dense block-model matrix and its labels."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    chances = np.where(labels[:, None] == labels, inside, outside)
    upper = np.triu(np.random.default_rng(seed).random(chances.shape) < chances, 1)
    return (upper | upper.T).astype(float), labels


def reach_triton(monkeypatch, device):
    """Under Triton's interpreter the CPU stands in for a GPU, so labels must stay tensors."""
    if "TRITON_INTERPRET" in os.environ:
        for module in "engine.entropy.evaluate", "engine.partitions.agreement":
            monkeypatch.setattr(f"{module}.gpu_for", lambda *_, **__: device)
