"""Runs graspologic for `bench_inference`, in an interpreter of its own: it needs NumPy 1.

Reads JSON lines [job, dim, files] and prints an empty line as each job ends.
"""

import functools
import json
import sys
from typing import Any

import numpy as np
from graspologic import embed, inference
from scipy import sparse


@functools.cache
def load(path: str) -> Any:
    return np.load(path) if path.endswith(".npy") else sparse.csr_array(sparse.load_npz(path))


def main() -> None:
    for job, dim, files in map(json.loads, sys.stdin):
        graphs = list(map(load, files))
        # Converged, like ours, and without the steps that ours leaves out.
        options = {"n_components": dim, "algorithm": "eigsh", "check_lcc": False}
        if job == "ase":
            embed.AdjacencySpectralEmbed(diag_aug=False, **options).fit_transform(*graphs)
        elif job == "lse":
            embed.LaplacianSpectralEmbed(**options).fit_transform(*graphs)
        elif job == "omnibus":
            embed.OmnibusEmbed(diag_aug=False, **options).fit_transform(graphs)
        else:  # It bootstraps each of the two graphs, so this makes 20 resampled pairs.
            inference.latent_position_test(*graphs, n_components=dim, n_bootstraps=10)
        print(flush=True)


if __name__ == "__main__":
    main()
