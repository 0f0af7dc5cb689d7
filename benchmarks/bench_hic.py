"""Hi-C domains, beside cooltools and the same exact programmes in NumPy.

SuperTAD is not on PyPI, so it is not run here. The real maps are those of docs/hic-study.md.
"""

import logging
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cooler
import hictkpy
import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.harness import Row, alone, run_command, versus
from engine import call_domains, compare_domains, read_contacts
from engine.arrays import Array
from engine.hic import callers
from engine.hic.domains import call_chromosomes
from engine.hic.simulation import simulate_contacts
from engine.studies.hic import chromosomes

RESOLUTION = 10_000
COMMAND = sys.executable, "-m", "engine.cli", "domains"
REAL = "GM12878_chr20_25kb", "GM12878_chr2_40kb", "IMR90_chr2_40kb"


def chromosome(n_bins: int, reach: int = 1000) -> sparse.csr_array:
    model: dict[str, Any] = {"size": 30, "spread": 0.6, "outer_enrichment": 1.5, "exponent": 1.1}
    return simulate_contacts(n_bins, **model, reads=200, bias=0.1, reach=reach, seed=11).contacts


def dense_map(n_bins: int) -> Array:
    return chromosome(n_bins, n_bins).toarray().astype(np.float64)


def entropy_from_gain(degrees: Array, gain: float) -> float:
    return float((degrees @ np.log2(degrees.sum() / degrees) - gain) / degrees.sum())


def gains_by_stop(matrix: Array, volumes: Array) -> Iterator[tuple[int, Array]]:
    """What each domain that ends at `stop` gains. Keeps one running row, not a table of sums."""
    inside, log_total = np.zeros(len(matrix)), np.log2(volumes[-1])
    for stop in range(1, len(matrix) + 1):
        inside[:stop] += np.cumsum(matrix[stop - 1, stop - 1 :: -1])[::-1]
        yield stop, 2 * inside[:stop] * (log_total - np.log2(volumes[stop] - volumes[:stop]))


def numpy_h2(matrix: Array) -> float:
    degrees, best = matrix.sum(1), np.zeros(len(matrix) + 1)
    for stop, gains in gains_by_stop(matrix, np.r_[0, degrees.cumsum()]):
        best[stop] = (best[:stop] + gains).max()
    return entropy_from_gain(degrees, best[-1])


def numpy_h2_at_k(matrix: Array, k: int) -> float:
    degrees, best = matrix.sum(1), np.full((k + 1, len(matrix) + 1), -np.inf)
    best[0, 0] = 0
    for stop, gains in gains_by_stop(matrix, np.r_[0, degrees.cumsum()]):
        best[1:, stop] = (best[:-1, :stop] + gains).max(1)
    return entropy_from_gain(degrees, best[k, -1])


def numpy_h3(matrix: Array) -> float:
    """For each start, solves the inside of all the outer domains from it at once."""
    n, degrees = len(matrix), matrix.sum(1)
    sums, volumes = np.pad(matrix.cumsum(0).cumsum(1), (1, 0)), np.r_[0, degrees.cumsum()]
    inside = np.diag(sums)[:, None] + np.diag(sums) - 2 * sums
    logs = np.log2(abs(volumes[:, None] - volumes) + np.eye(n + 1))
    costs, best, inner = inside * logs, np.r_[0, np.full(n, -np.inf)], np.zeros((n + 1, n + 1))
    for start in range(n):
        inner[start] = 0
        for stop in range(start + 1, n + 1):
            gains = inside[stop, start:stop, None] * logs[start, stop:]
            gains += inner[start:stop, stop:]
            gains -= costs[stop, start:stop, None]
            inner[stop, stop:] = gains.max(0)
        ends = slice(start + 1, None)
        own = inside[start, ends] * logs[0, n] - costs[start, ends] + np.diag(inner)[ends]
        best[ends] = np.maximum(best[ends], best[start] + own)
    return entropy_from_gain(degrees, best[n])


