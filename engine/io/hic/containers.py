"""Maps that state their bins. Those in .cool, .mcool, .hic and .h5 files are streamed."""

import importlib
import itertools
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array
from engine.errors import GraphWarning, InputError
from engine.graph.tables.origin import Origin
from engine.hic.contacts import CHUNK, Contacts, Pixels, check_bins, row_chunks
from engine.hic.coordinates import listing, locate, spell_length
from engine.io.hic.bins import Bins, bins_of, fill_gaps
from engine.io.hic.hdf5 import read_slice

HDF5_MAGIC, HIC_MAGIC = b"\x89HDF", b"HIC\0"
_PREFERRED = "weight", "KR", "SCALE", "ICE", "VC_SQRT", "VC"
# Juicer's vectors divide the counts, and hic2cool copies them as they are.
_DIVISIVE = "KR", "SCALE", "VC", "VC_SQRT"
_TABLES = "chroms", "bins", "pixels", "indexes"
_PROBED_BINS = 1000
_HIC_PIXELS = 7_000_000  # About as many are fetched at a time.


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(f"this file needs the extra hic: pip install {name}") from None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, RuntimeError, KeyError, IndexError, ValueError) as error:
        raise InputError(f"{path} is damaged or is not a contact map: {error}") from None


def _choose_resolution(path: Path, asked: int | None, stored: Sequence[int | None]) -> int | None:
    if asked in stored or (asked is None and len(stored) == 1):
        return asked or stored[0]
    have = listing(spell_length(each) if each else "bins of varying size" for each in stored)
    if asked is None:
        raise InputError(f"{path} has several resolutions; choose one of {have}")
    raise InputError(f"{path} has no resolution of {spell_length(asked)}; it has {have}")


class Container(ABC):
    """One resolution of a file. Bins are numbered across the genome."""

    path: Path
    resolution: int | None
    sizes: dict[str, int]
    weight_names: Sequence[str] = ()
    final = False  # Its values are to be used as they are, so weights are not missed.

    @abstractmethod
    def bins(self, chrom: str, start: int, end: int) -> tuple[int, Array, Array]:
        """The number of the first bin that overlaps the region, and the starts and ends of all."""

    def weights(self, name: str, first: int, stop: int) -> Array:
        """Factors that multiply the counts of these bins."""
        raise KeyError(name)

    @abstractmethod
    def counts(self, chrom: str, first: int, n_bins: int) -> Iterator[Pixels]:
        """The pixels among these bins, numbered from the first."""

    def read(self, region: Any, balance: bool | str | None) -> Contacts:
        chrom, start, end = locate(region, self.sizes, str(self.path))
        with _reading(self.path):
            first, starts, ends = self.bins(chrom, start, end)
            name, weights = self._balancing(balance, first, first + check_bins(len(starts)))
        edges, places = fill_gaps(starts, ends, self.resolution)
        pixels = partial(self._pixels, chrom, first, len(starts), weights, places)
        if weights is not None and places is not None:
            weights = np.bincount(places, weights)
        return Contacts(
            pixels,
            edges,
            chrom or None,
            self.resolution,
            name,
            in_base_pairs=True,
            weights=weights,
            reopen=partial(self.read, balance=name or False),
        )

    def _pixels(
        self, chrom: str, first: int, n_bins: int, weights: Array | None, places: Array | None
    ) -> Iterator[Pixels]:
        with _reading(self.path):
            for rows, columns, counts in self.counts(chrom, first, n_bins):
                if weights is not None:
                    rows, columns = (kernels.typed(each, np.int32) for each in (rows, columns))
                    counts = kernels.hic.balanced(
                        rows, columns, kernels.typed(counts, float), weights
                    )
                if places is not None:
                    rows, columns = places[rows], places[columns]
                yield rows, columns, counts

    def _balancing(self, balance: Any, first: int, stop: int) -> tuple[str | None, Array | None]:
        if not (balance is None or isinstance(balance, bool | str)):
            raise InputError(f"balance must be True, False or a name of weights, not {balance!r}")
        word = str(balance).lower() if balance is not None else "auto"
        if word in ("false", "none", "raw"):
            return None, None
        if word in ("auto", "true"):
            names = [name for name in _PREFERRED if name in self.weight_names]
        else:
            names = [name for name in self.weight_names if name.lower() == word]
        if not names:
            wanted = "balancing weights" if word in ("auto", "true") else f"weights {balance!r}"
            have = f"; it has {listing(self.weight_names)}" if self.weight_names else ""
            if word != "auto":
                raise InputError(
                    f"{self.path} has no {wanted}{have}. Use raw counts (balance none), "
                    "or add weights with cooler balance"
                )
            message = f"{self.path} has no {wanted}{have}; using raw counts"
            if not self.final:
                warnings.warn(message, GraphWarning, stacklevel=4)
            return None, None
        found = []
        for name in names:
            with np.errstate(divide="ignore"):
                weights = self.weights(name, first, stop)
            found.append((name, np.where(np.isfinite(weights) & (weights > 0), weights, 0.0)))
            # Juicer's KR fails on some chromosomes, and only then is the next kind tried.
            if found[-1][1].any() or name == "weight":
                return found[-1]
        return found[0]


