import os

import pytest

# Each library runs on two threads in the parent, and then again in its forked children.
SCRIPT = """
import multiprocessing
import numpy as np
from scipy import linalg, sparse
import engine

links = sparse.random_array((1500, 1500), density=0.004, random_state=0)
graph = engine.Graph((links + links.T > 0).astype(float))

def on_the_host():
    import igraph, networkit
    from engine.partitions.kmeans import kmeans

    points = np.random.default_rng(0).random((3000, 200))
    peer = networkit.generators.ErdosRenyiGenerator(2000, 0.01).generate()
    networkit.centrality.PageRank(peer).run()
    igraph.Graph.Ring(3000).pagerank()
    engine.models.sample_lfr(300, 0.2)
    engine.cluster(graph, "infomap")
    linalg.lu(points.T @ points)
    return [*engine.ase(graph, 2).eigenvalues, len(set(kmeans(points[:, :2], 3, key=0)))]

def with_torch():
    import torch

    return [engine.vgae(graph, epochs=2, device="cpu").loss, float(torch.ones(10**6).sum())]

for work in on_the_host, with_torch:
    expected = work()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_allclose(pool.apply_async(work).get(timeout=120), expected, rtol=1e-4)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_pool_works_after_every_threaded_library(python):
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    python("-c", SCRIPT, OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="2", **hidden)
