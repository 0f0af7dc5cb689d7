"""Users' labels, matched to a graph's nodes and turned into dense integer codes."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from engine.arrays import Array, comes_from, to_numpy
from engine.errors import GraphWarning, InputError
from engine.graph.graph import Graph

UNKNOWN = -1
_FEW_LABELS = 200_000


def labels_of(graph: Graph, labels: Any) -> Any:
    """`labels` in the graph's node order. A pandas Series or a dict is matched by name.

    Nodes that it leaves out get −1, with a warning. Anything else is returned as it is.
    """
    if comes_from(labels, "pandas") and getattr(labels, "shape", ())[1:] == (1,):
        labels = labels.iloc[:, 0]
    if isinstance(labels, Mapping):
        keys, values = list(labels), list(labels.values())
    elif comes_from(labels, "pandas") and hasattr(labels, "iloc") and labels.ndim == 1:
        keys, values = labels.index.tolist(), labels.astype(object).fillna(UNKNOWN).tolist()
    else:
        return labels
    n, names = graph.n_nodes, graph.names.tolist()
    places = _places(names, keys)
    absent = int((places < 0).sum())
    if absent and len(keys) == n and not graph.named and not isinstance(labels, Mapping):
        places = np.arange(n)  # The graph has no names to match the index to.
    elif absent == n or (absent and keys == list(range(n))):
        raise InputError(
            f"labels are matched to nodes by name, but the graph has {names[places.argmin()]!r} "
            f"and the labels are indexed like {keys[:3]}; index them by node, or pass an array in "
            "the graph's order"
        )
    elif absent:
        message = f"{absent:,} of {n:,} nodes, such as {names[places.argmin()]!r}, have no label"
        warnings.warn(message, GraphWarning, stacklevel=3)
    values.append(UNKNOWN)
    if all(isinstance(value, int | float | np.number) for value in values):
        return np.array(values)[places]
    return np.fromiter(values, object, len(values))[places]


def _places(names: list[Any], keys: list[Any]) -> Array:
    """Each name's place among the keys, or −1. A file's node "7" also answers to the number 7."""
    place_of = {key: place for place, key in enumerate(keys)}
    if len(place_of) < len(keys):
        twice = next(key for place, key in enumerate(keys) if place_of[key] != place)
        raise InputError(f"the labels name node {twice!r} more than once")
    if not all(name in place_of for name in names):
        place_of = {str(key): place for key, place in place_of.items()} | place_of
        names = [name if name in place_of else str(name) for name in names]
    return np.array([place_of.get(name, -1) for name in names])


def encode_labels(labels: Any, n_nodes: int) -> tuple[Array, Array]:
    """Codes from 0, shaped like `labels` ((n,) or (P, n)), and the sorted classes they stand for.

    Labels may be any numbers or strings. −1, None and NaN mean unknown and get the code −1.
    """
    # NumPy would turn NaN into "nan" in a list that also holds strings.
    has_text = isinstance(labels, list | tuple) and any(isinstance(x, str) for x in labels)
    try:
        values = np.array(labels, object) if has_text else to_numpy(labels)
    except ValueError:
        raise InputError(f"each row of labels must have {n_nodes} entries, one a node") from None
    if values.ndim not in (1, 2) or values.shape[-1] != n_nodes:
        raise InputError(f"labels of shape {values.shape} were given for {n_nodes} nodes")
    if (
        values.dtype.kind == "i"
        and values.size
        and -1 <= values.min() <= values.max() < 4 * n_nodes
    ):
        return _encode_small_integers(values)
    codes, classes = _factorised(values.ravel())
    known = np.array([name not in (UNKNOWN, str(UNKNOWN)) for name in classes.tolist()], bool)
    renumbered = np.append(np.where(known, np.cumsum(known) - 1, UNKNOWN), UNKNOWN)
    return renumbered[codes].reshape(values.shape), classes[known]


def _factorised(values: Array) -> tuple[Array, Array]:
    """Codes, and the sorted distinct values. Importing pandas costs more than a few strings do."""
    if values.dtype == object and len(values) <= _FEW_LABELS:
        words = values.tolist()
        if all(type(word) is str for word in words):
            code_of = {word: code for code, word in enumerate(sorted(set(words)))}
            return np.fromiter(map(code_of.get, words), int), np.array([*code_of], object)
    import pandas as pd

    return pd.factorize(values, sort=True)


def _encode_small_integers(values: Array) -> tuple[Array, Array]:
    """The usual case, by a table and with no sorting or hashing."""
    present = np.zeros(int(values.max()) + 2, bool)  # Index −1 is the spare last slot.
    present[values] = True
    codes = np.cumsum(present) - 1
    codes[UNKNOWN] = UNKNOWN
    return codes[values], np.flatnonzero(present[:-1])
