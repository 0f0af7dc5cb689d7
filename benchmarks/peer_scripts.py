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


if __name__ == "__main__":
    job = {job.__name__: job for job in (entropy, embed, cluster)}[sys.argv[1]]
    job(pd.read_csv("before.csv", engine="pyarrow").to_numpy()).to_csv("out.csv")
