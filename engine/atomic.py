"""Writing a file or folder so that a reader, or a crash, sees all of it or none."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PREFIX = ".partial-"


def is_partial(path: Path) -> bool:
    return path.name.startswith(_PREFIX)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that becomes `path` if the block succeeds."""
    scratch = path.with_name(f"{_PREFIX}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        # Without this a power cut can leave the new name on empty files.
        for file in scratch.iterdir() if scratch.is_dir() else [scratch]:
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        else:
            scratch.unlink(missing_ok=True)
