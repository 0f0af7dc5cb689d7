"""Reading graphs and labels, and each command from a file to a table."""

import gzip
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import igraph
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet
from scipy import io as matrix_io
from scipy import sparse

import engine
from benchmarks.harness import Row, Timing, alone, race_commands, run_command, versus
from engine import models
from engine.hic.simulation import simulate_contacts

SEED = 1618
COMMAND = sys.executable, "-m", "engine.cli"
SCRIPTS = sys.executable, Path(__file__).with_name("peer_scripts.py")
CHECKOUT = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}
# Each command, and what a script would use for the same job.
JOBS = {
    "entropy before.csv --labels labels.csv": "pandas + NumPy",
    "embed before.csv --dim 10": "pandas + eigsh",
    "cluster before.csv": "Infomap",
    "audit before.csv --labels labels.csv --resamples 4": "",
    "find-clique after.csv": "",
    "compare before.csv after.csv --dim 10": "",
}


def random_edges(count: int, name: Callable[[int], str] | None = None) -> pa.Table:
    """In no order, on a tenth as many nodes."""
    ends = np.random.default_rng(SEED).integers(count // 10, size=(2, count))
    if name is None:
        return pa.table({"source": ends[0], "target": ends[1]})
    names = pa.array(map(name, range(count // 10)))
    return pa.table({"source": names.take(ends[0]), "target": names.take(ends[1])})


def write_text(table: pa.Table, path: Path, separator: str = ",", top: str = "") -> Path:
    options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
    with path.open("wb") as file:
        file.write(f"{top}{separator.join(table.column_names)}\n".encode())
        csv.write_csv(table, file, options)
    return path


def frame_matrix(frame: pd.DataFrame, directed: bool) -> sparse.csr_array:
    """Numbered nodes serve as rows unchecked, which spares pandas the work of naming them."""
    ends: Any = frame.source, frame.target
    if not pd.api.types.is_integer_dtype(frame.source):
        ends = tuple(np.split(pd.factorize(pd.concat(ends))[0], 2))
    n, weights = 1 + max(ends[0].max(), ends[1].max()), frame.get("weight", np.ones(len(frame)))
    arcs = sparse.csr_array((weights, ends), (n, n))
    return arcs if directed else arcs.maximum(arcs.T)


def reading(work: str, path: Path, peers: dict[str, Any], directed: bool, **options: Any) -> Row:
    ours = partial(engine.read_graph, path, directed=directed)
    return versus(
        f"Read {work}, {'directed' if directed else 'undirected'}", ours, peers, **options
    )


def pandas_readers(path: Path, directed: bool, *engines: str, **options: Any) -> dict[str, Any]:
    def read(parser: Any) -> sparse.csr_array:
        return frame_matrix(pd.read_csv(path, engine=parser, **options), directed)

    return {f"pandas ({parser} engine) + SciPy": partial(read, parser) for parser in engines}


def edge_lists(folder: Path) -> Iterator[Row]:
    path = folder / "edges.csv"
    for count, kinds in (10**5, [False]), (10**6, [False]), (10**7, [True, False]):
        write_text(random_edges(count), path)
        for directed in kinds:
            peers = pandas_readers(path, directed, "c", "pyarrow")
            target = 1 if count == 10**7 else None
            work = f"{count:,} numbered edges"
            yield reading(work, path, peers, directed, target=target, rounds=2 if target else 3)
    # The C engine makes a Python object of every name, and is far behind.
    for count, rounds in (10**6, 3), (10**7, 1):
        write_text(random_edges(count, "user_{:x}".format), path)
        peers, target = pandas_readers(path, False, "pyarrow"), 1 if count == 10**7 else None
        yield reading(f"{count:,} named edges", path, peers, False, target=target, rounds=rounds)


def other_formats(folder: Path) -> Iterator[Row]:
    table = random_edges(count := 10**6)
    table = table.append_column("weight", [np.random.default_rng(SEED).random(count).round(4) + 1])
    text = write_text(table, folder / "g.tsv", "\t", "# A comment\n")
    (packed := folder / "g.tsv.gz").write_bytes(gzip.compress(text.read_bytes(), 1))
    for kind, path in ("TSV", text), ("gzipped TSV", packed):
        peers = pandas_readers(path, True, "c", "pyarrow", sep="\t", header=1)
        yield reading(f"{count:,} weighted edges, {kind}", path, peers, True, rounds=3)

    (aligned := folder / "g.txt").write_bytes(text.read_bytes().replace(b"\t", b"   "))
    peers = pandas_readers(aligned, True, "c", sep=r"\s+", header=1)
    yield reading(f"{count:,} weighted edges, aligned by spaces", aligned, peers, True, rounds=3)

    matrix = frame_matrix(table.to_pandas(), True)
    parquet.write_table(table, folder / "g.parquet")
    matrix_io.mmwrite(folder / "g.mtx", matrix)
    sparse.save_npz(folder / "g.npz", matrix)
    readers: dict[str, tuple[str, Callable[[Path], Any]]] = {
        "parquet": ("pandas + SciPy", lambda path: frame_matrix(pd.read_parquet(path), True)),
        "mtx": ("SciPy", lambda path: matrix_io.mmread(path).tocsr()),
        "npz": ("SciPy", sparse.load_npz),
    }
    for suffix, (peer, read) in readers.items():
        path, work = folder / f"g.{suffix}", f"{count:,} weighted edges, .{suffix}"
        yield reading(work, path, {peer: partial(read, path)}, True, rounds=3)

    network = igraph.Graph(np.stack(random_edges(count := 10**5).columns, 1), directed=True)
    for suffix in "gml", "graphml", "net":
        network.write(str(path := folder / f"g.{suffix}"))
        peers = {"igraph + SciPy": partial(igraph_matrix, path)}
        yield reading(f"{count:,} edges, .{suffix}", path, peers, True, rounds=3)


def igraph_matrix(path: Path) -> Any:
    return igraph.Graph.Read(str(path)).get_adjacency_sparse()


def labels(folder: Path, n: int) -> Row:
    rng, names = np.random.default_rng(SEED), [f"user_{index:x}" for index in range(n)]
    graph = engine.Graph(sparse.csr_array((n, n)), names)
    table = pa.table({"node": names, "label": rng.integers(50, size=n)}).take(rng.permutation(n))
    path = write_text(table, folder / "labels.csv")

    def with_pandas() -> Any:
        return pd.read_csv(path, engine="pyarrow").set_index("node").label.reindex(graph.names)

    ours = partial(engine.read_labels, path, graph)
    return versus(f"Read {n:,} labels, matched by name", ours, {"pandas": with_pandas}, rounds=3)


def write_snapshots(folder: Path, n: int) -> None:
    """Ten communities and about 10 n edges; the second snapshot adds a clique of 30."""
    graph, groups = models.sample_sbm([n // 10] * 10, 160 / n, 4.4 / n, seed=SEED)
    ends = np.stack(sparse.triu(graph.csr).nonzero())
    members = np.random.default_rng(SEED).choice(n, 30, replace=False)
    planted = np.unique(np.c_[ends, np.sort(members)[np.stack(np.triu_indices(30, 1))]], axis=1)
    for name, (sources, targets) in ("before", ends), ("after", planted):
        write_text(pa.table({"source": sources, "target": targets}), folder / f"{name}.csv")
    write_text(pa.table({"node": np.arange(n), "label": groups}), folder / "labels.csv")


def timed(folder: Path, *words: Any) -> tuple[Timing, int]:
    return run_command(words, cwd=folder, env=CHECKOUT)


def commands(folder: Path, n: int, page: bool) -> Iterator[Row]:
    """Whole processes, start-up included. A script that does the same job is the peer."""
    write_snapshots(folder, n)
    for line, peer in JOBS.items():
        words = [*line.split(), "-o", "out.csv"]
        if peer:
            rivals = [*COMMAND, *words], [*SCRIPTS, words[0]]
            (ours, peak), (theirs, _) = race_commands(*rivals, cwd=folder, env=CHECKOUT)
        else:
            (ours, peak), theirs = timed(folder, *COMMAND, *words), None
        note = ""
        if page:
            drawn = timed(folder, *COMMAND, *words, "--report", "out.html")[0]
            note = f"{drawn.median:.1f} s with `--report`"
        work = f"`graphsweep {line}`, {n:,} nodes"
        target = (0.5 if n < 30_000 else 1) if peer else None
        yield Row(work, ours, peer and f"a script: {peer}", theirs, target, peak, note)


def domain_command(folder: Path, n: int) -> Row:
    model: dict[str, Any] = {"size": 30, "spread": 0.6, "reads": 200, "reach": 200, "seed": SEED}
    upper = sparse.triu(simulate_contacts(n, **model).contacts, format="coo")
    columns = 10_000 * upper.row.astype(int), 10_000 * upper.col.astype(int), upper.data.astype(int)
    np.savetxt(folder / "map.txt", np.stack(columns, 1), "%d", "\t")
    rivals = [*COMMAND, "domains", "map.txt", "-o", "out.csv"], [*SCRIPTS, "domains"]
    (ours, peak), (theirs, _) = race_commands(*rivals, cwd=folder, env=CHECKOUT)
    peer, note = "a script: pandas + SciPy", "the script takes minima of insulation, with no test"
    work = f"`graphsweep domains map.txt`, {n:,} bins"
    return Row(work, ours, peer, theirs, 0.5 if n < 30_000 else 1, peak, note)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings():
        warnings.simplefilter("ignore", engine.GraphWarning)
        folder = Path(name)
        yield from edge_lists(folder)
        yield from other_formats(folder)
        yield from (labels(folder, n) for n in (10**4, 10**6))
        answer = partial(timed, folder, *COMMAND, "--help")
        yield alone("`graphsweep --help`", answer, 5, "target 0.3 s")
        # The first run of a command compiles its kernels; this one is not recorded.
        write_snapshots(folder, 300)
        for line in JOBS:
            timed(folder, *COMMAND, *line.split())
        for n in 300, 3000, 30_000:
            yield from commands(folder, n, page=n == 3000)
            yield domain_command(folder, n)
