"""A run's folder: its manifest, and the finished batches from which all else is rebuilt."""

import hashlib
import importlib.metadata
import json
import platform
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from filelock import FileLock
from pyarrow import compute, parquet

from engine.atomic import is_partial, replacing
from engine.errors import InputError
from engine.studies import Cell, Study, Tables

FORMAT_VERSION = 1
_LIBRARIES = "graphsweep torch triton numba numpy scipy pandas igraph leidenalg scikit-learn"
_OUTPUTS = "batches figures tables results.parquet summary.csv report.html config.yaml"


def identity(name: str, study: Study) -> dict[str, Any]:
    """All that decides a cell's rows."""
    settings = study.model_dump(mode="json", exclude=set(study.extendable))
    return {"experiment": name, "settings": settings, "datasets": study.datasets()}


def default_folder(run: dict[str, Any]) -> Path:
    digest = hashlib.sha256(json.dumps(run["settings"], sort_keys=True).encode()).hexdigest()
    return Path("outputs", f"{run['experiment']}-{digest[:8]}")


def _library_versions() -> dict[str, str]:
    installed = (
        found
        for name in _LIBRARIES.split()
        for found in importlib.metadata.distributions(name=name)
    )
    return {"python": platform.python_version(), **{each.name: each.version for each in installed}}


class Store:
    """Each batch is a folder that appears whole, by one rename, and is never changed again.

    So any number of processes may add batches, and a crash or a full disk loses none. If two
    processes ran the same cell, one copy is read.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._batches = folder / "batches"
        self._manifest = folder / "manifest.json"

    def lock(self) -> FileLock:
        return FileLock(self.folder / ".lock")

    def manifest(self) -> dict[str, Any]:
        if not self._manifest.exists():
            raise InputError(f"{self.folder} holds no run: it has no manifest.json")
        try:
            manifest = json.loads(self._manifest.read_text(encoding="utf-8"))
            version = manifest["format_version"]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self._manifest} is damaged, or is not graphsweep's") from None
        if version != FORMAT_VERSION:
            raise InputError(f"{self.folder} has format {version}; upgrade graphsweep to open it")
        return manifest

    def check(self, run: dict[str, Any]) -> None:
        """Refuse a folder that was made with other settings or data."""
        stored, wanted = (
            {"experiment": each["experiment"], **each["settings"]}
            | {f"data of {name}": digest[:12] for name, digest in each["datasets"].items()}
            for each in (self.manifest(), run)
        )
        differences = [
            f"\n  {key}: {stored.get(key, 'unset')} there, {wanted.get(key, 'unset')} here"
            for key in stored | wanted
            if stored.get(key) != wanted.get(key)
        ]
        if differences:
            advice = "was made with other settings; choose another output_dir."
            raise InputError(f"{self.folder} {advice}{''.join(differences)}")

    def open(self, run: dict[str, Any], device: str) -> None:
        """Start or resume `run` here, and note the device and libraries in use."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.lock():
            if self._manifest.exists():
                self.check(run)
                manifest = self.manifest()
            elif taken := [name for name in _OUTPUTS.split() if (self.folder / name).exists()]:
                raise InputError(
                    f"{self.folder} is not a run's folder, and its {taken[0]} would be "
                    "overwritten; choose another output_dir"
                )
            else:
                manifest = {"format_version": FORMAT_VERSION, **run, "environments": []}
            environment = {"device": device, "versions": _library_versions()}
            if environment not in manifest["environments"]:
                manifest["environments"].append(environment)
                with replacing(self._manifest) as scratch:
                    scratch.write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
            self._batches.mkdir(exist_ok=True)

    def add(self, cells: Sequence[Cell], results: Sequence[Tables]) -> None:
        frames: dict[str, list[pd.DataFrame]] = {}
        for cell, tables in zip(cells, results, strict=True):
            for name, table in tables.items():
                frames.setdefault(name, []).append(table.assign(_cell=cell.name))
        with replacing(self._batches / uuid.uuid4().hex) as scratch:
            scratch.mkdir()
            names = json.dumps([cell.name for cell in cells])
            (scratch / "cells.json").write_text(names, encoding="utf-8")
            for name, parts in frames.items():
                pd.concat(parts).to_parquet(scratch / f"{name}.parquet", index=False)

    def finished(self) -> dict[str, Path]:
        """The batch that holds each finished cell, by the cell's name."""
        owners: dict[str, Path] = {}
        for batch in sorted(self._batches.glob("*/")):
            if not is_partial(batch):
                try:
                    names = json.loads((batch / "cells.json").read_text(encoding="utf-8"))
                except (OSError, ValueError) as error:
                    raise _damaged(batch, error) from None
                owners.update(dict.fromkeys(names, batch))
        return owners

    def read(self, order: Sequence[Cell] = ()) -> Tables:
        """Every stored row once: cells in `order` first, then any others."""
        owners = self.finished()
        cells_of: dict[Path, list[str]] = {}
        for name, batch in owners.items():
            cells_of.setdefault(batch, []).append(name)
        parts: dict[str, list[pa.Table]] = {}
        for batch, names in cells_of.items():
            for path in {batch / "results.parquet", *batch.glob("*.parquet")}:
                try:
                    table = parquet.ParquetFile(path).read()
                except (OSError, ValueError) as error:
                    raise _damaged(batch, error) from None
                owned = table.filter(compute.field("_cell").isin(names))
                parts.setdefault(path.stem, []).append(owned)
        names = [cell.name for cell in order] + sorted(owners, key=lambda name: (len(name), name))
        rank = {name: place for place, name in enumerate(dict.fromkeys(names))}
        return {
            name: pa.concat_tables(tables, promote_options="permissive")
            .to_pandas()
            .sort_values(
                "_cell", key=lambda cells: cells.map(rank), kind="stable", ignore_index=True
            )
            .drop(columns="_cell")
            for name, tables in parts.items()
        }


def _damaged(batch: Path, error: Exception) -> InputError:
    return InputError(f"{batch} is damaged ({error}); delete it, and its cells will be run again")