def scipy_insulation(contacts: sparse.csr_array, window: int = 10) -> Array:
    """From each full diamond, less the first two diagonals. It allows for no unmappable bin."""
    bins = np.arange(window - 1, contacts.shape[0] - window + 1)
    sums = np.zeros(len(bins))
    for d in range(2, 2 * window - 1):
        totals = np.r_[0, np.cumsum(contacts.diagonal(d), dtype=np.float64)]
        sums += totals[bins - max(0, d - window + 1) + 1] - totals[bins - min(window - 1, d)]
    return np.log2(sums / np.median(sums))


def exact_row(
    work: str, ours: Callable[[], Any], peer: Callable[[], float], rounds: int, **options: Any
) -> Row:
    """A race in which both sides must reach the same entropy."""
    found: dict[str, float] = {}
    peers = {"NumPy dynamic programme": lambda: found.update(theirs=peer())}
    row = versus(work, lambda: found.update(ours=ours().entropy), peers, rounds=rounds, **options)
    np.testing.assert_allclose(found["ours"], found["theirs"], rtol=1e-10)
    return row


def real_chromosomes() -> Iterator[Row]:
    """From the file to boundaries, on both sides. cooltools gets one window, of 5 bins."""
    import cooltools

    logging.disable(logging.INFO)  # cooltools turns on the root logger.
    paths = [chromosomes.files(None, name)[0] for name in REAL]

    def ours(path: Path) -> Array:
        return call_domains(path, device="cpu").q_values

    def insulation(path: Path) -> pd.DataFrame:
        opened = cooler.Cooler(str(path))
        return cooltools.insulation(opened, [5 * opened.binsize], ignore_diags=2)

    for name, path in zip(REAL, paths, strict=True):
        peers = {"cooltools' insulation": partial(insulation, path)}
        work = f"Domains with q-values, {name.replace('_', ' ')}"
        yield versus(work, partial(ours, path), peers, target=2, rounds=3)
    both = partial(compare_domains, paths[1], paths[2])
    yield alone("Changed boundaries, GM12878 against IMR90", both)


def whole_maps() -> Iterator[Row]:
    for n in (100, 500, 5000):
        matrix = dense_map(n)
        ours = partial(call_domains, matrix, window="whole", device="cpu")
        goal = {"target": 2, "note": "also to take about 0.3 s"} if n == 5000 else {}
        work = f"Domains, {n:,} dense bins, exact"
        yield exact_row(work, ours, partial(numpy_h2, matrix), 3, **goal)
        k = n // 50
        peer = partial(numpy_h2_at_k, matrix, k)
        yield exact_row(f"{work}, K = {k}", partial(ours, k=k), peer, 2)
    for n in (100, 400):
        matrix = dense_map(n)
        ours = partial(call_domains, matrix, 2, window="whole", device="cpu")
        note = "to take about 2 s" if n == 400 else ""
        work = f"Nested domains, {n} bins, exact"
        yield exact_row(work, ours, partial(numpy_h3, matrix), 2, note=note)
    ours = partial(call_domains, dense_map(1500), 2, window="whole", device="cpu")
    yield alone("Nested domains, 1,500 bins, exact", ours, 1)


def long_maps() -> Iterator[Row]:
    for n in (2500, 25_000, 250_000):
        call = partial(call_domains, chromosome(n, 200), device="cpu")
        yield alone(f"Domains, {n:,} sparse bins, default window", call)
        if n <= 25_000:
            yield alone(f"Nested domains, {n:,} sparse bins, default window", partial(call, 2))
    maps = [chromosome(n, 200) for n in range(5000, 25_001, 5000)]
    together = partial(call_chromosomes, maps, device="cpu")
    in_turn = {"one after another": lambda: [call_domains(each, device="cpu") for each in maps]}
    yield versus(f"Domains, {len(maps)} chromosomes in parallel", together, in_turn, rounds=3)


