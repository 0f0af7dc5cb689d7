"""The contact map of one region, held in memory or streamed from its file."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from engine._kernels import hic as kernels
from engine._kernels import typed
from engine.arrays import Array
from engine.device.selection import check_fits
from engine.errors import InputError
from engine.graph.convert import to_matrix
from engine.graph.graph import Graph

MAX_BINS = 5_000_000  # The longest human chromosome has 2.5 million at 100 bp.
CHUNK = 1 << 18  # Pixels in memory at a time. Their arrays then stay in the cache.
_CONTEXT_BINS = 25_000  # On each side of a region: any human chromosome, whole, at 10 kb.
Pixels = tuple[Array, Array, Array]  # Rows, columns and values.


@dataclass(frozen=True, eq=False)
class Contacts:
    """Contacts among consecutive bins of one chromosome.

    The map is symmetric, or given by one triangle. Its diagonal is ignored and NaN is no contact.
    A map from a .cool, .mcool or .hic file is read again, in pieces, each time it is used.
    """

    source: Array | Callable[[], Iterable[Pixels]] = field(repr=False)
    edges: Array = field(repr=False)  # (n + 1,) in base pairs, or in bins if not `in_base_pairs`.
    chrom: str | None = None
    resolution: int | None = None  # None if unknown, or if bins vary in size.
    balance: str | None = None  # The weights applied.
    in_base_pairs: bool = False
    # (n,) the factors that multiplied each bin's counts, which say how noisy its contacts are.
    weights: Array | None = field(default=None, repr=False)
    # Reads any other (chrom, start, end) of the same file in the same way, cut to the chromosome.
    # Set it wherever a region is cut from a larger map: domains take their context through it.
    reopen: "Callable[[tuple[str, int, int]], Contacts] | None" = field(default=None, repr=False)

    @property
    def n_bins(self) -> int:
        return len(self.edges) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_bins, self.n_bins

    def band(self, width: int) -> tuple[Array, Array]:
        """An (n, width) array with the contact of bins i and i + d at [i, d], and the degrees.

        Column 0 is zero. Degrees count contacts at every distance.
        """
        check_fits(f"a band of {self.n_bins:,} by {width:,} bins", 8 * self.n_bins * width)
        band = np.zeros((self.n_bins, width))
        if isinstance(self.source, np.ndarray):
            upper, degrees = self._dense_upper(self.source)
            for i, row in enumerate(band):
                near = upper[i, i + 1 : i + width]
                row[1 : 1 + len(near)] = near
            return np.fmax(band, 0, out=band), degrees
        for flipped in (False, True):
            sums, negative, probe = np.zeros((4, self.n_bins)), False, self._probe()
            for rows, columns, values in self.source():
                ends = (columns, rows) if flipped else (rows, columns)
                first, second = (typed(each, np.int32) for each in ends)
                values = typed(values, np.float64)
                negative |= kernels.add_pixels(first, second, values, probe, sums, band)
            if self._has_upper(sums, negative):
                break
        return band, sums[0]

    def flat(self) -> tuple[Array, int, Array]:
        """The whole map, with bins a < b at [a * stride + b − a]; the stride; and the degrees."""
        if isinstance(self.source, np.ndarray):
            upper, degrees = self._dense_upper(self.source)
            if upper.dtype != np.float64 or not upper.flags.c_contiguous:
                check_fits(f"a copy of {self.n_bins:,} bins", 8 * upper.size)
            return np.ascontiguousarray(upper, np.float64).ravel(), self.n_bins + 1, degrees
        band, degrees = self.band(self.n_bins)
        return band.ravel(), self.n_bins, degrees

    def pixels(self) -> Iterable[Pixels]:
        """The map as it was given, in pieces, unchecked."""
        return _dense_pixels(self.source) if isinstance(self.source, np.ndarray) else self.source()

    def surroundings(self) -> tuple["Contacts", int]:
        """The chromosome around this region, if the file has it, and the region's first bin."""
        if self.reopen is None:
            return self, 0
        start, end = self.edges[[0, -1]].tolist()
        margin = _CONTEXT_BINS * (self.resolution or -(-(end - start) // self.n_bins))
        wide = self.reopen((str(self.chrom), max(0, start - margin), end + margin))
        return wide, int(np.searchsorted(wide.edges, start))

    def to_scipy(self) -> sparse.csr_array:
        """The symmetric matrix, with its diagonal and with NaN as zero."""
        if isinstance(self.source, np.ndarray):
            matrix = sparse.csr_array(self.source, dtype=np.float64)
        else:
            nothing = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)
            rows, columns, values = map(np.concatenate, zip(nothing, *self.source(), strict=True))
            matrix = sparse.csr_array((values, (rows, columns)), self.shape)
        matrix.data[np.isnan(matrix.data)] = 0
        matrix.eliminate_zeros()
        return matrix.maximum(matrix.T).tocsr()

    def to_numpy(self) -> Array:
        check_fits(f"a dense map of {self.n_bins:,} bins", 8 * self.n_bins**2)
        return self.to_scipy().toarray()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.to_numpy(), dtype)

    def _probe(self) -> Array:
        return 1 + np.arange(self.n_bins) * 0.6180339887498949 % 1  # Neighbours differ most.

    def _dense_upper(self, matrix: Array) -> tuple[Array, Array]:
        sums, negative = kernels.dense_sums(matrix, self._probe())
        return (matrix, sums[0]) if self._has_upper(sums, negative) else (matrix.T, sums[1])

    def _has_upper(self, sums: Array, negative: bool) -> bool:
        """Checks the map, and says whether its contacts can be read from the upper triangle."""
        name = f"the map of {self.chrom}" if self.chrom else "the map"
        if negative:
            raise InputError(f"{name} has negative contacts; give counts, not logs or differences")
        if not np.isfinite(sums).all():
            raise InputError(f"{name} has infinite contacts; set them to NaN to leave them out")
        if not sums[0].any() or not sums[1].any():
            return not sums[1].any()
        if len(unequal := np.flatnonzero(abs(sums[2] - sums[3]) > 1e-5 * sums[2])):
            raise InputError(
                f"{name} is not symmetric: row {unequal[0]} (from 0) differs from its column. "
                "Give a symmetric matrix, or one triangle of it"
            )
        return True


