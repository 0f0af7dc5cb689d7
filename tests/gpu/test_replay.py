"""A CUDA graph replays launches as they were recorded, and the host takes no part."""

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from engine.embedding.features import features_of
from engine.embedding.training import Settings, Training
from kernels import runtime
from tests.graphs import operator, random_graph


def start(sampled, features, device):
    graphs = [random_graph(70, seed=seed) for seed in (0, 1)]
    adjacency = operator("csr" if sampled else "bits", graphs, device)
    inputs = None if features is None else features_of(features, 70, torch.device(device))
    return Training.start(
        adjacency, None if sampled else adjacency.words, [1, 2], Settings(features=inputs)
    )


KINDS = pytest.mark.parametrize(
    ("sampled", "features"), [(False, None), (True, np.eye(70, 9)), (False, 1 + np.eye(70, 9))]
)


@KINDS
def test_every_epoch_launches_the_same_and_reads_nothing_back(sampled, features, monkeypatch):
    kernel_type = pytest.importorskip("triton.runtime.jit").JITFunction
    training, launches = start(sampled, features, "cpu"), []

    def run(kernel, *arguments, **options):
        described = tree_map_only(torch.Tensor, lambda each: each.device.type, arguments)
        launches[-1].append((kernel.__name__, described, options))

    def to_meta(value):
        if hasattr(value, "__dataclass_fields__"):
            vars(value).update({key: to_meta(each) for key, each in vars(value).items()})
        return tree_map_only(torch.Tensor, lambda each: each.to("meta"), value)

    def refuse(*_, **__):
        raise AssertionError("a copy from the host cannot be recorded")

    monkeypatch.setattr(kernel_type, "run", run)
    monkeypatch.setattr(runtime, "_FORCE_TRITON", True)
    monkeypatch.setattr(torch, "tensor", refuse)
    monkeypatch.setattr(torch, "from_numpy", refuse)
    to_meta(training)  # Reading a meta tensor raises.
    state = tree_leaves(vars(training))
    for _ in range(2):
        launches.append([])
        training.step()
    assert launches[0] == launches[1]
    assert len(launches[0]) >= 12
    assert not any("cpu" in arguments for _, arguments, _ in launches[0])
    assert all(a is b for a, b in zip(state, tree_leaves(vars(training)), strict=True))


@KINDS
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_replayed_epochs_equal_launched_ones(sampled, features):
    replayed, launched = (start(sampled, features, "cuda") for _ in range(2))
    replayed.advance(30)
    for _ in range(30):
        launched.step()
    assert replayed._replay is not None
    assert replayed.epoch == 30
    assert torch.equal(replayed.positions(), launched.positions())
