"""Matrix Market, .npy and .npz. Nothing is unpickled."""

import io
import re
import tokenize
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from engine.arrays import Array
from engine.io.edge_tables import edges_of_table
from engine.io.edges import Edges, Weight, check_declared, numerals
from engine.io.sources import MAX_BYTES, Source
from engine.io.tables import table_of

_CSR_KEYS = "adj_data", "adj_indices", "adj_indptr", "adj_shape"
_DAMAGE = ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error


def read_matrix_market(source: Source) -> Edges:
    from scipy import io as matrix_io

    data = re.sub(rb"\r\n?", b"\n", source.data) if b"\r" in source.data else source.data
    banner, _, rest = data.lstrip().partition(b"\n")
    kind = banner.lower().split()[2:]
    # Mirroring is left to us, so that a pair stored in both triangles is not doubled.
    if half := kind[:1] == [b"coordinate"] and kind[-1:] == [b"symmetric"]:
        kind[-1] = b"general"
    data = b" ".join([b"%%MatrixMarket matrix", *kind]) + b"\n" + rest + b"\n"
    try:
        rows, columns, entries, *_ = matrix_io.mminfo(io.BytesIO(data))
        if max(rows, columns) <= 2**31 and entries > len(data):
            raise ValueError(f"{entries:,} entries are declared, but the file is too short")
        matrix = None if max(rows, columns) > 2**31 else matrix_io.mmread(io.BytesIO(data))
    except (ValueError, OverflowError) as error:
        raise source.error(f"not a readable Matrix Market file: {error}") from None
    check_declared(source, max(rows, columns))
    found = _edges_of_matrix(source, matrix, first=1)
    weights = None if b"pattern" in kind else found.weights
    return Edges(found.sources, found.targets, weights, found.names, not half)


def load_arrays(source: Source) -> dict[str, Array]:
    """The arrays of a .npz file by name, or that of a .npy file under ""."""
    if not source.data.startswith((b"\x93NUMPY", b"PK")):
        raise source.error("not a NumPy file; pickles can run code, so they are not read")
    try:
        saved = np.load(io.BytesIO(source.data), allow_pickle=False)
        if isinstance(saved, np.ndarray):
            return {"": saved}
        if sum(member.file_size for member in saved.zip.infolist()) > MAX_BYTES:
            raise ValueError(f"it holds more than the limit of {MAX_BYTES / 2**30:g} GiB")
        # The gnn-benchmark files keep pickled extras beside the graph.
        arrays = {name: saved[name] for name in saved if not _is_pickled(saved.zip, name)}
    except (*_DAMAGE, tokenize.TokenError) as error:
        raise source.error(f"not a readable NumPy file: {error}") from None
    if not (arrays := {k: v for k, v in arrays.items() if isinstance(v, np.ndarray)}):
        raise source.error("there is no plain array; pickles can run code, so they are not read")
    return arrays


def _is_pickled(archive: zipfile.ZipFile, name: str) -> bool:
    if f"{name}.npy" not in archive.namelist():
        return False
    with archive.open(f"{name}.npy") as member:
        return b"'|O'" in member.read(128)


def read_numpy(source: Source, columns: Sequence[str | int] | None, weight: Weight) -> Edges:
    arrays = load_arrays(source)
    if "edge_index" in arrays:
        ends = arrays["edge_index"]
        if ends.ndim != 2 or len(ends) != 2:
            raise source.error(f"edge_index must have two rows, not shape {ends.shape}")
        fields = {"source": ends[0], "target": ends[1]}
        if "edge_weight" in arrays:
            if (shape := arrays["edge_weight"].shape) != ends[0].shape:
                raise source.error(f"edge_weight has shape {shape}, for {ends.shape[1]} edges")
            fields["weight"] = arrays["edge_weight"]
        return edges_of_table(table_of(source, [*fields.values()], tuple(fields)), None, weight)
    matrix = matrix_among(source, arrays)
    is_list = isinstance(matrix, np.ndarray) and matrix.ndim == 2
    if is_list and (columns is not None or len(set(matrix.shape)) == 2):
        rows = matrix.T if len(matrix) == 2 and matrix.shape[1] > 3 else matrix
        if rows.shape[1] in (2, 3):
            return edges_of_table(table_of(source, list(rows.T)), columns or (1, 2), weight)
    edges = _edges_of_matrix(source, matrix, first=0)
    if (names := names_among(source, arrays, len(edges.names))) is None:
        return edges
    return Edges(edges.sources, edges.targets, edges.weights, names, True)


def names_among(source: Source, arrays: dict[str, Array], n_nodes: int) -> list[str] | None:
    if (names := arrays.get("names", arrays.get("node_names"))) is None:
        return None
    if names.shape != (n_nodes,) or len(np.unique(names)) < n_nodes:
        raise source.error(f"the array of names must hold {n_nodes} different names")
    return names.astype(str).tolist()


def matrix_among(source: Source, arrays: dict[str, Array]) -> Any:
    try:
        if {"format", "shape", "data"} <= arrays.keys():
            matrix = sparse.load_npz(io.BytesIO(source.data))
        elif set(_CSR_KEYS) <= arrays.keys():
            *parts, shape = (arrays[key] for key in _CSR_KEYS)
            matrix = sparse.csr_array(tuple(parts), tuple(shape))
        else:
            matrix = None
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    except (*_DAMAGE, KeyError, TypeError, NotImplementedError) as error:
        raise source.error(f"the sparse matrix is damaged: {error}") from None
    if matrix is not None:
        return matrix
    tables = [name for name, array in arrays.items() if array.ndim == 2] or list(arrays)
    usual = [name for name in tables if name.lower() in ("a", "adj", "adjacency", "edges")]
    if len(usual or tables) > 1:
        raise source.error(f"any of {', '.join(tables)} could be the graph; call it 'adjacency'")
    return arrays[(usual or tables)[0]]


def _edges_of_matrix(source: Source, matrix: Any, first: int) -> Edges:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise source.error(f"an adjacency matrix must be square, not of shape {matrix.shape}")
    if matrix.dtype.kind not in "biuf":
        raise source.error(f"an adjacency matrix must hold real numbers, not {matrix.dtype}")
    check_declared(source, matrix.shape[0])
    if sparse.issparse(matrix):
        entries = matrix.tocoo()
        ends, values = entries.coords, entries.data
    else:
        ends = matrix.nonzero()
        values = matrix[ends]
    if not values.all():  # A stored zero is no edge, even when weights are ignored.
        ends, values = [each[values != 0] for each in ends], values[values != 0]
    names = numerals(first + np.arange(matrix.shape[0]))
    return Edges(ends[0], ends[1], values.astype(np.float64), names, True)
