"""The most memory that graph functions take at 10⁶ nodes and 10⁷ edges, each in its own process."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.bench_entropy import SEED, blocks
from benchmarks.harness import Row, run_command

CALLS = {
    "ASE, d = 128": "engine.ase(load('blocks'), 128)",
    "`communities`": "engine.communities(load('blocks'))",
    "`compare`, directed and weighted": "engine.compare(load('before'), load('after'))",
}


def directed_copy(matrix: sparse.csr_array, seed: int) -> sparse.csr_array:
    """Nineteen edges in twenty, each in one direction and with a count for its weight."""
    rng, upper = np.random.default_rng(seed), sparse.triu(matrix, format="coo")
    ends = np.where((upper.row + upper.col) % 2, upper.coords, upper.coords[::-1])
    kept = rng.random(upper.nnz) < 0.95
    return sparse.csr_array((1.0 + rng.poisson(2, kept.sum()), tuple(ends[:, kept])), matrix.shape)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        matrix = blocks(128 * 7813, 128)
        copies = {"before": directed_copy(matrix, SEED), "after": directed_copy(matrix, SEED + 1)}
        for name, each in (copies | {"blocks": matrix}).items():
            sparse.save_npz(Path(folder, name), each, compressed=False)
        setup = "import engine, sys; from scipy.sparse import load_npz"
        setup += "; load = lambda name: load_npz(f'{sys.argv[1]}/{name}.npz')"
        for work, call in CALLS.items():
            command = [sys.executable, "-c", f"{setup}; {call}", folder]
            timing, peak = run_command(command, cwd=Path(__file__).parent.parent)
            yield Row(work, timing, peak_bytes=peak, note="the limit is 4,000 MB")
