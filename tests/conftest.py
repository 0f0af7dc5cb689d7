import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import settings

ROOT = Path(__file__).parent.parent

# First calls compile, so a deadline would measure Numba.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    # The longest test goes first, so that no worker is left alone with it at the end.
    items.sort(key=lambda item: item.path.name != "test_triton.py")
    # Numba's compiler makes much garbage, and each full collection would search all of torch.
    gc.freeze()
    gc.set_threshold(20_000, 10, 100)


@pytest.fixture(scope="session", params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return torch.device(request.param)


@pytest.fixture
def data_dir(monkeypatch):
    """The folder of real data; `load_dataset` reads from it too."""
    if not (folder := os.environ.get("GRAPHSWEEP_TEST_DATA")):
        pytest.skip("GRAPHSWEEP_TEST_DATA is not set")
    monkeypatch.setenv("GRAPHSWEEP_DATA", str(Path(folder, "cache").resolve()))
    return Path(folder).resolve()


@pytest.fixture
def threads(monkeypatch):
    """Sets the thread count for one test, whatever the machine's limits."""

    def set_count(count):
        monkeypatch.setenv("OMP_NUM_THREADS", str(count))
        torch.set_num_threads(count)

    before = torch.get_num_threads()
    yield set_count
    torch.set_num_threads(before)


@pytest.fixture
def python(tmp_path):
    """Runs this checkout in a new interpreter, by default from an empty folder."""

    def run(*arguments, cwd=tmp_path, check=True, **variables):
        environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout[-4000:] + done.stderr[-4000:]
        return done

    return run


@pytest.fixture
def sweep(tmp_path):
    """Runs an experiment in this process, from Hydra overrides; returns its folder."""
    from tests.sweeping import run_sweep

    def run(experiment, *overrides, folder="out"):
        assert run_sweep(experiment, tmp_path / folder, *overrides) == 0
        return tmp_path / folder

    return run