class _ByRows(Container):
    """A table of bins, and pixels in compressed rows."""

    runs: dict[str, slice]  # Each chromosome's bins.

    @abstractmethod
    def _open(self) -> AbstractContextManager[Any]:
        """Holds arrays under the names that cooler gives them."""

    def bins(self, chrom: str, start: int, end: int) -> tuple[int, Array, Array]:
        own = self.runs[chrom]
        with self._open() as file:
            starts, ends = (file[f"bins/{n}"][own].astype(np.int64) for n in ("start", "end"))
        first, stop = np.searchsorted(ends, start, "right"), np.searchsorted(starts, end)
        if first >= stop:
            have = f"{starts[0]:,} to {ends[-1]:,}" if len(starts) else "none of it"
            raise InputError(
                f"{self.path} has no bins from {start:,} to {end:,}; "
                f"those of {chrom or 'its chromosome'} cover {have}"
            )
        return own.start + int(first), starts[first:stop], ends[first:stop]

    def counts(self, chrom: str, first: int, n_bins: int) -> Iterator[Pixels]:
        with self._open() as file:
            # The index gives each pixel's row, so a third of the table is never unpacked.
            for rows, part in row_chunks(file["indexes/bin1_offset"][first : first + n_bins + 1]):
                columns = np.subtract(read_slice(file["pixels/bin2_id"], part), first, dtype=int)
                counts = read_slice(file["pixels/count"], part)
                if not len(rows) == len(columns) == len(counts):
                    raise ValueError("its table of pixels is shorter than its index says")
                if columns.min() < 0 or columns.max() >= n_bins:
                    within = (columns >= 0) & (columns < n_bins)
                    rows, columns, counts = rows[within], columns[within], counts[within]
                yield rows, columns, counts

    def _adopt(self, path: Path, table: Bins, resolution: int | None) -> None:
        self.path, self.table, self.runs, self.sizes = path, table, table.runs, table.sizes
        self.resolution = _choose_resolution(path, resolution, [table.resolution])

    def _as_cooler(self, offsets: Any, columns: Any, counts: Any) -> dict[str, Any]:
        arrays = {"bins/start": self.table.starts, "bins/end": self.table.ends}
        pixels = {"pixels/bin2_id": columns, "pixels/count": counts}
        return arrays | pixels | {"indexes/bin1_offset": offsets}


class HeldMap(_ByRows):
    """A map that was read whole, as text is."""

    final = True

    def __init__(self, path: Path, table: Bins, matrix: Any, resolution: int | None) -> None:
        self._adopt(path, table, resolution)
        self._arrays = self._as_cooler(matrix.indptr, matrix.indices, matrix.data)

    def _open(self) -> AbstractContextManager[Any]:
        return nullcontext(self._arrays)


class ExplorerFile(_ByRows):
    """HiCExplorer's .h5. Its correction factors have already been applied to its values."""

    def __init__(self, path: Path, resolution: int | None) -> None:
        _library("hdf5plugin")  # Importing it registers the Blosc filter.
        with _reading(path), _library("h5py").File(path) as file:
            chroms, starts, ends = (
                file[f"intervals/{name}_list"][:] for name in ("chr", "start", "end")
            )
            table = bins_of(Origin(str(path)), chroms.astype(str), starts, ends)
            self.final = "correction_factors" in file
        self._adopt(path, table, resolution)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with _library("h5py").File(self.path) as file:
            yield self._as_cooler(*(file["matrix"][name] for name in ("indptr", "indices", "data")))


def open_hdf5(path: Path, group: str, resolution: int | None) -> Container:
    with _reading(path), _library("h5py").File(path) as file:
        is_explorer = {"matrix", "intervals"} <= set(file)
    return ExplorerFile(path, resolution) if is_explorer else CoolFile(path, group, resolution)


