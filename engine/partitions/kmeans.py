"""k-means, through scikit-learn."""

import warnings

from engine.arrays import Array


def kmeans(points: Array, k: int, key: int, starts: int = 1) -> Array:
    """(n,) labels below k. Fewer than k groups come back if fewer points are distinct."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return KMeans(k, n_init=starts, random_state=key % 2**32).fit_predict(points)
