"""Labelled public graphs, fetched once and then read from a local folder."""

import os
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import platformdirs
from scipy import sparse

from engine.arrays import Array
from engine.atomic import replacing
from engine.errors import InputError, check_choice
from engine.graph.graph import Graph

# The PyTorch Geometric class of each dataset, then its arguments after the folder.
_SOURCES = {
    "cora": ("Planetoid", "Cora"),
    "citeseer": ("Planetoid", "CiteSeer"),
    "pubmed": ("Planetoid", "PubMed"),
    "polblogs": ("PolBlogs",),
    "email_eu": ("EmailEUCore",),
    "amazon_photo": ("Amazon", "Photo"),
    "amazon_computers": ("Amazon", "Computers"),
}
DATASETS = ("karate", *_SOURCES)


def data_folder() -> Path:
    return Path(os.environ.get("GRAPHSWEEP_DATA") or platformdirs.user_cache_dir("graphsweep"))


def load_dataset(name: str) -> tuple[Graph, Array]:
    """An undirected, unweighted, loop-free graph and its (n,) labels, −1 where unknown.

    Reads `<name>.npz` from `$GRAPHSWEEP_DATA` (by default the user's cache folder). A missing
    file is fetched through PyTorch Geometric and saved there.
    """
    check_choice("dataset", name, DATASETS)
    if name == "karate":
        return _karate()
    path = data_folder() / f"{name}.npz"
    if not path.exists():
        _fetch(name, path)
    try:
        with np.load(path) as saved:
            parts = saved["adj_data"], saved["adj_indices"], saved["adj_indptr"]
            graph = Graph(sparse.csr_array(parts, tuple(saved["adj_shape"])))
            labels = saved["labels"].astype(np.int64).reshape(graph.n_nodes)
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged ({error}); delete it to fetch it again") from None
    return graph, labels


def _karate() -> tuple[Graph, Array]:
    import networkx

    club = networkx.karate_club_graph()
    labels = np.array([side != "Mr. Hi" for _, side in club.nodes(data="club")], np.int64)
    return Graph(networkx.to_scipy_sparse_array(club, weight=None)), labels


def _fetch(name: str, path: Path) -> None:
    from torch_geometric import datasets

    kind, *arguments = _SOURCES[name]
    try:
        with tempfile.TemporaryDirectory() as scratch:
            data = getattr(datasets, kind)(scratch, *arguments)[0]
    except Exception as error:  # urllib, fsspec and aiohttp share no base class.
        raise InputError(
            f"{path} does not exist and could not be fetched ({error}). Load {name!r} once on a "
            "machine with internet access, and set GRAPHSWEEP_DATA to a copy of that folder"
        ) from None
    arcs = Graph(data).csr
    matrix = Graph(arcs + arcs.T).simple(name, keep_weights=False).csr
    labels = data.y.numpy()
    if name == "citeseer":  # Its files lack 15 nodes, which PyG gives no features and class 0.
        labels = np.where(data.x.numpy().any(axis=1), labels, -1)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch_file:
        np.savez_compressed(
            scratch_file,
            adj_data=matrix.data.astype(np.float32),
            adj_indices=matrix.indices,
            adj_indptr=matrix.indptr,
            adj_shape=matrix.shape,
            labels=labels,
        )
