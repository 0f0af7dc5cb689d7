"""k-means, through scikit-learn."""

import warnings

from engine.arrays import Array
from engine.randomness import generator


def kmeans(points: Array, k: int, key: int, starts: int = 1, sample: int | None = None) -> Array:
    """(n,) labels below k. Fewer than k groups come back if fewer points are distinct.

    With `sample`, the centres are fitted to that many of the points.
    """
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = KMeans(k, n_init=starts, random_state=key % 2**32)
        if sample is None or sample >= len(points):
            return model.fit_predict(points)
        rows = generator(key, "sample").choice(len(points), sample, replace=False)
        return model.fit(points[rows]).predict(points)
