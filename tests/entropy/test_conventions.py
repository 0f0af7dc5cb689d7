"""What the entropy, clustering and audit calls share: names, rescaled weights, and no torch."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import engine
from engine import GraphWarning, InputError, models
from tests.entropies import planted

CALLS = {
    "structural_entropy": engine.structural_entropy,
    "tree_entropy": lambda graph, labels, **on: engine.tree_entropy(graph, [labels] * 2, **on),
    "cluster": lambda graph, labels, **on: engine.cluster(graph, start=labels, **on).entropy,
    "margin": lambda *given, **on: engine.margin(*given, **on).value,
    "audit": lambda *given, **on: engine.audit(*given, resamples=3, **on).summary,
    "mixing": models.mixing,
    "leiden": lambda graph, _, **on: engine.leiden(graph, **on).tolist(),
    "encoding_tree": lambda graph, _, **on: engine.encoding_tree(graph, **on).entropy,
    "rewire": lambda graph, _, **on: models.rewire(graph, **on).digest(),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_series_is_matched_by_name_and_weights_are_rescaled_first(call):
    links, labels = planted([10] * 3, 0.6, 0.1)
    weights = np.triu(links * stats.lognorm(3).rvs(links.shape, random_state=0))
    names = [f"n{row}" for row in range(30)]
    shuffled = pd.Series(labels, names).sample(frac=1, random_state=0)
    heavy = engine.Graph(weights + weights.T, names)
    assert call(heavy, shuffled, rescale="binary") == call(links, labels) != call(heavy, labels)


def test_two_series_are_matched_by_index():
    first = pd.Series(list("aabbcc"), list("uvwxyz"))
    second = first.iloc[[0, 2, 4, 1, 3, 5]]
    assert [score(first, second) for score in (engine.nmi, engine.ari, engine.vi)] == [1, 1, 0]
    with pytest.warns(GraphWarning, match="only one of the two"):
        assert engine.ari(first, second.iloc[1:]) == 1
    with pytest.raises(InputError, match="share no node"):
        engine.nmi(first, second.reset_index(drop=True))
    with pytest.raises(InputError, match="twice"):
        engine.nmi(first, second.iloc[[0, 0, 1]])


def test_the_host_path_imports_no_heavy_library(python):
    script = """
import sys, engine, engine.models
graph, labels = engine.models.sample_sbm([20] * 3, 0.5, 0.05)
engine.nmi(engine.cluster(graph).labels, labels), engine.encoding_tree(graph), engine.leiden(graph)
engine.tree_entropy(graph, labels), engine.audit(graph, labels, resamples=3, device="cpu")
print([name for name in "torch pandas sklearn scipy.stats igraph".split() if name in sys.modules])
"""
    assert python("-c", script).stdout == "[]\n"
