"""A run's folder: its manifest, and the finished batches from which all else is rebuilt."""

import hashlib
import importlib.metadata
import json
import platform
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from engine.atomic import is_partial, replacing
from engine.errors import InputError
from engine.studies import Cell, Tables
from engine.sweep.batch_files import read_cells, read_tables, write_batch
from engine.sweep.identity import Identity
from engine.sweep.locks import locked
from engine.sweep.migration import FORMAT_VERSION, migrated_config, migrated_manifest

_LIBRARIES = "graphsweep torch triton numba numpy scipy pandas igraph leidenalg scikit-learn"
_OUTPUTS = (
    "batches failures figures tables results.parquet summary.csv report.html config.yaml "
    "failures.log"
)
_MANIFEST_KEYS = {"experiment", "study", "settings", "datasets", "environments"}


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
        self._failures = folder / "failures"
        self._manifest = folder / "manifest.json"
        self._cells_of: dict[Path, list[str]] = {}

    def lock(self, purpose: str) -> AbstractContextManager[None]:
        return locked(self.folder / f".{purpose}.lease")

    def write(self, name: str, content: bytes) -> None:
        """Replace one of the folder's files, all at once."""
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(content)

    def manifest(self) -> dict[str, Any]:
        if not self._manifest.exists():
            raise InputError(f"{self.folder} holds no run: it has no manifest.json")
        damaged = InputError(f"{self._manifest} is damaged, or is not graphsweep's")
        try:
            manifest = json.loads(self._manifest.read_bytes())
            version = manifest["format_version"]
        except (ValueError, KeyError, TypeError):
            raise damaged from None
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"{self.folder} has format {version}; upgrade graphsweep to open it")
        if _MANIFEST_KEYS - set(manifest):
            raise damaged
        return migrated_manifest(manifest)

    def config(self) -> dict[str, Any]:
        """The config of the latest command that ran here."""
        path = self.folder / "config.yaml"
        try:
            # Not OmegaConf, which would resolve any ${...} in a folder that someone else made.
            return migrated_config(dict(yaml.safe_load(path.read_bytes())))
        except (FileNotFoundError, yaml.YAMLError, TypeError, ValueError) as error:
            advice = "the sweep's own command writes it again"
            raise InputError(f"{path} is missing or damaged; {advice} ({error})") from None

    def check(self, identity: Identity, read_only: bool = False) -> None:
        """Refuse a folder that was made with other settings, or holds other files.

        One that was made by another revision of the study's method, or from other data, may be
        read, but not added to.
        """
        # Listed first: a run that starts here meanwhile writes its manifest before these.
        taken = [name for name in _OUTPUTS.split() if (self.folder / name).exists()]
        if read_only or self._manifest.exists():
            manifest = self.manifest()
            if not read_only and (changes := identity.method_changes(manifest)):
                advice = (
                    f"{self.folder} was made with another version of this study's method, so new "
                    "rows would not be comparable. `graphsweep report` still opens it; choose "
                    "another output_dir to run again."
                )
                raise InputError("\n  ".join([advice, *changes]))
            if read_only:  # Stored rows stay readable after a dataset has been corrected.
                manifest |= {"datasets": identity.datasets}
            if differences := identity.differences(manifest):
                advice = f"{self.folder} was made with other settings; choose another output_dir."
                raise InputError("\n  ".join([advice, *differences]))
        elif taken:
            raise InputError(
                f"{self.folder} is not a run's folder, and its {taken[0]} would be "
                "overwritten; choose another output_dir"
            )

    def open(self, identity: Identity, config: dict[str, Any]) -> None:
        """Start or resume a run here."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.lock("manifest"):
            self.check(identity)
            if self._manifest.exists():
                self._write_manifest(self.manifest())  # In the present format.
            else:
                record = {"format_version": FORMAT_VERSION, **identity.record()}
                self._write_manifest(record | {"environments": []})
            self.write("config.yaml", yaml.safe_dump(config, sort_keys=False).encode())
            self._batches.mkdir(exist_ok=True)

    def note_environment(self, device: str) -> None:
        environment = {"device": device, "versions": _library_versions()}
        with self.lock("manifest"):
            manifest = self.manifest()
            if environment not in manifest["environments"]:
                manifest["environments"].append(environment)
                self._write_manifest(manifest)

    def _write_manifest(self, manifest: dict[str, Any]) -> None:
        self.write(self._manifest.name, f"{json.dumps(manifest, indent=2)}\n".encode())

    def add(self, cells: Sequence[Cell], results: Sequence[Tables]) -> None:
        frames: dict[str, dict[str, pd.DataFrame]] = {}
        for cell, tables in zip(cells, results, strict=True):
            for name, table in tables.items():
                frames.setdefault(name, {})[cell.name] = table
        tables = {}
        for name, parts in frames.items():
            owners = [cell for cell, table in parts.items() for _ in range(len(table))]
            tables[name] = _joined(list(parts.values())).assign(_cell=pd.Series(owners, dtype=str))
        write_batch(self._batches, [cell.name for cell in cells], tables)

    def add_failure(self, cell: Cell, cause: str, details: str) -> None:
        record = json.dumps({"cell": cell.name, "cause": cause, "details": details})
        digest = hashlib.sha256(cell.name.encode()).hexdigest()[:32]
        self.write(f"{self._failures.name}/{digest}.json", record.encode())

    def failures(self) -> dict[str, dict[str, str]]:
        """The `cause` and `details` of each cell that failed and has not succeeded since."""
        records = {}
        for path in self._failures.glob("[!.]*.json"):
            # Without its record, a cell is still listed as missing, and is run again.
            with suppress(ValueError, KeyError, TypeError):
                record = json.loads(path.read_bytes())
                records[record["cell"]] = {key: record[key] for key in ("cause", "details")}
        unresolved = records.keys() - self.finished().keys() if records else ()
        return {name: records[name] for name in sorted(unresolved, key=_natural_order)}

    def finished(self) -> dict[str, Path]:
        """The batch that holds each finished cell, by the cell's name."""
        owners: dict[str, Path] = {}
        for batch in sorted(self._batches.glob("*/")):
            if batch not in self._cells_of and not is_partial(batch):
                self._cells_of[batch] = read_cells(batch)
            owners.update(dict.fromkeys(self._cells_of.get(batch, ()), batch))
        return owners

    def read(self, owners: dict[str, Path], order: Sequence[Cell]) -> Tables:
        """The rows of the cells in `owners`, once each: those in `order` first."""
        names = [cell.name for cell in order] + sorted(owners, key=_natural_order)
        rank = {name: place for place, name in enumerate(dict.fromkeys(names)) if name in owners}
        cells_of: dict[Path, list[str]] = {}
        for name in rank:
            cells_of.setdefault(owners[name], []).append(name)
        parts: dict[str, list[pd.DataFrame]] = {}
        for batch, names in cells_of.items():
            for name, table in read_tables(batch).items():
                parts.setdefault(name, []).append(table[table["_cell"].isin(names)])
        return {
            name: _joined(frames)
            .sort_values("_cell", key=lambda cells: cells.map(rank), kind="stable")
            .drop(columns="_cell")
            .reset_index(drop=True)
            for name, frames in parts.items()
        }


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """A column that is empty in some cells takes its type from the others, however batched."""
    return pd.concat(frames, ignore_index=True).infer_objects()


def _natural_order(name: str) -> tuple[int, str]:
    return len(name), name