def other_callers() -> Iterator[Row]:
    contacts = chromosome(5000, 200)
    peers = {"SciPy diagonals, with no checks": partial(scipy_insulation, contacts)}
    yield versus("Insulation score, 5,000 bins", partial(callers.insulation_score, contacts), peers)
    for name, caller in callers.CALLERS.items():
        yield alone(f"Boundaries by {name}, 5,000 bins", partial(caller, contacts))


def pixel_table(n_bins: int) -> pd.DataFrame:
    upper = sparse.triu(chromosome(n_bins), format="coo")
    return pd.DataFrame(
        {"bin1_id": upper.row, "bin2_id": upper.col, "count": upper.data}, dtype=int
    )


def write_cool(folder: Path, n_bins: int) -> Path:
    path = folder / f"{n_bins}.cool"
    bins = cooler.binnify(pd.Series({"chr1": n_bins * RESOLUTION}), RESOLUTION).assign(weight=0.01)
    cooler.create_cooler(str(path), bins, pixel_table(n_bins), ordered=True)
    return path


def reading(folder: Path) -> Iterator[Row]:
    """From a file to the checked band that domains are called on; the peers only parse."""

    def ours(path: Path) -> Callable[[], Any]:
        return lambda: read_contacts(path, balance=path.suffix == ".cool").band(400)

    n = 5000
    cool, hic, text, dense = (
        write_cool(folder, n),
        *(folder / f for f in ("a.hic", "3.txt", "n.txt")),
    )
    pixels = pixel_table(n)
    writer = hictkpy.hic.FileWriter(hic, {"chr1": n * RESOLUTION}, RESOLUTION)
    writer.add_pixels(pixels)
    writer.finalize()
    (pixels * [RESOLUTION, RESOLUTION, 1]).to_csv(text, sep="\t", header=False, index=False)
    np.savetxt(dense, dense_map(2000) / 7, "%.6g", "\t")
    size = f"{len(pixels) / 1e6:.1f} million pixels"
    cool_peers = {
        "cooler": lambda: cooler.Cooler(str(cool)).matrix(sparse=True).fetch("chr1"),
        "hictkpy": lambda: hictkpy.File(cool).fetch("chr1", normalization="weight").to_coo(),
    }
    yield versus(f"Reading .cool, {size}", ours(cool), cool_peers, rounds=3)
    hic_peers = {"hictkpy": lambda: hictkpy.File(hic, RESOLUTION).fetch("chr1").to_coo()}
    yield versus(f"Reading .hic, {size}", ours(hic), hic_peers, rounds=3)
    for work, path in ((f"three columns, {size}", text), ("dense text, 2,000 bins", dense)):
        peers = {
            "numpy.loadtxt": partial(np.loadtxt, path),
            "pandas.read_csv": partial(pd.read_csv, path, sep="\t", header=None),
        }
        yield versus(f"Reading {work}", ours(path), peers, rounds=3)


def commands(folder: Path) -> Iterator[Row]:
    small, large = write_cool(folder, 2500), write_cool(folder, 25_000)
    runs: dict[str, list[Any]] = {
        "2,500 bins of .cool to BED": [small],
        "25,000 bins of .cool to BED": [large],
        "25,000 bins, nested": [large, "--depth", 2],
        "25,000 bins, with the report": [large, "--report", folder / "report.html"],
    }
    for work, words in runs.items():
        timing, peak = run_command([*COMMAND, *words, "--device", "cpu", "-o", folder / "out.bed"])
        note = "to stay within 1 GB" if words[0] == large else ""
        yield Row(f"`graphsweep domains`, {work}", timing, peak_bytes=peak, note=note)


def run() -> Iterator[Row]:
    yield from real_chromosomes()
    yield from whole_maps()
    yield from long_maps()
    yield from other_callers()
    with tempfile.TemporaryDirectory() as folder:
        yield from reading(Path(folder))
        yield from commands(Path(folder))
