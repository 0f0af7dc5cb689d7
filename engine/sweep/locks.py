"""Locks between processes, on any file system and across a cluster's nodes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import SoftFileLease, Timeout

from engine.errors import InputError

# A holder renews its lease while it lives. This outlasts the minute for which NFS may cache a
# file's times. Every release must use the same value, or filelock refuses to wait.
LEASE_SECONDS = 120.0
WAIT_SECONDS = 900.0


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """A lease and not `flock`, which some Lustre mounts lack and others keep to one node.

    A killed holder's lease is taken at once on its own machine, and elsewhere once it runs out.
    """
    lease = SoftFileLease(path, lease_duration=LEASE_SECONDS)
    try:
        held = lease.acquire(timeout=WAIT_SECONDS)
    except Timeout:
        raise InputError(
            f"another process has held {path} for {WAIT_SECONDS:g} s. That file names it; "
            "let it finish or stop it, and run the same command again"
        ) from None
    with held:
        yield
