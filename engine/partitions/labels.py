"""Users' labels as dense integer codes."""

from typing import Any

import numpy as np

from engine.arrays import Array, to_numpy
from engine.errors import InputError

UNKNOWN = -1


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
    import pandas as pd

    codes, classes = pd.factorize(values.ravel(), sort=True)
    known = np.array([name not in (UNKNOWN, str(UNKNOWN)) for name in classes.tolist()], bool)
    renumbered = np.append(np.where(known, np.cumsum(known) - 1, UNKNOWN), UNKNOWN)
    return renumbered[codes].reshape(values.shape), classes[known]


def _encode_small_integers(values: Array) -> tuple[Array, Array]:
    """The usual case, by a table and with no sorting or hashing."""
    present = np.zeros(int(values.max()) + 2, bool)  # Index −1 is the spare last slot.
    present[values] = True
    codes = np.cumsum(present) - 1
    codes[UNKNOWN] = UNKNOWN
    return codes[values], np.flatnonzero(present[:-1])
