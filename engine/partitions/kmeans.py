"""k-means, through scikit-learn."""

import functools
import importlib
import random
import warnings

from engine._kernels import serial_blas
from engine.arrays import Array
from engine.randomness import generator


@functools.cache
def _import_sklearn() -> None:
    """It imports rich, if that is installed, which draws from Python's global generator."""
    state = random.getstate()
    importlib.import_module("sklearn.cluster")
    random.setstate(state)


def kmeans(points: Array, k: int, key: int, starts: int = 1, sample: int | None = None) -> Array:
    """(n,) labels below k. Fewer than k groups come back if fewer points are distinct.

    With `sample`, the centres are fitted to that many of the points.
    """
    _import_sklearn()
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    # BLAS draws the starts, and its threads would then spin beside those of OpenMP.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), serial_blas():
        model = KMeans(k, n_init=starts, random_state=key % 2**32)
        if sample is None or sample >= len(points):
            return model.fit_predict(points)
        rows = generator(key, "sample").choice(len(points), sample, replace=False)
        return model.fit(points[rows]).predict(points)
