import pandas as pd
import pytest

from engine import InputError
from tests.sweeping import configure


def test_the_search_recovers_what_degree_cannot(sweep):
    folder = sweep("clique_detection", "n=200", "sizes=[16,fifth]", "cliques=full", "replicates=2")
    recall = pd.read_parquet(folder / "results.parquet").groupby(["method", "clique_size"]).recall
    assert set(recall.size()) == {2}
    assert recall.mean()[["search", "search_free"]].min() == 1
    assert recall.mean()["degree", 16] < 0.5 < recall.mean()["spectral", 40]
    assert "size given: 16; search, size unknown: 16" in (folder / "report.html").read_text()
    assert (folder / "figures" / "recovery.png").exists()


def test_a_clique_of_two_is_refused_before_any_work():
    study, _ = configure("clique_detection", "sizes=2")
    with pytest.raises(InputError, match="at least 3 nodes"):
        study.cells()