class CoolFile(_ByRows):
    def __init__(self, path: Path, group: str, resolution: int | None) -> None:
        self.path, self._location = path, path.resolve()
        with _reading(path), _library("h5py").File(path) as file:
            groups = list(_maps_in(file))
            if group and "/" + group.strip("/") not in groups:
                raise InputError(f"{path} has no map at {group}; it has {listing(groups)}")
            if not groups:
                raise InputError(f"{path} is an HDF5 file, but not .cool, .mcool or HiCExplorer's")
            maps = [group] if group else groups
            sizes = [_bin_size(file[each]) for each in maps]
            if len(set(sizes)) < len(sizes):
                raise InputError(f"{path} holds several maps; add :: and one of {listing(groups)}")
            self.resolution = _choose_resolution(path, resolution, sizes)
            self._group = maps[sizes.index(self.resolution)]
            own = file[self._group]
            names, lengths = own["chroms/name"].asstr("utf-8")[:], own["chroms/length"][:].tolist()
            self.sizes = dict(zip(names, lengths, strict=True))
            self.weight_names = [c for c in own["bins"] if c not in ("chrom", "start", "end")]
            self.runs = dict(zip(self.sizes, _runs(own["indexes/chrom_offset"][:]), strict=True))
        self._divisive: dict[str, bool] = {}

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with _library("h5py").File(self._location) as file:
            yield file[self._group]

    def weights(self, name: str, first: int, stop: int) -> Array:
        with self._open() as file:
            column = file["bins"][name]
            if name not in self._divisive:
                stated = column.attrs.get("divisive_weights", False if name == "weight" else None)
                self._divisive[name] = self._divides(name, column[:]) if stated is None else stated
            return column[first:stop].astype(np.float64) ** (-1 if self._divisive[name] else 1)

    def _divides(self, name: str, weights: Array) -> bool:
        """Converters store KR either way up. The right way evens the rows' sums."""
        usable = np.isfinite(weights) & (weights > 0)
        chrom, run = max(self.runs.items(), key=lambda each: usable[each[1]].sum())
        first = run.start + int(usable[run].argmax())
        n = min(_PROBED_BINS, run.stop - first)
        factors = np.where(usable, weights, np.nan)[first : first + n].astype(np.float64)
        sums = np.zeros((2, n))
        for rows, columns, counts in self.counts(chrom, first, n):
            both = factors[rows] * factors[columns]
            for total, values in zip(sums, (counts * both, counts / both), strict=True):
                values = np.nan_to_num(values)
                total += np.bincount(rows, values, n) + np.bincount(columns, values, n)
        if (sums[0] > 0).sum() > 2:
            multiplied, divided = np.log(sums[:, sums[0] > 0]).std(1)
            if abs(multiplied - divided) > 0.1 * max(multiplied, divided):
                return bool(divided < multiplied)
        return name.endswith(_DIVISIVE)


def _maps_in(group: Any, name: str = "", depth: int = 8) -> Iterator[str]:
    """By their tables, since early versions of cooler did not mark them. Links may form a loop."""
    members = sorted(group, key=lambda member: (len(member), member))  # Numbers come in order.
    if {"bins", "pixels"} <= set(members):
        yield name or "/"
    for member in members if depth else ():
        if member not in _TABLES and hasattr(inner := group.get(member), "keys"):
            yield from _maps_in(inner, f"{name}/{member}", depth - 1)


def _bin_size(group: Any) -> int | None:
    stated = group.attrs["bin-size"]
    return None if stated in ("null", b"null") else int(stated)


def _runs(offsets: Array) -> list[slice]:
    return [slice(int(a), int(b)) for a, b in itertools.pairwise(offsets)]


class HicFile(Container):
    resolution: int

    def __init__(self, path: Path, resolution: int | None) -> None:
        hictkpy, self.path = _library("hictkpy"), path
        with _reading(path):
            stored = [int(each) for each in hictkpy.MultiResFile(path).resolutions()]
            self.resolution = _choose_resolution(path, resolution, sorted(stored)) or 0
            self._open = partial(hictkpy.File, path.resolve(), self.resolution)
            self._file = self._open()
            self.sizes = dict(self._file.chromosomes())
            self.weight_names = list(self._file.avail_normalizations())
        self._weights: dict[str, Array] = {}

    def bins(self, chrom: str, start: int, end: int) -> tuple[int, Array, Array]:
        check_bins((end - start) // self.resolution)
        starts = np.arange(start - start % self.resolution, end, self.resolution)
        ends = (starts + self.resolution).clip(0, self.sizes[chrom])
        return self._file.bins().get_id(chrom, start), starts, ends

    def weights(self, name: str, first: int, stop: int) -> Array:
        if name not in self._weights:
            self._weights[name] = self._file.weights(name, divisive=False)
        return self._weights[name][first:stop]

    def counts(self, chrom: str, first: int, n_bins: int) -> Iterator[Pixels]:
        file = self._open()  # An open file keeps a cache, which threads cannot share.
        n, row, fullest = n_bins, 0, 0.0
        skipped = first - file.bins().get_id(chrom, 0)
        edges = (self.resolution * (skipped + np.arange(n + 1))).clip(0, self.sizes[chrom])
        # Strips unpack the blocks that they share twice, so they are as tall as memory allows.
        height = n if n * n <= 4 * _HIC_PIXELS else -(-_HIC_PIXELS // n)
        while row < n:
            stop = min(row + height, n)
            ranges = (f"{chrom}\t{edges[row]}\t{edges[end]}" for end in (stop, n))
            table = file.fetch(*ranges, count_type="float", query_type="BED").to_arrow()
            for batch in table.to_batches(CHUNK):
                rows, columns, counts = (column.to_numpy() for column in batch.columns)
                yield rows - first, columns - first, counts
            if len(table):
                fullest = max(fullest, len(table) / height)
                height = max(1, min(3 * height, int(_HIC_PIXELS / fullest)))
            row, table = stop, None
