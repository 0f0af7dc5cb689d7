from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse, stats
from sklearn.metrics import roc_auc_score

import engine
import kernels
from engine import InputError, load_dataset, vgae
from engine.embedding.features import features_of
from engine.embedding.training import Settings, Training
from tests.graphs import operator, random_graph


def noise(n, d, keys, epoch):
    """At μ = 0 and σ = 1 the draw is the noise itself."""
    heads = torch.zeros(len(keys), n, 8, device=keys.device)
    return kernels.embedding.sample_latent(heads, d, keys, epoch)[0].double().cpu()


class Reference(torch.nn.Module):
    """Kipf and Welling's model on PyTorch Geometric's layers, in float64."""

    def __init__(self, dense, features, first, heads, settings):
        from torch_geometric.nn import VGAE, GCNConv

        super().__init__()
        self.edges, self.targets = torch.tensor(np.array(dense.nonzero())), torch.tensor(dense)
        self.features = torch.tensor(features)
        self.targets.fill_diagonal_(1)
        hidden, d = settings.hidden, settings.dim
        matrices = first[:, :hidden], heads[:hidden, :d], heads[:hidden, d : 2 * d]
        self.layers = torch.nn.ModuleList(GCNConv(*each.shape, bias=False) for each in matrices)
        for layer, matrix in zip(self.layers, matrices, strict=True):
            layer.lin.weight.data = matrix.T.double().cpu().clone()
        self.model = VGAE(torch.nn.Identity())

    def encode(self):
        hidden = self.layers[0](self.features, self.edges).relu()
        return self.layers[1](hidden, self.edges), self.layers[2](hidden, self.edges)

    def loss(self, epsilon):
        n, ones = len(self.targets), self.targets.sum()
        mu, log_sigma = self.encode()
        logits = self.model.decoder.forward_all(mu + log_sigma.exp() * epsilon, sigmoid=False)
        error = torch.nn.functional.binary_cross_entropy_with_logits(
            logits, self.targets, pos_weight=(n * n - ones) / ones
        )
        return n * n / (2 * (n * n - ones)) * error + self.model.kl_loss(mu, log_sigma) / n


def check_against_pyg(storage, n, settings, features, epochs, device):
    dense, d = random_graph(n), settings.dim
    if features is not None:
        settings = replace(settings, features=features_of(features, n, device))
    dense[0] = dense[:, 0] = 0
    words = operator("bits", [dense], device).words
    training = Training.start(operator(storage, [dense], device), words, [7], settings)
    reference = Reference(
        dense,
        np.eye(n) if features is None else features,
        *(each[0] for each in training.weights),
        settings,
    )
    adam = torch.optim.Adam(reference.parameters(), settings.learning_rate)
    for epoch in range(epochs):
        adam.zero_grad()
        expected = reference.loss(noise(n, d, training.noise_keys, epoch)[0])
        expected.backward()
        if epoch == 0:
            first, heads = (each[0].cpu() for each in training.gradients()[0])
            ours = first[:, : settings.hidden], *heads[: settings.hidden, : 2 * d].split(d, 1)
            for found, layer in zip(ours, reference.layers, strict=True):
                exact = layer.lin.weight.grad.T
                np.testing.assert_allclose(found, exact, atol=1e-5 * exact.abs().max())
        adam.step()
        assert training.step(with_loss=True).item() == pytest.approx(expected.item(), rel=1e-5)
    np.testing.assert_allclose(
        training.positions()[0].cpu(), reference.encode()[0].detach(), atol=1e-4
    )


def random_features(count, share, n=75):
    rng = np.random.default_rng(count)
    return rng.normal(size=(n, count)) * (rng.random((n, count)) < share)


@pytest.mark.parametrize(
    ("storage", "settings", "features"),
    [
        ("bits", Settings(2), None),
        ("csr", Settings(3, 13, 0.02), None),
        ("bits", Settings(2), random_features(11, 1)),
        ("csr", Settings(2), random_features(40, 0.05)),
        ("csr", Settings(2), random_features(90, 0.05)),
    ],
)
def test_loss_gradients_and_training_match_autograd_on_pyg(storage, settings, features, device):
    check_against_pyg(storage, 75, settings, features, 15, device)


