"""The clique sweep, from the command line, beside two loops over other libraries."""

import multiprocessing
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import threadpoolctl
import torch
from scipy import linalg, sparse

from benchmarks import peers
from benchmarks.harness import Row, Timing, run_command

NODE_COUNTS = range(100, 1501, 200)
DIMS, EPOCHS, REPLICATES = (2, 3), 200, 4
GRAPHS = 12  # In a replicate: the original, ten plantings and the null control.


def partitions(matrix: sparse.csr_array, careful: bool) -> list[peers.Array]:
    import igraph
    import leidenalg

    upper = sparse.triu(matrix, 1)
    network = igraph.Graph(upper.shape[0], zip(upper.row.tolist(), upper.col.tolist(), strict=True))
    density = network.density()
    if careful:
        found = [
            network.community_leiden("modularity"),
            network.community_leiden("CPM", resolution=density),
        ]
    else:
        found = [
            leidenalg.find_partition(network, leidenalg.ModularityVertexPartition),
            leidenalg.find_partition(
                network, leidenalg.CPMVertexPartition, resolution_parameter=density
            ),
        ]
    return [np.array(each.membership) for each in found]


def seconds_for_graph(n: int, careful: bool) -> float:
    """Sampling, embedding and aligning one graph. The VGAE is scaled up from a few epochs."""
    rng, start = np.random.default_rng(n), time.perf_counter()
    dense = peers.numpy_rdpg(rng.dirichlet(np.ones(3), n)[:, :2], rng).astype(np.float32)
    matrix = sparse.csr_array(dense)
    spectral = peers.arpack_ase(dense, 10, 1e-4) if careful else peers.arpack_ase(matrix, 10)
    embeddings = [spectral[:, :dim] for dim in DIMS]
    embeddings += [peers.scipy_gee(matrix, labels) for labels in partitions(matrix, careful)]
    for positions in embeddings:
        linalg.orthogonal_procrustes(positions, positions)
    skipped, sample = 0.0, 10 if careful else 2
    for dim in DIMS:
        train = (peers.dense_vgae if careful else peers.pyg_vgae)(dense, dim)
        train(1)
        warm = time.perf_counter()
        train(sample)
        skipped += (time.perf_counter() - warm) / sample * (EPOCHS - sample - 1)
    return time.perf_counter() - start + skipped


def seconds_for_replicate(careful: bool, _worker: int) -> float:
    torch.set_num_threads(1)
    seconds_for_graph(NODE_COUNTS[0], careful)  # Imports and first calls are not counted.
    with threadpoolctl.threadpool_limits(1):
        return GRAPHS * sum(seconds_for_graph(n, careful) for n in NODE_COUNTS)


def library_loop(careful: bool) -> Timing:
    """One single-threaded process on each core, which beats threads inside each call."""
    cores = torch.get_num_threads()
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
        seconds = list(pool.map(partial(seconds_for_replicate, careful), range(cores)))
    return Timing.once(REPLICATES * float(np.mean(seconds)) / cores)


def sweep(*overrides: str) -> tuple[Timing, int]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "engine.sweep", "+experiment=clique_rdpg", "device=cpu"]
        return run_command([*command, f"output_dir={folder}", *overrides])


def run() -> Iterator[Row]:
    sweep("n=300", "replicates=1", "sizes=sqrt", "cliques=full", "epochs=2")  # Fills the cache.
    quick, peak = sweep("budget=quick")
    yield Row("Clique sweep, `budget=quick`", quick, peak_bytes=peak)
    ours, peak = sweep(f"replicates={REPLICATES}")
    work = f"Clique sweep, full grid, {REPLICATES} replicates"
    note = "the loop's time is extrapolated"
    yield Row(work, ours, "careful loop", library_loop(careful=True), 15, peak, note)
    yield Row(work, ours, "usual loop", library_loop(careful=False), None, peak, note)
