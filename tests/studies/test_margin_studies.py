import numpy as np
import pandas as pd
import pytest

from engine import InputError, models
from engine.studies.margin.sbm import signal_to_noise, threshold_p_out
from tests.sweeping import configure


def test_block_models(sweep):
    grid = "n=[48,192]", "k=4", "p_out=0.04", "threshold_p_out=[0.01,0.3]", "shuffled=[0,1]"
    folder = sweep("margin_sbm", "budget=quick", *grid, "base_n=160", "replicates=1")
    summary = pd.read_csv(folder / "summary.csv").query("groups == 'fixed'")
    expected = summary[summary.graph == "expected"].set_index("n")
    for change in "merge", "split":
        error = (expected[f"{change}_cost"] - expected[f"{change}_limit"]).abs()
        assert error[192] < error[48] / 3  # The missing diagonal counts for 1/n.
    for part in "threshold", "labels":
        clear, hopeless = summary[summary.part == part].itertuples()
        assert clear.margin > 0 > hopeless.margin
        assert clear.nmi_of_optimum > 0.9 > 0.1 > hopeless.nmi_of_optimum


def test_the_threshold_against_the_expected_graphs_eigenvalues():
    p_out = threshold_p_out(200, 4, 0.3)
    matrix = models.expected_sbm([50] * 4, 0.3, p_out)[0].to_scipy().toarray() + 0.3 * np.eye(200)
    second, first = np.linalg.eigvalsh(matrix)[-2:]
    assert second**2 / first == pytest.approx(1)
    assert signal_to_noise(200, 4, 0.3, p_out) == pytest.approx(1)


def test_real_labels(sweep):
    folder = sweep("margin_real", "budget=quick", "graphs=karate")
    free = pd.read_csv(folder / "summary.csv").set_index("groups").loc["free"]
    assert free.verdict == "misleads"
    assert free.margin == pytest.approx(3.3520 - 3.8467, abs=2e-4)


def test_blocks_of_one_node_are_refused_before_any_work():
    with pytest.raises(InputError, match="two nodes"):
        configure("margin_sbm", "n=10")[0].cells()
