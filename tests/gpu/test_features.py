"""Each public function gives on a GPU what it gives on the CPU."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import linalg, sparse

import engine
from engine import models
from engine.arrays import to_numpy
from engine.device.batch import as_batch
from tests.graphs import random_graph
from tests.sweeping import configure

N = 170
LABELS = np.arange(N) % 3
GRAPH, OTHER = (
    np.where(LABELS[:, None] == LABELS, random_graph(N, 0.5, seed), random_graph(N, 0.1, seed))
    for seed in (0, 1)
)
SPARSE, ARCS = GRAPH * random_graph(N, 0.15, 2), GRAPH * random_graph(N, 0.8, 3, True, True)
WEIGHTED = GRAPH * random_graph(N, 1, weighted=True)
FEATURES = np.random.default_rng(0).normal(size=(N, 5))
ROWS = np.random.default_rng(0).integers(4, size=(6, N))

CALLS = {
    "ase": lambda **on: engine.ase([GRAPH, OTHER], **on),
    "directed ase": lambda **on: engine.ase(ARCS, 3, augment_diagonal=True, **on),
    "lse": lambda **on: engine.lse(ARCS, 3, regulariser="mean", **on),
    "omnibus": lambda **on: engine.omnibus([GRAPH, OTHER], 3, **on),
    "gee": lambda **on: engine.gee(SPARSE, k=3, laplacian=True, self_loops=True, **on),
    "vgae": lambda **on: engine.vgae([GRAPH, OTHER], 2, 12, features=FEATURES, **on),
    "sampled vgae": lambda **on: engine.vgae(
        SPARSE, 2, 12, features=sparse.eye_array(N, N + 9), sampled_loss=True, **on
    ),
    "procrustes": lambda **on: engine.procrustes(FEATURES, GRAPH[:, :5], **on),
    "sample": lambda **on: models.sample_rdpg(models.unlabeled_positions(N), **on).words(),
    "entropy": lambda **on: engine.structural_entropy(WEIGHTED, ROWS, **on),
    "trees": lambda **on: engine.tree_entropy(WEIGHTED, np.stack([ROWS // 2, ROWS], 1), **on),
    "nmi": lambda **on: engine.nmi(ROWS, LABELS, **on),
    "cluster": lambda **on: engine.cluster(GRAPH, "spectral", 3, **on),
    "margin": lambda **on: engine.margin(GRAPH, LABELS, **on).witness,
    "compare": lambda **on: engine.compare(GRAPH, OTHER, dim=3, resamples=3, **on).per_node,
    "weighted compare": lambda **on: (
        engine.compare(WEIGHTED, OTHER, "gee", resamples=3, **on).per_node
    ),
    "domains": lambda **on: engine.call_domains(WEIGHTED[:40, :40], 2, decay=False, **on).levels,
}


def assert_same(found, expected):
    if dataclasses.is_dataclass(expected):
        for name in vars(expected).keys() - {"residual"}:
            assert_same(getattr(found, name), getattr(expected, name))
    elif expected is None or isinstance(expected, str):
        assert found == expected
    else:
        found, expected = to_numpy(found).astype(float), np.asarray(expected, float)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-2 * abs(expected).max())


@pytest.mark.parametrize("name", CALLS)
def test_either_device_gives_the_same(name, gpu):
    expected = CALLS[name](device="cpu")
    # A tensor made without a device lands on "meta", where nothing can read it.
    with torch.device("meta"):
        assert_same(CALLS[name](device=gpu), expected)


@pytest.mark.parametrize("columns", [0, 7, 40])
def test_wide_stacks_align_as_in_scipy_at_any_rank(columns, gpu):
    rng = np.random.default_rng(columns)
    a, b = rng.normal(size=(2, 3, 60, 40)) * np.geomspace(1, 1e-4, 40)
    b[..., columns:] = 0
    found = engine.procrustes(a, b, device=gpu)
    for first, second, per_node, rotation in zip(a, b, found.per_node, found.rotation, strict=True):
        errors = first @ linalg.orthogonal_procrustes(first, second)[0] - second
        np.testing.assert_allclose(per_node, (errors**2).sum(1), rtol=1e-8)
        np.testing.assert_allclose(rotation @ rotation.T, np.eye(40), atol=1e-13)


def to_pyg(dense):
    from torch_geometric.data import Data

    return Data(edge_index=dense.nonzero().T, edge_weight=dense[dense != 0], num_nodes=len(dense))


@pytest.mark.parametrize("kind", [torch.clone, torch.Tensor.to_sparse, to_pyg])
@pytest.mark.parametrize(
    "dense",
    [GRAPH, SPARSE, np.eye(N) - WEIGHTED, ARCS, WEIGHTED * (1 + 1e-9 * np.tri(N)), 0 * GRAPH],
    ids=["packed", "sparse", "signed", "directed", "round-off", "empty"],
)
def test_a_graph_is_the_same_from_either_device(kind, dense, gpu):
    found, expected = engine.Graph(kind(torch.tensor(dense, device=gpu))), engine.Graph(dense)
    for trait in "n_nodes", "n_edges", "n_loops", "directed", "weighted", "signed":
        assert getattr(found, trait) == getattr(expected, trait)
    assert found.digest() == expected.digest()
    assert_same(*(engine.gee([each] * 2, LABELS).positions for each in (found, expected)))


@pytest.mark.parametrize("n", [5, 32, N])
@pytest.mark.parametrize("last", [GRAPH, GRAPH + np.eye(N), np.triu(GRAPH), WEIGHTED])
def test_a_stack_is_the_same_from_either_device(last, n, gpu):
    stack = np.stack([OTHER, last])[:, :n, :n]
    found = as_batch(torch.tensor(stack, device=gpu)).graphs
    for graph, dense in zip(found, stack, strict=True):
        assert graph.n_edges == engine.Graph(dense).n_edges
        np.testing.assert_array_equal(graph.to_scipy().toarray(), dense)


@pytest.mark.parametrize(("scale", "cause"), [(np.nan, "finite"), (1e30, "rescale"), (1j, "real")])
def test_bad_input_on_a_gpu_names_its_cause(scale, cause, gpu):
    with pytest.raises(engine.InputError, match=cause):
        engine.Graph(torch.tensor(scale * GRAPH, device=gpu))


@pytest.mark.parametrize("dense", [GRAPH, SPARSE], ids=["packed", "sparse"])
def test_embeddings_neither_read_a_graph_on_the_gpu_nor_leave_it(dense, pretend):
    graph, features = (torch.tensor(each, device="cuda") for each in (dense, FEATURES))
    found = [
        engine.ase(graph, 3).positions,
        engine.lse(graph, 3).positions,
        engine.omnibus([graph, graph], 3).positions,
        engine.gee(graph, LABELS).positions,
        engine.vgae(graph, 2, 12, features=features).positions,
    ]
    assert all(each.is_cuda for each in [*found, engine.procrustes(*found[:2]).per_node])
    assert max(shape.numel() for shape in pretend.copied) <= 16  # Eigenvalues and residuals.
    assert pretend.recordings == 1
    assert_same(found[0], engine.ase(dense, 3, device="cpu").positions)


def run_replicate(methods, device):
    design = f"n={N}", "replicates=2", "cliques=full", "sizes=fifth", "dims=2", "epochs=12"
    study = configure("clique_labeled", *design, f"methods=[{methods}]")[0]
    return study.run(study.cells()[1:], torch.device(device))[0]["results"]


def test_a_sweep_copies_its_graphs_to_the_host_only_to_cluster_them(pretend):
    run_replicate("ase,gee_labels,vgae", "cuda")
    assert max(shape.numel() for shape in pretend.copied) < N
    methods = "ase,gee_modularity,gee_cpm,vgae"
    found = run_replicate(methods, "cuda")
    assert [shape for shape in pretend.copied if shape.numel() >= N] == [(3, 6, N)]
    pd.testing.assert_frame_equal(found, run_replicate(methods, "cpu"), rtol=1e-4)


def test_batches_follow_the_gpus_free_memory(pretend):
    together = engine.vgae([GRAPH] * 4, 2, 12)
    assert pretend.recordings == 1
    pretend.free_bytes = 400_000  # Room for one model.
    assert_same(engine.vgae([GRAPH] * 4, 2, 12), together)
    assert pretend.recordings == 1 + 4


def test_the_pretend_gpu_keeps_the_rules(pretend):
    values = torch.arange(3, device="cuda")
    with pytest.raises(TypeError, match="numpy"):
        values.numpy()
    with pytest.raises(RuntimeError, match="same device"):
        values + torch.arange(3)
    assert not (values + 1).cpu().is_cuda
    assert pretend.copied == [(3,)]
