"""No call reads or changes what the caller has set."""

import random

import numpy as np
import torch
from threadpoolctl import threadpool_info

import engine
from engine import models


def study(device):
    pair = models.planted_pair(models.unlabeled_positions(200), "fifth", device=device)
    graphs = [pair.before, pair.after]
    spectral = engine.ase(graphs, device=device).positions
    return [
        spectral,
        engine.gee(pair.after, k=2, laplacian=True, device=device).positions,
        engine.vgae(graphs, epochs=5, device=device).positions,
        engine.procrustes(*spectral, device=device).per_node,
    ]


def global_state():
    legacy = np.random.get_state()  # noqa: NPY002
    return (
        random.getstate(),
        (legacy[1].tolist(), legacy[2]),
        torch.get_rng_state().tolist(),
        torch.get_num_threads(),
        {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()},
    )


def test_callers_settings_neither_matter_nor_change(device):
    expected, before = study(str(device)), global_state()
    torch.set_float32_matmul_precision("medium")
    try:
        # A tensor made without a device lands on "meta", where nothing can read it.
        with torch.device("meta"):
            found = study(str(device))
    finally:
        torch.set_float32_matmul_precision("highest")
    np.testing.assert_equal(found, expected)
    assert global_state() == before


def test_a_first_call_leaves_pythons_generator_alone_as_it_imports(python):
    script = """
import random
state = random.getstate()
import engine
engine.gee(engine.load_dataset("karate")[0], k=2, device="cpu")
assert random.getstate() == state
"""
    python("-c", script)
