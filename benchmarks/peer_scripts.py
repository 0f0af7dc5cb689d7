"""What a user would write in place of a command. Each job imports only what it needs."""

import sys

import numpy as np
import pandas as pd


def entropy(ends: np.ndarray) -> pd.DataFrame:
    groups = pd.read_csv("labels.csv").set_index("node").label.sort_index().to_numpy()
    degrees = np.bincount(ends.ravel(), minlength=len(groups))
    outside = np.bincount(ends[groups[ends[:, 0]] != groups[ends[:, 1]]].ravel(), None, len(groups))
    own, volume = np.bincount(groups, degrees)[groups], degrees.sum()
    bits = degrees * np.log2(np.maximum(degrees, 1) / own) + outside * np.log2(own / volume)
    return pd.DataFrame({"degree": degrees, "h2": -bits / volume})


def embed(ends: np.ndarray) -> pd.DataFrame:
    from scipy import sparse
    from scipy.sparse.linalg import eigsh

    arcs = sparse.csr_array((np.ones(len(ends), np.float32), ends.T), (ends.max() + 1,) * 2)
    values, vectors = eigsh(arcs + arcs.T, 10, tol=1e-4)
    return pd.DataFrame(vectors * np.sqrt(abs(values)))


def cluster(ends: np.ndarray) -> pd.DataFrame:
    from infomap import Infomap

    search = Infomap(two_level=True, silent=True)
    search.add_links(ends.tolist())
    search.run()
    return pd.DataFrame({"group": search.get_modules()})


def domains(pixels: np.ndarray, window: int = 10) -> pd.DataFrame:
    """Boundaries at the prominent minima of the insulation score."""
    from scipy.signal import find_peaks

    first, second = pixels[:, :2].T // 10_000
    near = (second - first > 1) & (second - first < 2 * window - 1)
    first, second, counts, n = first[near], second[near], pixels[near, 2], second.max() + 2
    # A pixel lies in the diamonds of a run of bins.
    starts, stops = np.maximum(first, second - window + 1), np.minimum(second + 1, first + window)
    sums = (np.bincount(starts, counts, n) - np.bincount(stops, counts, n)).cumsum()
    return pd.DataFrame({"bin": find_peaks(-np.log2(sums + 1), prominence=0.2)[0]})


if __name__ == "__main__":
    job = {job.__name__: job for job in (entropy, embed, cluster, domains)}[sys.argv[1]]
    if job is domains:
        table = pd.read_csv("map.txt", sep="\t", header=None, engine="pyarrow")
    else:
        table = pd.read_csv("before.csv", engine="pyarrow")
    job(table.to_numpy()).to_csv("out.csv")
