"""Maps in .cool, .mcool and .hic files, streamed so that no chromosome is ever held whole."""

import importlib
import itertools
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from engine.arrays import Array
from engine.errors import GraphWarning, InputError
from engine.hic.contacts import CHUNK, Contacts, Pixels, check_bins, row_chunks
from engine.hic.coordinates import listing, locate, spell_length

HDF5_MAGIC, HIC_MAGIC = b"\x89HDF", b"HIC\0"
_PREFERRED = "weight", "KR", "SCALE", "ICE", "VC_SQRT", "VC"
# Juicer's vectors divide the counts, and hic2cool copies them as they are.
_DIVISIVE = "KR", "SCALE", "VC", "VC_SQRT"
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
    weight_names: list[str]

    @abstractmethod
    def bins(self, chrom: str, start: int, end: int) -> tuple[int, Array]:
        """The number of the first bin that overlaps the region, and the edges of all that do."""

    @abstractmethod
    def weights(self, name: str, first: int, stop: int) -> Array:
        """Factors that multiply the counts of these bins."""

    @abstractmethod
    def counts(self, chrom: str, first: int, edges: Array) -> Iterator[Pixels]:
        """The region's pixels, numbered from its first bin."""

    def read(self, region: Any, balance: bool | str | None) -> Contacts:
        chrom, start, end = locate(region, self.sizes, str(self.path))
        if self.resolution:
            check_bins((end - start) // self.resolution)
        with _reading(self.path):
            first, edges = self.bins(chrom, start, end)
            name, weights = self._balancing(balance, first, first + len(edges) - 1)
        pixels = partial(self._pixels, chrom, first, edges, weights)
        return Contacts(pixels, edges, chrom, self.resolution, name, in_base_pairs=True)

    def _pixels(
        self, chrom: str, first: int, edges: Array, weights: Array | None
    ) -> Iterator[Pixels]:
        with _reading(self.path):
            for rows, columns, counts in self.counts(chrom, first, edges):
                if weights is not None:
                    counts = counts * weights[rows] * weights[columns]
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


class CoolFile(Container):
    def __init__(self, path: Path, group: str, resolution: int | None) -> None:
        cooler, self.path = _library("cooler"), path
        with _reading(path):
            groups = cooler.fileops.list_coolers(str(path))
            with _library("h5py").File(path) as file:
                if "/" not in groups and {"bins", "pixels"} <= set(file):
                    groups.append("/")  # Early versions of cooler did not mark their files.
            if group and "/" + group.strip("/") not in groups:
                raise InputError(f"{path} has no map at {group}; it has {listing(groups)}")
            if not groups:
                raise InputError(f"{path} is an HDF5 file, but not .cool or .mcool")
            maps = [
                cooler.Cooler(f"{path.resolve()}::{at}") for at in ([group] if group else groups)
            ]
            sizes = [each.binsize and int(each.binsize) for each in maps]
            if len(set(sizes)) < len(sizes):
                raise InputError(f"{path} holds several maps; add :: and one of {listing(groups)}")
            self.resolution = _choose_resolution(path, resolution, sizes)
            self._map = maps[sizes.index(self.resolution)]
            self.sizes = {str(name): int(size) for name, size in self._map.chromsizes.items()}
            with self._map.open("r") as file:
                self.weight_names = [c for c in file["bins"] if c not in ("chrom", "start", "end")]
                self._offsets = dict(
                    zip(self.sizes, _runs(file["indexes/chrom_offset"][:]), strict=True)
                )

    def bins(self, chrom: str, start: int, end: int) -> tuple[int, Array]:
        own = self._offsets[chrom]
        with self._map.open("r") as file:
            edges = np.r_[file["bins/start"][own], self.sizes[chrom]].astype(np.int64)
        first, last = np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, end)
        return own.start + int(first), edges[first : last + 1]

    def weights(self, name: str, first: int, stop: int) -> Array:
        with self._map.open("r") as file:
            column = file["bins"][name]
            divisive = column.attrs.get("divisive_weights", name.endswith(_DIVISIVE))
            return column[first:stop].astype(np.float64) ** (-1 if divisive else 1)

    def counts(self, chrom: str, first: int, edges: Array) -> Iterator[Pixels]:
        n = len(edges) - 1
        with self._map.open("r") as file:
            # The index gives each pixel's row, so a third of the table is never unpacked.
            for rows, part in row_chunks(file["indexes/bin1_offset"][first : first + n + 1]):
                columns = file["pixels/bin2_id"][part].astype(np.int64, copy=False) - first
                within = (columns >= 0) & (columns < n)
                yield rows[within], columns[within], file["pixels/count"][part][within]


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

    def bins(self, chrom: str, start: int, end: int) -> tuple[int, Array]:
        edges = np.arange(start - start % self.resolution, end + self.resolution, self.resolution)
        return self._file.bins().get_id(chrom, start), edges.clip(0, self.sizes[chrom])

    def weights(self, name: str, first: int, stop: int) -> Array:
        if name not in self._weights:
            self._weights[name] = self._file.weights(name, divisive=False)
        return self._weights[name][first:stop]

    def counts(self, chrom: str, first: int, edges: Array) -> Iterator[Pixels]:
        file = self._open()  # An open file keeps a cache, which threads cannot share.
        n, row, fullest = len(edges) - 1, 0, 0.0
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
