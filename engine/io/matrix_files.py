"""Matrix Market, NumPy and MATLAB files. Nothing is unpickled."""

import io
import re
import tokenize
import zipfile
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array
from engine.graph.tables.edge_tables import Choices, edges_of_table
from engine.graph.tables.edges import Edges
from engine.graph.tables.matrices import edges_of_matrix
from engine.graph.tables.table import table_of
from engine.io.sources import MAX_BYTES, MAX_DECLARED_NODES, Source

_CSR_KEYS = "adj_data", "adj_indices", "adj_indptr", "adj_shape"
_COMPRESSED = {"csr": sparse.csr_array, "csc": sparse.csc_array}
_USUAL_NAMES = "a", "w", "adj", "adjacency", "edges", "cij", "network", "connectivity"
_DAMAGE = ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error
_NUMERIC = b"0123456789.eE+- \t\n"
_MTX_OPENING = rb"(?i)\s*(?:%+MatrixMarket\s+matrix([^\n]*)\n)?(?:\s*%[^\n]*\n)*+\s*([^\n]+)\s*(.*)"


def read_matrix_market(source: Source, directed: bool | None) -> Edges:
    if not (top := re.match(_MTX_OPENING, data := source.with_line_feeds())):
        raise source.error("there is no line of sizes")
    # Network Repository leaves the banner out, or says "pattern" over weights.
    storage, field, symmetry = [*((top[1] or b"").lower().split() or [b"coordinate"]), b"", b""][:3]
    if field != b"complex":
        field = b"pattern" if len(top[3].split()) < 3 and field in (b"", b"pattern") else b"real"
    # Mirroring is left to us, so that a pair stored in both triangles is not doubled.
    half = storage == b"coordinate" and symmetry == b"symmetric"
    kind = b" ".join([storage, field, b"general" if half or not symmetry else symmetry])
    banner, skipped = b"%%MatrixMarket matrix " + kind, data.count(b"\n", 0, top.start(2))
    text = b"".join([banner, b"\n" * max(1, skipped), memoryview(data)[top.start(2) :], b"\n"])
    # SciPy ends a number at the first letter or comma, and ignores the rest of the line.
    letters = text.translate(None, _NUMERIC) != banner.translate(None, _NUMERIC)
    if len(top[3].split()) > 3 or letters:
        body = re.sub(rb"(?<=[\d.])[dD](?=[+-]?\d)", b"e", text[len(banner) :])
        body = re.sub(rb"(?m)^%.*", b"", body)
        if stray := re.search(rb"(?im)^(?!([ \t]*+(nan|inf|[\d.e+-]++)){0,3}[ \t]*$).+", body):
            line = body.count(b"\n", 0, stray.start()) + bool(skipped)
            raise source.error(f"{stray[0].decode()[:60]!r} is not an entry of a real matrix", line)
        text = banner + body
    matrix = _mmread(source, text)
    edges = replace(edges_of_matrix(source, matrix, first=1), triangle=False)
    edges = replace(edges, weights=None) if field == b"pattern" else edges
    if half and directed:
        return edges.with_mirrors(edges.sources != edges.targets)
    return replace(edges, directed=not half if symmetry else None)


def _mmread(source: Source, text: bytes) -> Any:
    from scipy import io as matrix_io

    try:
        rows, columns, entries, *_ = matrix_io.mminfo(io.BytesIO(text))
        if max(rows, columns) <= MAX_DECLARED_NODES and entries > len(text):
            raise ValueError(f"{entries:,} entries are declared, but the file is too short")
        matrix = (
            None if max(rows, columns) > MAX_DECLARED_NODES else matrix_io.mmread(io.BytesIO(text))
        )
    except (ValueError, OverflowError) as error:
        raise source.error(f"not a readable Matrix Market file: {error}") from None
    source.check_declared(max(rows, columns))
    return matrix


def load_arrays(source: Source, format: str = "numpy") -> dict[str, Any]:
    """The arrays of a .npz or .mat file by name, or that of a .npy file under ""."""
    if format == "matlab":
        return _load_matlab(source)
    if not source.data.startswith((b"\x93NUMPY", b"PK")):
        raise source.error("not a NumPy file; pickles can run code, so they are not read")
    try:
        saved = np.load(io.BytesIO(source.data), allow_pickle=False)
        if isinstance(saved, np.ndarray):
            return {"": saved}
        source.check_archive()
        # The gnn-benchmark files keep pickled extras beside the graph.
        names = [name for name in saved if not _is_pickled(saved.zip, name)]
        arrays = dict.fromkeys(names)

        def unpack(start: int, stop: int) -> None:
            own = np.load(io.BytesIO(source.data), allow_pickle=False)
            arrays.update((name, own[name]) for name in names[start:stop])

        kernels.run_tasks(unpack, len(names), 5 * len(source.data))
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


