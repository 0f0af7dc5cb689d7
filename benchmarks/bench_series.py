"""Many graphs: two groups of connectomes, and a long series.

The mice are read from the folder that GRAPHSWEEP_TEST_DATA names, and are skipped without it. Set
GRASPOLOGIC_PYTHON to an interpreter that has graspologic; otherwise `eigsh` stands in for it.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy.sparse.linalg import eigsh

from benchmarks.bench_inference import Graspologic
from benchmarks.harness import Row, run_command, versus
from engine.arrays import Array
from engine.graph.graph import Graph
from engine.inference.populations.groups import compare_groups
from engine.randomness import generator

N_NODES, N_SNAPSHOTS, N_EDGES = 10_000, 1000, 30_000
DIM, RESAMPLES = 6, 999


def omnibus_by_eigsh(stack: Array) -> Array:
    """As graspologic embeds: the whole matrix is formed."""
    m, n, _ = stack.shape
    matrix = ((stack[:, :, None] + stack.transpose(1, 0, 2)) / 2).reshape(m * n, m * n)
    values, vectors = eigsh(matrix, DIM)
    return (vectors * np.sqrt(abs(values))).reshape(m, n, DIM)


def permuted_nodes(positions: Array, first: Array) -> Array:
    """Each node's between- over within-group variance under each shuffle, by one product."""
    m, n, _ = positions.shape
    shuffles = generator(0, "peer").permuted(np.tile(first - first.mean(), (RESAMPLES, 1)), axis=1)
    centred = (positions - positions.mean(0)).reshape(m, -1)
    between = np.square(shuffles @ centred).reshape(RESAMPLES, n, -1).sum(2) / (m * first.var())
    return between / (np.square(centred).reshape(m, n, -1).sum((0, 2)) - between)


def mice(path: Path, folder: Path) -> Row:
    stored = np.load(path)
    graphs, strains = stored["graphs"], stored["strain"]
    ranked = np.stack([Graph(each).rescaled("rank").csr.toarray() for each in graphs])
    positions = omnibus_by_eigsh(ranked)
    with ExitStack() as stack:
        embeddings = Graspologic(stack, folder).call("omnibus", DIM, list(ranked))
        name, embed = next(iter(embeddings.items()), ("`eigsh`", partial(omnibus_by_eigsh, ranked)))
        return versus(
            f"`compare_groups`, 16 mice, {RESAMPLES} resamples",
            partial(compare_groups, graphs, strains, resamples=RESAMPLES),
            {
                f"{name} omnibus, NumPy permutations": lambda: (
                    embed(),
                    permuted_nodes(positions, strains == strains[0]),
                )
            },
            target=10,
            rounds=3,
            note="The peer is given its weights already ranked",
        )


def write_log(path: Path) -> None:
    """Each snapshot keeps 70% of one graph's edges, and a clique of 40 forms at snapshot 600."""
    rng = generator(0, "log")
    edges = np.c_[rng.integers(N_NODES, size=(2, N_EDGES)), np.triu_indices(40, 1)]
    schema = pa.schema(dict.fromkeys(("source", "target", "time"), pa.int64()))
    with csv.CSVWriter(path, schema) as writer:
        for time in range(N_SNAPSHOTS):
            present = edges if time >= 600 else edges[:, :N_EDGES]
            kept = present[:, rng.random(present.shape[1]) < 0.7]
            writer.write(pa.table([*kept, np.full(kept.shape[1], time)], schema=schema))


def long_series(folder: Path) -> Row:
    write_log(log := folder / "log.csv")
    command = [sys.executable, "-m", "engine.cli", "change-points", log, "--every", "1"]
    timing, peak = run_command(command)
    work = f"`change-points`, {N_SNAPSHOTS:,} snapshots of {N_NODES:,} nodes, from 21 million rows"
    return Row(work, timing, peak_bytes=peak, note="The target is 2 GB")


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        if data := os.environ.get("GRAPHSWEEP_TEST_DATA"):
            yield mice(Path(data) / "connectomes/mice_B6_BTBR.npz", Path(folder))
        yield long_series(Path(folder))
