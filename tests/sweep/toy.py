"""Cheap studies that misbehave on request, and ways to run them."""

import os
import signal
import time
from pathlib import Path

import pandas as pd

from engine.randomness import generator
from engine.studies import Axis, Cell, Count, Study
from engine.studies.clique.rdpg import CliqueRdpg
from engine.sweep.options import parse_config
from engine.sweep.runner import run_study


class Toy(Study):
    extendable = ("replicates", "faults", "fits", "data")

    sizes: Axis[Count]
    replicates: Count
    faults: dict[str, str]  # By cell name.
    fits: int  # The most cells that memory holds.
    data: str

    def datasets(self):
        return {"numbers": self.data}

    def cells(self):
        return [
            Cell({"size": size, "replicate": replicate}, size, seconds=size / 70)
            for replicate in range(self.replicates)
            for size in self.sizes
        ]

    def run(self, cells, device):
        with open("attempts.log", "a") as log:
            print(*(cell.name for cell in cells), sep=",", file=log)
        if len(cells) > self.fits:
            raise MemoryError("no room")
        for cell in cells:
            match self.faults.get(cell.name):
                case "raise":
                    raise ValueError("<b>unlucky</b>")
                case "die":
                    os.kill(os.getpid(), signal.SIGKILL)
                case "interrupt":
                    raise KeyboardInterrupt
                case "dawdle":
                    time.sleep(0.3)
        return [self.tables(cell) for cell in cells]

    def tables(self, cell):
        draws = generator(self.seed, cell.name).random(cell.key["size"])
        # Columns and tables that only some cells fill, as real studies have.
        note = "=odd" if cell.key["replicate"] % 2 else float("nan")
        tables = {"results": pd.DataFrame({**cell.key, "draw": draws, "note": note})}
        if cell.key["replicate"] == 1:
            tables["extra"] = pd.DataFrame([cell.key])
        return tables

    def summarise(self, tables):
        groups = tables["results"].groupby("size", as_index=False)
        return groups.agg(draw=("draw", "mean"), note=("note", "first"))


class GatedClique(CliqueRdpg):
    """The real study. While the file `gate` exists, it stalls at one cell."""

    def run(self, cells, device):
        if cells[0].key == {"n": 60, "replicate": 3} and Path("gate").exists():
            Path("stalled").write_text(os.environ["SLURM_JOB_ID"])
            time.sleep(120)
        return super().run(cells, device)

    def report(self, tables):
        return ()


DEFAULTS = {
    "study": "tests.sweep.toy.Toy",
    "seed": 0,
    "sizes": [1, 3],
    "replicates": 4,
    "faults": {},
    "fits": 1000,
    "data": "a" * 64,
    "device": "cpu",
    "workers": 1,
}
OVERRIDES = [f"++{key}={value}" for key, value in DEFAULTS.items()]


def configure(folder, **changes):
    return parse_config({"name": "sweep", **DEFAULTS, "output_dir": folder, **changes})


def run(folder, **changes):
    return run_study(*configure(folder, **changes))


def rows(folder):
    return pd.read_parquet(Path(folder, "results.parquet"))


def expected_rows(**changes):
    """Straight from the study, with no runner or store."""
    study, _ = configure(None, **changes)
    table = pd.concat([study.tables(cell)["results"] for cell in study.cells()], ignore_index=True)
    return table.infer_objects()


def assert_whole(folder, **changes):
    pd.testing.assert_frame_equal(rows(folder), expected_rows(**changes), check_exact=True)


def take_attempts():
    """The batches run since the last call."""
    log = Path("attempts.log")
    batches = [line.split(",") for line in log.read_text().splitlines()] if log.exists() else []
    log.unlink(missing_ok=True)
    return batches


def run_until_killed(folder, moment):
    """SIGKILL just before the `moment`-th flush or rename, counting from 0."""
    left = [moment]

    def fused(function):
        def call(*arguments, **options):
            left[0] -= 1
            if left[0] < 0:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*arguments, **options)

        return call

    os.fsync, Path.replace = fused(os.fsync), fused(Path.replace)
    run(folder, replicates=2, sizes=1, batch_size=1)


def run_together(folder, barrier):
    barrier.wait()
    raise SystemExit(run(folder, replicates=10, batch_size=1))
