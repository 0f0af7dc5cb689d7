"""Each kernel's distance from one core's limits, timed inside the public calls that use it."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
import torch
from scipy import sparse

import engine
from benchmarks import limits
from benchmarks.bench_embedding import blocks, rdpgs
from benchmarks.harness import Row, Timing
from engine import _kernels as kernels
from engine import models


class Work(NamedTuple):
    """What a call must do besides touching its arrays once."""

    operations: float = 0
    reads: float = 0  # At random places in an array of
    among_bytes: float = 0


def gathers(indices: Any, table_bytes: int) -> Work:
    return Work(0, len(indices), table_bytes)


# The counts are those of the inner loops as written. Kernels left out only stream their arrays,
# or do an amount of work that depends on the data.
WORK: dict[str, Callable[..., Work]] = {
    "device.sample_dot_product": lambda x, _: Work(len(x) * x.shape[2] ** 2 * (8.5 + x.shape[1])),
    "device.bit_product": lambda words, block, *_: Work(words.shape[2] * block.numel() / 4),
    "linalg.bit_label_sums": lambda words, *_: Work(64 * words.size),
    "embedding.decode": lambda _, z, *__: Work(
        len(z) * z.shape[1] ** 2 / 2 * (15 + 3 * z.shape[2])
    ),
    "device.inner": lambda left, right: Work(left.numel() * right.shape[2]),
    "device.mix": lambda block, matrix, **_: Work(block.numel() * matrix.shape[2]),
    "linalg.product.multiply": lambda matrix, x, _: Work(
        0, len(x) * len(matrix.columns), x[0].nbytes
    ),
    "linalg.sparse_label_sums": lambda _, indices, __, ___, values, k: gathers(
        indices, 2 * values.nbytes
    ),
    "hic.inner_bounds": lambda *arrays: Work(48 * float((arrays[3][:, -1] ** 2).sum())),
}


def array_bytes(value: Any) -> int:
    if isinstance(value, tuple | list):
        return sum(map(array_bytes, value))
    return value.nbytes if isinstance(value, np.ndarray | torch.Tensor) else 0


def measure(setting: str, call: Callable[[], Any], names: str) -> Iterator[Row]:
    calls: dict[str, list[tuple[float, int, Work]]] = {name: [] for name in names.split()}

    def timed(name: str, kernel: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*arguments: Any, **options: Any) -> Any:
            start = time.perf_counter()
            result = kernel(*arguments, **options)
            seconds = time.perf_counter() - start
            work = WORK[name](*arguments, **options) if name in WORK else Work()
            calls[name].append((seconds, array_bytes([arguments, result]), work))
            return result

        return wrapper

    call()
    with ExitStack() as patches:
        for name in calls:
            package, _, function = name.rpartition(".")
            home = attrgetter(package)(kernels)
            spy = timed(name, getattr(home, function))
            patches.enter_context(mock.patch.object(home, function, spy))
        call()
    for name, records in calls.items():
        least = dict.fromkeys(["bandwidth", "arithmetic", "scattered reads"], 0.0)
        for _, size, work in records:
            least["bandwidth"] += size / limits.bytes_per_second(size)
            least["arithmetic"] += work.operations / limits.operations_per_second()
            least["scattered reads"] += work.reads / limits.reads_per_second(work.among_bytes)
        limit, spent = max(least, key=least.__getitem__), sum(each[0] for each in records)
        note = f"{float(f'{100 * least[limit] / spent:.2g}'):g}% of the limit set by {limit}"
        yield Row(f"`{name}` in {setting}", Timing.once(spent / len(records)), note=note)


def dense_rows() -> Iterator[Row]:
    graphs, positions = rdpgs(1500, 4), np.stack([models.unlabeled_positions(1500)] * 20)
    yield from measure(
        "sampling, n = 1,500", lambda: models.sample_rdpg(positions), "device.sample_dot_product"
    )
    names = "device.bit_product embedding.decode device.mix device.inner"
    names += " embedding.adam_step embedding.sample_latent embedding.latent_gradient"
    yield from measure("the VGAE, n = 1,500", lambda: engine.vgae(graphs, 2, 50), names)
    yield from measure(
        "GEE, n = 1,500", lambda: engine.gee(graphs, np.arange(1500) % 5), "linalg.bit_label_sums"
    )
    names = "inference.find_cores inference.grow_cores"
    search = lambda: engine.find_clique(graphs[0], 20, resamples=0)  # noqa: E731
    yield from measure("`find_clique`, n = 1,500", search, names)


def sparse_rows(folder: Path) -> Iterator[Row]:
    matrix, labels = blocks(10**6, 3)
    yield from measure(
        "ASE, 10⁷ edges",
        lambda: engine.ase(matrix, 3),
        "graph.scan_csr linalg.product.from_csr linalg.product.multiply",
    )
    yield from measure(
        "GEE, 10⁷ edges", lambda: engine.gee(matrix, labels), "linalg.sparse_label_sums"
    )
    graph = engine.Graph(blocks(10**4, 10)[0])
    rows = np.random.default_rng(0).integers(10, size=(1024, 10**4))
    many = "1,024 partitions of 10,000 nodes"
    yield from measure(
        many, lambda: engine.structural_entropy(graph, rows), "entropy.batch_savings"
    )
    yield from measure(many, lambda: engine.nmi(rows, rows[0]), "partitions.contingency_sums")
    yield from measure("Leiden, 10⁵ edges", lambda: engine.leiden(graph), "clustering.descend")
    pd.DataFrame(np.array(sparse.triu(matrix[:100_000]).nonzero()).T).to_csv(
        path := folder / "edges.csv", index=False, header=False
    )
    names = "io.text.parse_counts io.edges.assemble"
    yield from measure("reading 2 × 10⁶ lines", lambda: engine.read_graph(path), names)


def contact_rows() -> Iterator[Row]:
    def contacts(n: int) -> Any:
        distances = abs(np.subtract.outer(np.arange(n), np.arange(n)))
        upper = np.triu(np.random.default_rng(n).poisson(200 / (1 + distances)))
        return (upper + upper.T).astype(float)

    long, short = contacts(5000), contacts(400)
    names = "hic.dense_sums hic.best_chain"
    yield from measure("5,000 bins", lambda: engine.call_domains(long, window="whole"), names)
    yield from measure(
        "400 bins", lambda: engine.call_domains(short, 2, window="whole"), "hic.inner_bounds"
    )


def run() -> Iterator[Row]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield from dense_rows()
            yield from sparse_rows(Path(folder))
            yield from contact_rows()
    finally:
        torch.set_num_threads(threads)
