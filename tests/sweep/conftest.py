import multiprocessing
import os
import signal
import sys
from pathlib import Path

import pytest

from engine import processes
from engine.sweep.__main__ import main
from kernels import thread_count

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def quick_processes(monkeypatch):
    """Processes forked from a server that has imported torch once; workers start so too."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(processes, "_START_METHOD", "forkserver")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.sweep.toy", "pytest", "igraph"])
    return context


@pytest.fixture
def command(monkeypatch, threads):
    """`python -m engine.sweep` in this process; returns what it would exit with."""
    threads(thread_count())  # Or the command would set every library's count for good.
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments):
        environment, handler = dict(os.environ), signal.getsignal(signal.SIGTERM)
        monkeypatch.setattr(sys, "argv", ["sweep", *map(str, arguments)])
        os.environ["PYTHONPATH"] = str(ROOT)
        try:
            main()
        except SystemExit as stop:
            return stop.code
        finally:
            os.environ.clear()
            os.environ.update(environment)
            signal.signal(signal.SIGTERM, handler)
        return 0

    return run