def check_bins(n_bins: int) -> int:
    if n_bins > MAX_BINS:
        raise InputError(
            f"the map has {n_bins:,} bins, and the limit is {MAX_BINS:,}; "
            "use a coarser resolution or a smaller region"
        )
    return n_bins


def as_contacts(contacts: Any) -> Contacts:
    """From a `Contacts`, or anything that is accepted as a graph. Copies nothing if it can."""
    if isinstance(contacts, Contacts):
        return contacts
    if isinstance(contacts, np.ma.MaskedArray):
        contacts = contacts.filled(0)
    try:
        matrix = contacts.csr if isinstance(contacts, Graph) else to_matrix(contacts)[0]
    except InputError as error:
        raise InputError(
            f"contacts must be a square matrix or from read_contacts: {error}"
        ) from None
    edges = np.arange(check_bins(matrix.shape[0]) + 1)
    if sparse.issparse(matrix):
        return Contacts(partial(_sparse_pixels, matrix), edges)
    if matrix.dtype.kind == "b" or matrix.dtype.char in "eg" or not matrix.dtype.isnative:
        matrix = matrix.astype(np.float64)
    # A map and its transpose are the same map.
    return Contacts(np.ascontiguousarray(matrix.T if matrix.flags.f_contiguous else matrix), edges)


def _dense_pixels(matrix: Array) -> Iterator[Pixels]:
    step = max(1, CHUNK // len(matrix))
    for first in range(0, len(matrix), step):
        rows, columns = matrix[first : first + step].nonzero()
        yield rows + first, columns, matrix[rows + first, columns]


def _sparse_pixels(matrix: Any) -> Iterator[Pixels]:
    if matrix.format == "coo":
        for at in range(0, matrix.nnz, CHUNK):
            part = slice(at, at + CHUNK)
            yield matrix.row[part], matrix.col[part], matrix.data[part]
        return
    matrix = matrix if matrix.format in ("csr", "csc") else matrix.tocsr()
    for rows, part in row_chunks(matrix.indptr):
        columns = matrix.indices[part]
        if not 0 <= columns.min() <= columns.max() < matrix.shape[0]:
            raise InputError("the sparse matrix has an index outside its shape")
        yield rows, columns, matrix.data[part]


def row_chunks(offsets: Array) -> Iterator[tuple[Array, slice]]:
    """Pieces of a compressed-row layout: each pixel's row, and where the piece lies."""
    for start in range(offsets[0], offsets[-1], CHUNK):
        stop = min(start + CHUNK, int(offsets[-1]))
        first, last = np.searchsorted(offsets, [start, stop - 1], "right") - 1
        counts = np.diff(offsets[first : last + 2].clip(start, stop))
        yield np.repeat(np.arange(first, last + 1, dtype=np.int32), counts), slice(start, stop)
