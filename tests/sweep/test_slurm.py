"""Run with `make test-slurm`, which starts a cluster for these."""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from tests.sweep import toy

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(
    "GRAPHSWEEP_TEST_SLURM" not in os.environ, reason="make test-slurm runs this"
)


@pytest.fixture(autouse=True)
def jobs_find_this_checkout(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_sharded_run_with_a_job_killed_and_requeued_equals_one_process(sweep):
    design = "n=[40,60]", "sizes=sqrt", "replicates=6", "epochs=20", "dims=2"
    design += ("study=tests.sweep.toy.GatedClique",)
    whole = toy.rows(sweep("clique_rdpg", *design, folder="whole"))
    Path("gate").touch()
    options = "launcher=slurm", "shards=2", "shard=range(2)", "batch_size=1", "output_dir=out"
    command = [sys.executable, "-m", "engine.sweep", "-m", "+experiment=clique_rdpg"]
    submitter, report = subprocess.Popen([*command, *design, *options]), Path("out/report.html")
    try:
        stalled = Path("stalled")
        wait_for(lambda: submitter.poll() is not None or (report.exists() and stalled.exists()))
        assert "Unfinished shards, of 2: 1." in report.read_text()
        Path("gate").unlink()
        # As on pre-emption: SIGTERM, which submitit ignores, then SIGKILL and back to the queue.
        subprocess.run(["scontrol", "requeue", stalled.read_text()], check=True)
        assert submitter.wait(300) == 0
    finally:
        submitter.kill()
    log = next(Path("out/logs").rglob("*_1_0_log.out")).read_text()
    assert "shard 1 of 2: 6 cells, 0 already done" in log
    assert "shard 1 of 2: 6 cells, 3 already done" in log
    stored = [json.loads(path.read_text()) for path in Path("out/batches").glob("*/cells.json")]
    assert len(stored) == 12
    assert "Unfinished" not in report.read_text()
    pd.testing.assert_frame_equal(toy.rows("out"), whole, rtol=1e-4)


def test_the_sbatch_example_runs_every_shard():
    script = ROOT / "examples/array.sbatch"
    subprocess.run(["sbatch", "--array=0-1", script, *toy.OVERRIDES, "output_dir=out"], check=True)
    wait_for(lambda: not subprocess.check_output(["squeue", "--noheader"]))
    toy.assert_whole("out")


def test_a_sweep_is_submitted_from_inside_an_allocation():
    command = "python", "-m", "engine.sweep", *toy.OVERRIDES, "launcher=slurm", "output_dir=out"
    job = "--wait", "--mem-per-cpu=3000", "--ntasks=2", "--wrap", shlex.join(command)
    subprocess.run(["sbatch", *job], check=True, timeout=300)
    toy.assert_whole("out")