def test_the_noise_is_standard_normal_and_fresh(device):
    keys = torch.tensor([1, 2], device=device)
    draws = torch.cat([noise(5001, 3, keys, epoch) for epoch in (0, 1)])
    columns = draws.transpose(0, 1).flatten(1).numpy()
    assert stats.kstest(columns.ravel(), "norm").pvalue > 0.001
    np.testing.assert_allclose(np.cov(columns.T), np.eye(12), atol=0.07)


@pytest.mark.parametrize("sampled_loss", [False, True])
def test_the_default_trains_until_the_embedding_predicts_links(sampled_loss):
    blocks = np.arange(150) % 3
    same = blocks[:, None] == blocks
    graph = np.where(same, random_graph(150, 0.3), random_graph(150, 0.05))
    found = vgae(graph, sampled_loss=sampled_loss)
    assert found.sampled_loss is sampled_loss
    assert roc_auc_score(same.ravel(), (found.positions @ found.positions.T).ravel()) > 0.99
    assert found.effective_rank > 1.8


def test_a_model_does_not_depend_on_the_rest_of_its_batch():
    graphs = [random_graph(60, seed=seed) for seed in (0, 1, 2)]
    together = vgae(graphs, epochs=30)
    np.testing.assert_allclose(vgae(graphs[0], epochs=30).positions, together.positions[0], 1e-4)
    assert together.epochs.tolist() == [30] * 3
    assert not np.allclose(vgae(graphs[0], epochs=30, seed=1).positions, together.positions[0])


@pytest.mark.parametrize("epochs", [7, None])
def test_progress_counts_every_epoch(epochs):
    calls, club = [], load_dataset("karate")[0]
    found = vgae(club, epochs=epochs, progress=lambda *call: calls.append(call))
    assert calls == [(done + 1, epochs) for done in range(found.epochs)]


def test_the_loss_is_sampled_where_scoring_all_pairs_is_dear():
    def is_sampled(n, half_degree, dim=2):
        band = sparse.diags_array(
            [1.0] * half_degree, offsets=range(1, half_degree + 1), shape=(n, n)
        )
        return vgae(band + band.T, dim, epochs=1).sampled_loss

    assert all(is_sampled(n, 2) for n in (3000, 10_000, 10_002))
    assert not is_sampled(3000, 30)
    assert [is_sampled(1500, 2, dim) for dim in (2, 16)] == [False, True]
    with pytest.raises(InputError, match="up to 100,000 nodes"):
        vgae(sparse.csr_array((10**6, 10**6)), sampled_loss=False)


@pytest.mark.parametrize("kind", [sparse.coo_array, lambda x: torch.tensor(x).to_sparse(), list])
def test_features_of_any_kind_give_the_same_in_any_batch(kind):
    graph, features = random_graph(75), random_features(9, 0.5)
    expected = vgae(graph, epochs=5, features=features, sampled_loss=True).positions
    found = vgae(
        [graph, random_graph(75, seed=1)], epochs=5, features=kind(features), sampled_loss=True
    )
    np.testing.assert_allclose(found.positions[0], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        (np.ones((8, 2)), r"shape \(9, f\)"),
        (np.ones(9), "shape"),
        (np.full((9, 2), np.nan), "NaN"),
        (sparse.eye_array(9) * np.inf, "finite"),
        (np.zeros((9, 2)), "every feature is zero"),
        ([["a"]] * 9, "real numbers"),
    ],
)
def test_bad_features_name_their_cause(features, cause):
    with pytest.raises(InputError, match=cause):
        vgae(random_graph(9), features=features)


def test_degenerate_graphs():
    assert np.isfinite(vgae(np.zeros((2, 2)), 3, epochs=5).positions).all()
    with pytest.raises(InputError, match="complete graph"):
        vgae(nx.complete_graph(5))
    with pytest.raises(InputError, match="negative"):
        vgae(-random_graph(9))


def test_a_table_of_features_is_matched_by_name():
    names = [f"v{node}" for node in range(20)]
    graph = engine.Graph(random_graph(20), names)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), names)
    expected = engine.vgae(graph, epochs=2, features=table.to_numpy()).positions
    found = engine.vgae(graph, epochs=2, features=table[::-1]).positions
    np.testing.assert_array_equal(found, expected)
    with pytest.raises(engine.InputError, match="no row for the node 'v0'"):
        engine.vgae(graph, epochs=2, features=table[1:])
