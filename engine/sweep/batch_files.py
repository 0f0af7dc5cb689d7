"""A stored batch: a folder of files, whose name ends in their checksum."""

import hashlib
import json
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow
from pyarrow import parquet

from engine.atomic import replacing
from engine.errors import InputError
from engine.studies import Tables

_CELLS = "cells.json"


def write_batch(parent: Path, cells: Sequence[str], tables: Tables) -> None:
    files = {f"{name}.parquet": table.to_parquet(index=False) for name, table in tables.items()}
    files[_CELLS] = json.dumps(list(cells)).encode()
    # In the name, the checksum cannot be lost, and the batch then pass for one of format 1.
    with replacing(parent / f"{uuid.uuid4().hex}-{_checksum(files)}") as scratch:
        scratch.mkdir()
        for name, content in files.items():
            (scratch / name).write_bytes(content)


def read_cells(batch: Path) -> list[str]:
    """The names of its cells. They are checked with its rows, by `read_tables`."""
    with _naming_damage(batch):
        return [str(name) for name in json.loads((batch / _CELLS).read_bytes())]


def read_tables(batch: Path) -> Tables:
    with _naming_damage(batch):
        paths = {batch / _CELLS, batch / "results.parquet", *batch.glob("[!.]*.parquet")}
        files = {path.name: path.read_bytes() for path in sorted(paths)}
        _, _, expected = batch.name.partition("-")  # Format 1 had none.
        if expected and expected != _checksum(files):
            raise ValueError("its files do not match their checksum")
        del files[_CELLS]
        return {Path(name).stem: _decoded(content) for name, content in files.items()}


def _decoded(content: bytes) -> pd.DataFrame:
    return parquet.ParquetFile(pyarrow.BufferReader(content)).read().to_pandas(use_threads=False)


def _checksum(files: Mapping[str, bytes]) -> str:
    listing = "".join(
        f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files)
    )
    return hashlib.sha256(listing.encode()).hexdigest()[:32]


@contextmanager
def _naming_damage(batch: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise  # The batch may be whole, so do not advise deleting it.
    except (OSError, ValueError, TypeError) as error:
        advice = "delete it, and its cells will be run again"
        raise InputError(f"{batch} is damaged ({error}); {advice}") from None