def _load_matlab(source: Source) -> dict[str, Any]:
    """Vectors lose their second axis. A struct's fields, as in SuiteSparse's files, count too."""
    from scipy.io import matlab

    try:
        if source.data.startswith(b"MATLAB 7.3"):
            saved = _load_matlab_hdf5(source)
        else:
            saved = matlab.loadmat(io.BytesIO(source.data), simplify_cells=True)
        for struct in [each for each in saved.values() if isinstance(each, dict)]:
            saved = struct | saved
        for each in filter(sparse.issparse, saved.values()):
            each.check_format(full_check=True)
    except (*_DAMAGE, matlab.MatReadError, TypeError, KeyError, IndexError) as error:
        raise source.error(f"not a readable MATLAB file: {error}") from None
    arrays = {k: v for k, v in saved.items() if getattr(v, "ndim", 0) and not k.startswith("__")}
    if not arrays:
        raise source.error("there is no array of numbers")
    return arrays


def _load_matlab_hdf5(source: Source) -> dict[str, Any]:
    import h5py

    def whole(dataset: Any) -> Array:
        if dataset.nbytes > MAX_BYTES:
            raise ValueError(f"it holds more than the limit of {MAX_BYTES / 2**30:g} GiB")
        return dataset[()]

    def load(item: Any) -> Any:
        if isinstance(item, h5py.Dataset):  # MATLAB stores columns first.
            numeric = item.dtype.kind in "biuf" and item.attrs.get("MATLAB_class") != b"char"
            return whole(item).T.squeeze() if numeric else None
        if "MATLAB_sparse" in item.attrs:
            parts = tuple(whole(item[name]) for name in ("data", "ir", "jc"))
            return sparse.csc_array(parts, (int(item.attrs["MATLAB_sparse"]), len(parts[2]) - 1))
        own = (name for name in item if isinstance(item.get(name, getlink=True), h5py.HardLink))
        return {name: load(item[name]) for name in own if not name.startswith("#")}

    with h5py.File(io.BytesIO(source.data)) as file:
        return load(file)


def read_arrays(source: Source, format: str, choices: Choices, name: str | None) -> Edges:
    arrays = load_arrays(source, format)
    if "edge_index" in arrays and name is None:
        return _from_edge_index(source, arrays, choices)
    matrix = matrix_among(source, arrays, name)
    is_list = isinstance(matrix, np.ndarray) and matrix.ndim == 2
    if is_list and (choices.columns is not None or len(set(matrix.shape)) == 2):
        rows = matrix.T if len(matrix) == 2 and matrix.shape[1] > 3 else matrix
        if rows.shape[1] in (2, 3):
            chosen = choices._replace(columns=choices.columns or (1, 2))
            return edges_of_table(table_of(source, list(rows.T)), chosen)
    n_nodes = source.check_declared(matrix.shape[0] if matrix.ndim else 0)
    names = names_among(source, arrays, n_nodes)
    return edges_of_matrix(source, matrix, names, first=int(format == "matlab"))


def _from_edge_index(source: Source, arrays: dict[str, Any], choices: Choices) -> Edges:
    ends = arrays["edge_index"]
    if ends.ndim != 2 or len(ends) != 2:
        raise source.error(f"edge_index must have two rows, not shape {ends.shape}")
    fields = {"source": ends[0], "target": ends[1]}
    if "edge_weight" in arrays:
        if (shape := arrays["edge_weight"].shape) != ends[0].shape:
            raise source.error(f"edge_weight has shape {shape}, for {ends.shape[1]} edges")
        fields["weight"] = arrays["edge_weight"]
    table = table_of(source, [*fields.values()], tuple(fields))
    return edges_of_table(table, choices._replace(columns=(1, 2)))


def names_among(source: Source, arrays: dict[str, Any], n_nodes: int) -> list[str] | None:
    if (names := arrays.get("names", arrays.get("node_names"))) is None:
        return None
    if names.shape != (n_nodes,) or len(set(map(str, names))) < n_nodes:
        raise source.error(f"the array of names must hold {n_nodes} different names")
    return names.astype(str).tolist()


def matrix_among(source: Source, arrays: dict[str, Any], name: str | None = None) -> Any:
    if name is not None:
        found = [name] if name in arrays else []
    elif (matrix := _sparse_among(source, arrays)) is not None:
        return matrix
    else:
        tables = [key for key, array in arrays.items() if array.ndim == 2] or list(arrays)
        usual = [key for key in tables if key.lower() in _USUAL_NAMES]
        found = usual or [key for key in tables if len(set(arrays[key].shape)) == 1] or tables
    if len(found) != 1:
        raise source.error(
            f"set the sheet option to one of the arrays {', '.join(found or arrays)}"
        )
    return arrays[found[0]]


def _sparse_among(source: Source, arrays: dict[str, Any]) -> Any:
    try:
        if {"format", "shape", "data", "indices", "indptr"} <= arrays.keys() and (
            kind := _COMPRESSED.get(arrays["format"].astype(str).item())
        ):  # These are unpacked already.
            parts: Any = arrays["data"], arrays["indices"], arrays["indptr"]
            matrix = kind(parts, tuple(arrays["shape"]))
        elif {"format", "shape", "data"} <= arrays.keys():
            matrix = sparse.load_npz(io.BytesIO(source.data))
        elif set(_CSR_KEYS) <= arrays.keys():
            *parts, shape = (arrays[key] for key in _CSR_KEYS)
            matrix = sparse.csr_array(tuple(parts), tuple(shape))
        else:
            return None
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    except (*_DAMAGE, KeyError, TypeError, NotImplementedError) as error:
        raise source.error(f"the sparse matrix is damaged: {error}") from None
    return matrix
