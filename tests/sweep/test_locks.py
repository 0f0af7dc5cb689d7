import errno
import os
import signal
import socket
from pathlib import Path

import pytest

from engine.errors import InputError
from engine.sweep import locks
from tests.sweep import toy

LOCK = Path("out/.outputs.lease")


@pytest.fixture(autouse=True)
def no_flock(monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr("fcntl.flock", flock)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.5)
    LOCK.parent.mkdir()


@pytest.mark.parametrize("elsewhere", [False, True], ids=["this node", "another node"])
def test_a_killed_jobs_lock_does_not_block_the_next_run(python, monkeypatch, elsewhere):
    script = f"""
import os, pathlib
from engine.sweep import locks
locks.LEASE_SECONDS = {locks.LEASE_SECONDS}
with locks.locked(pathlib.Path({str(LOCK)!r})):
    os.kill(os.getpid(), 9)
"""
    assert python("-c", script, check=False).returncode == -signal.SIGKILL
    record = LOCK.read_text()
    assert socket.gethostname() in record
    if elsewhere:
        LOCK.write_text(record.replace(f"={socket.gethostname()}", "=node17"))
    monkeypatch.setattr(locks, "WAIT_SECONDS", 30)
    assert toy.run("out") == 0
    assert not LOCK.exists()


def test_waiting_for_a_live_holder_ends_with_the_files_name(monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 60)
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0.1)
    with locks.locked(LOCK), pytest.raises(InputError, match=r"has held out/\.outputs\.lease"):
        toy.run("out")
    assert toy.run("out") == 0
    assert len(toy.take_attempts()) == 2  # The rows were stored the first time.
